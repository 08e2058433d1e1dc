/* tests/fuzz/fuzz_snapshot.c: PyTorch's memory snapshots, alone and beside a trace. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    exercise_files(data, size);
    return 0;
}
