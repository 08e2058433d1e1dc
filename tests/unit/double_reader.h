/* tests/unit/double_reader.h: a test double for formats in which a file is not a rank.
 *
 * A file starts with the line "double". Each further line is one of:
 *     part RANK PID        starts a part
 *     kernel NAME START DURATION, and comm likewise
 *     total NAME CALLS NS  a total of API calls
 *     times STEP SPAN COMPUTE
 * Files NAME.a, NAME.b, ... are one source, whose parts go on from file to file. NAME.summary is a
 * poorer view of that source, and is read only if it is alone. */
#ifndef RS_TESTS_DOUBLE_READER_H
#define RS_TESTS_DOUBLE_READER_H

#include "read/reader.h"

extern const struct rs_reader double_reader;

/* How many sources it has read. */
extern atomic_int double_reads;

#endif
