/* read/ascend/readers.h: this folder's line in the list of readers. */
#ifndef RS_READ_ASCEND_READERS_H
#define RS_READ_ASCEND_READERS_H

#define RS_ASCEND_READERS(X) X(ascend)

#endif
