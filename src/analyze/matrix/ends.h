/* analyze/matrix/ends.h: tells apart and names the ends of links, once all ranks are known.
 *
 * An end is a number. Ends sort as they should be shown: each host before its devices, then ranks.
 * An unknown end is RS_UNKNOWN. */
#ifndef RS_ANALYZE_MATRIX_ENDS_H
#define RS_ANALYZE_MATRIX_ENDS_H

#include "analyze/matrix/partials.h"
#include "base/sort.h"
#include "base/units.h"

struct rs_ends {
    struct rs_strings hosts; /* in natural order */
    rs_keys ranks;           /* major: the rank; minor: its device, or RS_NONE; item: its host */
    bool by_host;
    bool by_device;      /* ranks go by the names of their GPUs */
    bool splits_owners;  /* each rank without a host is taken to have one of its own */
    bool merges_owners;  /* several ranks of one host use one device number */
    bool lacks_devices;  /* some rank's number stands in for that of its GPU */
    size_t memory_hosts; /* how many hosts have traffic of their own memory or devices */
};

/* False if memory has run out. Free `ends` either way. */
bool rs_ends_survey(struct rs_ends *ends, const struct rs_finishing *finishing, bool by_host);
void rs_ends_free(struct rs_ends *ends);

/* The end for a packed endpoint in a row that starts with a host and an owner. */
int64_t rs_end_in_row(struct rs_ends *ends, const union rs_cell *row, int64_t packed);
int64_t rs_end_of_rank(const struct rs_ends *ends, int64_t rank);

/* The kind of end, which for a whole host is RS_PLACE_UNKNOWN. */
enum rs_place rs_end_place(int64_t end);

/* "host", "gpu1", "rank3" or a host's name; NULL if it is unknown. It may lie in `buffer`. */
const char *rs_end_name(const struct rs_ends *ends, int64_t end, struct rs_human *buffer);

/* NULL if it is unknown, or if the end is a whole host. */
const char *rs_end_host(const struct rs_ends *ends, int64_t end);

#endif
