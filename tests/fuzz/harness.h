/* tests/fuzz/harness.h: what the fuzz targets share. */
#ifndef RS_TESTS_FUZZ_HARNESS_H
#define RS_TESTS_FUZZ_HARNESS_H

#include "base/settings.h"

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* files.c */

/* The path of a file that holds these bytes, until the next call. */
const char *scratch_file(const uint8_t *data, size_t size);

/* The path of `name` in a folder that is removed at exit, until the next call. */
const char *scratch_path(const char *name);

/* A line of "====" parts `data` into the files of `names`, which ends in NULL. Returns their
 * folder. */
const char *scratch_files(const uint8_t *data, size_t size, const char *const *names);

/* exercise.c */

/* Runs every analysis, `diff`, `report` and `timeline` on a file or folder, renders the results,
 * and reads every facet. */
void exercise_with(const char *path, const struct rs_settings *settings);

/* The same. Of the inputs, those of odd `size` get the options that add detail. */
void exercise_file(const char *path, size_t size);

/* The same for a folder of up to four ranks' files, which a line of "====" parts in `data`. */
void exercise_files(const uint8_t *data, size_t size);

#endif
