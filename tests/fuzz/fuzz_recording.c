/* tests/fuzz/fuzz_recording.c: the reader of our own recordings, with NCCL's seats and operations.
 */
#include "memory_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    exercise_file(memory_file(data, size));
    return 0;
}
