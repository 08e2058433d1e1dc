/* base/shell.h: text in the commands that we suggest. */
#ifndef RS_BASE_SHELL_H
#define RS_BASE_SHELL_H

#include "base/arena.h"

/* `text` as one word of a shell, quoted if it needs that. */
const char *rs_shell_word(const char *text, struct rs_arena *arena);

#endif
