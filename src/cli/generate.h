/* cli/generate.h: the manual page and the shells' completion, made from the tables of commands. */
#ifndef RS_CLI_GENERATE_H
#define RS_CLI_GENERATE_H

#include "cli/cli.h"

/* These print to standard output. */
void rs_generate_manual(const struct rs_command *commands, size_t count);
void rs_generate_bash(const struct rs_command *commands, size_t count);
void rs_generate_zsh(const struct rs_command *commands, size_t count);

#endif
