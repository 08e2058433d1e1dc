/* tests/fuzz/fuzz_flight.c: Flight Recorder dumps, and the hang analysis over several ranks. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    exercise_files(data, size);
    return 0;
}
