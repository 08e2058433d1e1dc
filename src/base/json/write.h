/* base/json/write.h: JSON text that is always valid UTF-8. */
#ifndef RS_BASE_JSON_WRITE_H
#define RS_BASE_JSON_WRITE_H

#include "base/output.h"

/* Quoted. A byte that is no UTF-8 becomes U+FFFD. */
void rs_put_json_string(struct rs_output *out, struct rs_bytes text);

/* null for NULL. */
void rs_put_json_text(struct rs_output *out, const char *text);

/* The shortest digits that read back the same; null if it is not finite. */
void rs_put_json_real(struct rs_output *out, double value);

#endif
