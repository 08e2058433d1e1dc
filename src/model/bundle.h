/* model/bundle.h: the results of several analyses, kept apart inside one result. */
#ifndef RS_MODEL_BUNDLE_H
#define RS_MODEL_BUNDLE_H

#include "model/result.h"

/* Moves the tables of `part` into `bundle`, and copies its headlines and notes. The bundle must
 * hold nothing else but messages. */
void rs_bundle_add(struct rs_result *bundle, struct rs_result *part);

size_t rs_bundle_count(const struct rs_result *bundle);

/* A part's tables, as a result that borrows them and has no messages. Do not free it. */
struct rs_result rs_bundle_part(const struct rs_result *bundle, size_t part);

/* The parts' messages: part, is_headline and text. NULL if there is no part. */
const struct rs_table *rs_bundle_remarks(const struct rs_result *bundle);

#endif
