/* tests/fuzz/fuzz_thapi.c: THAPI's CTF traces, as a metadata file and a stream. libbabeltrace2 may
 * crash in its own process; what it hands over must be harmless. */
#include "memory_file.h"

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
    static const char *const names[] = {"metadata", "stream", NULL};

    exercise_named_files(data, size, names);
    return 0;
}
