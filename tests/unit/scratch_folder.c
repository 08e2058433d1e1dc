/* tests/unit/scratch_folder.c: a folder for each test. */
#include "unit.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int enter_scratch_folder(void **state)
{
    char *path = strdup("/tmp/rankscope-test-XXXXXX");

    *state = path;
    return path && mkdtemp(path) ? chdir(path) : -1;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)info, (void)type, (void)walk;
    return remove(path);
}

int leave_scratch_folder(void **state)
{
    int result = chdir("/") || nftw(*state, remove_entry, 8, FTW_DEPTH | FTW_PHYS);

    free(*state);
    return result;
}

void write_file(const char *name, const char *text)
{
    FILE *file = fopen(name, "w");

    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}
