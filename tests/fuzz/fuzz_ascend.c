/* tests/fuzz/fuzz_ascend.c: each of Ascend's files, alone and as the files of two ranks' folders.
 * A line of "====" parts the input into files, so that they meet in one source. */
#include "base/bytes.h"
#include "base/status.h"
#include "memory_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char separator[] = "\n====\n";
static const char *const folders[] = {"0_ascend_pt", "1_ascend_pt"};
static const char *const files[] = {
    "0_ascend_pt/profiler_metadata.json",
    "0_ascend_pt/profiler_info_0.json",
    "0_ascend_pt/trace_view.json",
    "0_ascend_pt/a",
    "0_ascend_pt/b",
    "1_ascend_pt/profiler_info_1.json",
    "1_ascend_pt/a",
    "1_ascend_pt/b",
};

static char root[] = "/tmp/fuzz-ascend-XXXXXX";

static const char *path_of(const char *name)
{
    static char path[128];

    snprintf(path, sizeof path, "%s/%s", root, name);
    return path;
}

static void remove_all(void)
{
    for (size_t i = 0; i < RS_COUNT(files); i++)
        unlink(path_of(files[i]));
    for (size_t i = 0; i < RS_COUNT(folders); i++)
        rmdir(path_of(folders[i]));
    rmdir(root);
}

static void make_folders(void)
{
    static bool are_made;

    if (are_made)
        return;
    if (!mkdtemp(root) || atexit(remove_all) != 0)
        abort();
    for (size_t i = 0; i < RS_COUNT(folders); i++)
        mkdir(path_of(folders[i]), 0700);
    are_made = true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct rs_bytes rest = {size ? (const char *)data : "", size};

    if (!rs_bytes_contains(rest, separator)) {
        exercise_file(memory_file(data, size));
        return 0;
    }
    make_folders();
    for (size_t i = 0; i < RS_COUNT(files); i++) {
        const char *end = memmem(rest.data, rest.size, separator, strlen(separator));
        size_t length = end ? (size_t)(end - rest.data) : rest.size;
        FILE *file = fopen(path_of(files[i]), "wb");

        if (!file || fwrite(rest.data, 1, length, file) != length || fclose(file) != 0)
            abort();
        rest = rs_bytes_after(rest, separator);
    }
    exercise_file(root);
    return 0;
}
