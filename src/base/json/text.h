/* base/json/text.h: the text of JSON strings, interned. */
#ifndef RS_BASE_JSON_TEXT_H
#define RS_BASE_JSON_TEXT_H

#include "base/intern.h"
#include "base/json/value.h"

/* The id of a string's text without its escapes, or of any other value as it is spelt. */
uint32_t rs_json_intern(struct rs_strings *strings, struct rs_json_value value);

#endif
