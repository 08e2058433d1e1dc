/* tests/fuzz/fuzz_thapi.c: a CTF trace's metadata and stream. libbabeltrace2 decodes them in a
 * child process, which may abort. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    exercise_file(scratch_files(data, size, (const char *const[]){"metadata", "stream", NULL}),
                  size);
    return 0;
}
