/* tests/fuzz/files.c: a fuzzer's bytes as files. */
#include "base/bytes.h"
#include "harness.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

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

static void write_file(const char *path, const void *data, size_t size)
{
    unlink(path);

    FILE *file = fopen(path, "wb");
    if (!file || (size > 0 && fwrite(data, size, 1, file) != 1) || fclose(file) != 0)
        abort();
}

/* SQLite cannot open a file that has no name, such as a memfd. */
const char *scratch_file(const uint8_t *data, size_t size)
{
    static char path[512];

    snprintf(path, sizeof path, "%s", scratch_path("alone"));
    write_file(path, data, size);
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
        write_file(scratch_path(folder), rest.data, length);
        rest = rs_bytes_after(rest, separator);
    }
    snprintf(folder, sizeof folder, "%s", scratch_path("input"));
    return folder;
}
