/* tests/fuzz/fuzz_sql.c: the scan of a query for the tables that it names. SQLite parses the rest.
 */
#include "memory_file.h"
#include "sql/internal.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = calloc(size + 1, 1);

    if (text && size > 0)
        rs_sql_analyses_named(memcpy(text, data, size));
    free(text);
    return 0;
}
