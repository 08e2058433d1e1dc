/* cli/finding.h: --finding, which stands for the ranks and the step of one of the summary's. */
#ifndef RS_CLI_FINDING_H
#define RS_CLI_FINDING_H

#include "cli/cli.h"

/* Runs the summary, says what it chose, and adds that choice to the settings. */
enum rs_status rs_cli_narrow_to_finding(struct rs_invocation *invocation, struct rs_error *error);

#endif
