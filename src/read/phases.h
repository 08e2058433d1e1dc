/* read/phases.h: finds a pipeline's phases by the names that frameworks give them. */
#ifndef RS_READ_PHASES_H
#define RS_READ_PHASES_H

#include "read/reader.h"

/* Parses a user's ACTION=PATTERN. The result points into `text`. */
enum rs_status rs_phase_pattern_parse(const char *text, struct rs_error *error,
                                      struct rs_phase_pattern *pattern);

/* Adds a phase for each host event with such a name. False if the user gave patterns and none
 * of them matched. */
bool rs_phases_recognise(struct rs_rank *part, const struct rs_read_options *options);

#endif
