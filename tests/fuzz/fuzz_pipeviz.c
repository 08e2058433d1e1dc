/* tests/fuzz/fuzz_pipeviz.c: `compat pipeviz`, which rewrites the text of two ranks' traces. */
#include "cli/cli.h"
#include "harness.h"

extern const struct rs_command rs_command_pipeviz;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"rank_0/a.pt.trace.json", "rank_1/b.pt.trace.json", NULL};
    char *words[] = {"pipeviz", (char *)scratch_files(data, size, names), "0", "2", "1", NULL};

    rs_cli_dispatch(&rs_command_pipeviz, (int)RS_COUNT(words) - 1, words);
    return 0;
}
