/* base/units.h: quantities as people read and write them. */
#ifndef RS_BASE_UNITS_H
#define RS_BASE_UNITS_H

#include "base/number.h"

/* Returned by value, so that rs_human_time(ns).text can be an argument. Unknown gives "-". */
struct rs_human {
    char text[32];
};

struct rs_human rs_human_time(int64_t ns);     /* 1.23 ms */
struct rs_human rs_human_moment(int64_t ns);   /* the same, or 2 min 03 s, or 1 h 02 min */
struct rs_human rs_human_bytes(int64_t bytes); /* 4.71 kB; decimal units */
struct rs_human rs_human_count(int64_t count); /* 12,345 */
struct rs_human rs_human_percent(double ratio);

/* With more decimals where it takes them to show two digits: 0.0042 and not 0.00. */
struct rs_human rs_human_rate(double rate, int decimals);

/* `part` over `whole`; NaN if either is unknown or the whole is not positive. */
double rs_ratio(int64_t part, int64_t whole);

/* A duration such as "2h", "5min", "1.5s", "20 ms" or "7ns", in nanoseconds; else unknown. */
int64_t rs_parse_duration(struct rs_bytes text);

#endif
