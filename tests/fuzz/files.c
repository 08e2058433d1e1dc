/* tests/fuzz/files.c: a fuzzer's bytes as files. */
#include "base/bytes.h"
#include "harness.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

const char *memory_file(const uint8_t *data, size_t size)
{
    static char path[32];
    static int fd = -1;

    if (fd < 0)
        snprintf(path, sizeof path, "/dev/fd/%d", fd = memfd_create("input", 0));
    if (ftruncate(fd, 0) != 0 || pwrite(fd, data, size, 0) != (ssize_t)size)
        abort();
    return path;
}

static char root[256];

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    (void)info, (void)kind, (void)place;
    return remove(path);
}

static void remove_root(void)
{
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_path(const char *name)
{
    static char path[512];

    if (!*root) {
        snprintf(root, sizeof root, "%s/fuzz-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
        if (!mkdtemp(root) || atexit(remove_root) != 0)
            abort();
    }
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    return path;
}

const char *scratch_files(const uint8_t *data, size_t size, const char *const *names)
{
    static const char separator[] = "\n====\n";
    static char folder[512];
    struct rs_bytes rest = {size ? (const char *)data : "", size};

    for (; *names; names++) {
        const char *end = memmem(rest.data, rest.size, separator, strlen(separator));
        size_t length = end ? (size_t)(end - rest.data) : rest.size;

        snprintf(folder, sizeof folder, "input/%s", *names);
        unlink(scratch_path(folder));

        FILE *file = fopen(scratch_path(folder), "wb");
        if (!file || fwrite(rest.data, 1, length, file) != length || fclose(file) != 0)
            abort();
        rest = rs_bytes_after(rest, separator);
    }
    snprintf(folder, sizeof folder, "%s", scratch_path("input"));
    return folder;
}
