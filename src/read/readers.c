/* read/readers.c: the list of readers. Of two equal matches, the earlier wins. */
#include "read/reader.h"

#if __has_include("read/recording/recording.h")
#define RECORDING(X) X(recording)
#else
#define RECORDING(X)
#endif

#define READERS(X) X(chrome) X(oplog) RECORDING(X)

#define DECLARE(name) extern const struct rs_reader rs_reader_##name;
READERS(DECLARE)

const struct rs_reader *const *rs_readers(void)
{
#define LIST(name) &rs_reader_##name,
    static const struct rs_reader *const readers[] = {READERS(LIST) NULL};

    return readers;
}
