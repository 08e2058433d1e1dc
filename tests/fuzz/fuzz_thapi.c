/* tests/fuzz/fuzz_thapi.c: a CTF trace's metadata and stream. libbabeltrace2 decodes them in a
 * child process, which may abort. */
#include "harness.h"

#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

/* Nearly any change to the metadata is a syntax error, so most go to the stream. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    static const char stream_start[] = "\n====\n\xc1\x1f\xfc\xc1";
    const uint8_t *found = memmem(data, size, stream_start, strlen(stream_start));
    size_t kept = found && seed % 8 ? (size_t)(found - data) + strlen(stream_start) : 0;

    kept = kept < room ? kept : 0;
    return kept + LLVMFuzzerMutate(data + kept, size - kept, room - kept);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    exercise_file(scratch_files(data, size, (const char *const[]){"metadata", "stream", NULL}),
                  size);
    return 0;
}
