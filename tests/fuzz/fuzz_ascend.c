/* tests/fuzz/fuzz_ascend.c: each of Ascend's files, alone and as the files of two ranks' folders.
 */
#include "harness.h"

static const char *const files[] = {
    "0_ascend_pt/profiler_metadata.json",
    "0_ascend_pt/profiler_info_0.json",
    "0_ascend_pt/trace_view.json",
    "0_ascend_pt/a",
    "0_ascend_pt/b",
    "1_ascend_pt/profiler_info_1.json",
    "1_ascend_pt/a",
    "1_ascend_pt/b",
    NULL,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    bool is_folder = memmem(data, size, "\n====\n", 6) != NULL;

    exercise_file(is_folder ? scratch_files(data, size, files) : scratch_file(data, size), size);
    return 0;
}
