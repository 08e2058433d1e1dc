/* tests/fuzz/fuzz_database.c: the databases of Nsight Systems, nvprof, ROCm and Ascend. The input
 * is SQL, a statement a line: a changed byte in a database file seldom gets past SQLite. */
#include "harness.h"

#include <sqlite3.h>

static int stop(void *unused)
{
    (void)unused;
    return 1;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = calloc(size + 1, 1), *rest = text;
    sqlite3_int64 image_size = 0;
    sqlite3 *database;

    if (!text || sqlite3_open(":memory:", &database) != SQLITE_OK)
        abort();
    if (size > 0)
        memcpy(text, data, size);
    sqlite3_exec(database, "PRAGMA page_size = 512", NULL, NULL, NULL);
    sqlite3_limit(database, SQLITE_LIMIT_ATTACHED, 0);
    sqlite3_limit(database, SQLITE_LIMIT_LENGTH, 1 << 16);
    sqlite3_progress_handler(database, 100000, stop, NULL);
    for (const char *line; (line = strsep(&rest, "\n"));)
        if (strncmp(line, "CREATE TABLE ", 13) == 0 || strncmp(line, "INSERT INTO ", 12) == 0)
            sqlite3_exec(database, line, NULL, NULL, NULL);

    unsigned char *image = sqlite3_serialize(database, "main", &image_size, 0);
    if (image)
        exercise_file(scratch_file(image, (size_t)image_size), size);
    sqlite3_free(image);
    sqlite3_close(database);
    free(text);
    return 0;
}
