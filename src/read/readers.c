/* read/readers.c: the list of readers. Of two equal matches, the earlier wins. */
#include "read/ascend/readers.h"
#include "read/nvidia/readers.h"
#include "read/reader.h"
#include "read/rocm/readers.h"

#define READERS(X) \
    X(chrome)      \
    X(xplane)      \
                   \
    X(recording)   \
    X(flight)      \
    X(snapshot)    \
    X(thapi) X(otf2) X(oplog) RS_NVIDIA_READERS(X) RS_ASCEND_READERS(X) RS_ROCM_READERS(X)

#define DECLARE(name) extern const struct rs_reader rs_reader_##name;
READERS(DECLARE)

const struct rs_reader *const *rs_readers(void)
{
#define LIST(name) &rs_reader_##name,
    static const struct rs_reader *const readers[] = {READERS(LIST) NULL};

    return readers;
}
