/* render/terminal.h: text that is safe and fits on a terminal. */
#ifndef RS_RENDER_TERMINAL_H
#define RS_RENDER_TERMINAL_H

#include "base/arena.h"
#include "base/output.h"

#define RS_BOLD "\x1b[1m"
#define RS_DIM "\x1b[2m"
#define RS_PLAIN "\x1b[0m"

/* `text` with control characters and bytes that are no UTF-8 spelt out as \xNN. `keep` lists the
 * control characters that may stay. */
const char *rs_safe_text(const char *text, const char *keep, struct rs_arena *arena);

/* Columns that safe text takes. */
size_t rs_text_width(const char *text);

/* Safe text cut to `width` columns by "..." at its end, or at its start if it is a path or a
 * `file:line`. */
const char *rs_fit_text(const char *text, size_t width, bool keep_end, struct rs_arena *arena);

/* A kernel's name, demangled and safe, losing its least telling parts until it fits. */
const char *rs_fit_symbol(const char *name, size_t width, struct rs_arena *arena);

/* Safe text as the content of an HTML or XML element. */
void rs_put_markup_text(struct rs_output *out, const char *text);

/* Safe text in lines of at most `width` columns. The cursor stands at `indent` already. */
void rs_put_wrapped(struct rs_output *out, const char *text, size_t indent, size_t width);

#endif
