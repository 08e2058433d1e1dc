/* tests/fuzz/memory_file.h: what the fuzz targets share. */
#ifndef RS_TESTS_MEMORY_FILE_H
#define RS_TESTS_MEMORY_FILE_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The path of a file that holds these bytes, until the next call. */
const char *memory_file(const uint8_t *data, size_t size);

/* Runs every analysis on a file, renders the results, and reads every facet. */
void exercise_file(const char *path);

/* The same for a folder of up to four ranks' files, which a line of "====" parts in `data`. */
void exercise_files(const uint8_t *data, size_t size);

/* The same with these files. `names` ends in NULL, and lives as long as the program. */
void exercise_named_files(const uint8_t *data, size_t size, const char *const *names);

#endif
