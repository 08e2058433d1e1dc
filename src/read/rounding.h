/* read/rounding.h: notices start times that lost their last digits in a spreadsheet. */
#ifndef RS_READ_ROUNDING_H
#define RS_READ_ROUNDING_H

#include "read/reader.h"

/* For the parts of a CSV file, before they are closed. If their starts were rounded, it warns and
 * sets their `rounding_ns`. */
void rs_rounding_check(struct rs_sink *sink, const char *path);

#endif
