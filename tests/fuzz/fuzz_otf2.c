/* tests/fuzz/fuzz_otf2.c: an OTF2 archive of up to three locations. libotf2 decodes it in a child
 * process, which may crash. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"traces.otf2",  "traces.def",   "traces/0.evt",
                                        "traces/1.evt", "traces/2.evt", NULL};

    exercise_file(scratch_files(data, size, names), size);
    return 0;
}
