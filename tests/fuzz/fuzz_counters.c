/* tests/fuzz/fuzz_counters.c: the ROCm, PAPI and Nsight Compute readers, and the checks, survive.
 */
#include "harness.h"
#include "read/counter_feed.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct rs_bytes text = {(const char *)data, size < 24 ? size : 24};
    int64_t exact = rs_amount_parse(text, 0).exact;

    /* The two parsers of numbers must agree on whole ones. */
    if (exact != RS_UNKNOWN && exact != rs_parse_decimal(text, 0))
        abort();
    exercise_file(scratch_file(data, size), size);
    return 0;
}
