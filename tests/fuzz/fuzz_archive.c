/* tests/fuzz/fuzz_archive.c: the unpacking of archives, and the walk through what they held. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"job.tar", NULL};

    exercise_file(scratch_files(data, size, names), size);
    return 0;
}
