/* tests/fuzz/fuzz_options.c: what users type: a query, and options as lines of NAME=VALUE. After a
 * line of "====" comes the file that they apply to. */
#include "harness.h"
#include "sql/internal.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = calloc(size + 1, 1), *rest = text;
    struct rs_settings settings = {0};
    struct rs_error error;

    if (!text)
        abort();
    if (size > 0)
        memcpy(text, data, size);
    rs_sql_analyses_named(text);
    for (char *line; (line = strsep(&rest, "\n")) && strcmp(line, "====") != 0;) {
        const char *name = strsep(&line, "=");

        if (strcmp(name, "mpi") != 0)
            rs_settings_add(&settings, name, line, &error);
    }
    rs_settings_add(&settings, "jobs", "1", &error);
    if (rest)
        exercise_with(scratch_file((const uint8_t *)rest, strlen(rest)), &settings);
    rs_settings_free(&settings);
    free(text);
    return 0;
}
