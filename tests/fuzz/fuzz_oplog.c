/* tests/fuzz/fuzz_oplog.c: the CSV scanner, the operation log's reader and the pipeline analysis.
 */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    exercise_file(scratch_file(data, size), size);
    return 0;
}
