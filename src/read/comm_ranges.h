/* read/comm_ranges.h: what the host's ranges around a launch say of the work that it launched. */
#ifndef RS_READ_COMM_RANGES_H
#define RS_READ_COMM_RANGES_H

#include "read/reader.h"

/* Both need the launches linked, and do nothing unless the part stores its communications. */

/* A collective's range that launched no communication kernel did its work by what it did launch:
 * kernels of no known kind, or else copies between devices. These become communication, with one
 * row for each range. A row that lacks its op gets that of its range. */
void rs_comm_ranges_apply(struct rs_rank *part, const rs_vocabulary *own);

/* One kernel of NCCL or RCCL may serve any op. The library's own ranges tell which the thread asked
 * for since its last launch. This also sets each row's `called_ns`. */
void rs_comm_ranges_take_requests(struct rs_rank *part);

#endif
