/* base/json/predict.h: the fast record scanner.
 *
 * A trace's records repeat a few layouts. The predictor learns the glue between values as a trie,
 * so that one vector compare replaces tokenising a key and looking it up. */
#ifndef RS_BASE_JSON_PREDICT_H
#define RS_BASE_JSON_PREDICT_H

#include "base/json/record.h"

struct rs_json_predictor;

/* NULL if this processor lacks the instructions or memory is short: use the scalar scanner. */
struct rs_json_predictor *rs_json_predictor_create(const struct rs_json_keys *keys);

/* Takes in a window's bytes, after each refill. False if memory has run out. */
bool rs_json_predictor_index(struct rs_json_predictor *predictor, struct rs_bytes window);

/* Scans the record at `start`, in that window. It gives exactly what rs_json_scan_record gives, or
 * false for anything unusual, which is then that function's job. */
bool rs_json_predictor_scan(struct rs_json_predictor *predictor, const char *start,
                            struct rs_json_record *record);

/* Accepts NULL. */
void rs_json_predictor_destroy(struct rs_json_predictor *predictor);

#endif
