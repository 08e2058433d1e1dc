/* cli/cli.h: what a command is, and what all commands share. */
#ifndef RS_CLI_CLI_H
#define RS_CLI_CLI_H

#include "render/render.h"
#include "run/job.h"

enum rs_exit {
    RS_EXIT_DONE,
    RS_EXIT_FAILED,
    RS_EXIT_USAGE,
    RS_EXIT_CHECK_FAILED
};

enum {
    RS_OPTION_LISTS_MAX = 4
};

typedef void rs_epilogue(struct rs_output *out, const struct rs_result *result,
                         const struct rs_text_style *style);

struct rs_invocation {
    const struct rs_command *command;
    struct rs_settings settings;
    const char *const *operands; /* ends in NULL */
    size_t operand_count;
    struct rs_team *team; /* with --mpi; rs_cli_open hands it to the job */
};

struct rs_command {
    const char *name; /* "compat pipeviz" for a replaced tool */
    const char *summary;
    const char *operands; /* for the usage line */
    const char *help;
    const struct rs_option *options[RS_OPTION_LISTS_MAX];
    bool options_end_at_operand; /* as for a program to run, whose options are its own */
    const struct rs_analysis *analysis;

    /* Optional, for rs_cli_run_analysis: an end for text output, and what --plot draws. */
    rs_epilogue *epilogue;
    enum rs_status (*plot)(const char *path, const struct rs_settings *settings,
                           const struct rs_result *result, struct rs_error *error);

    /* One of these two. Both return the exit status; `run_raw` gets its name in argv[0]. */
    int (*run)(struct rs_invocation *invocation);
    int (*run_raw)(int argc, char **argv);
};

/* options.c */

/* Parses argv[1..] and runs the command, or shows its help. */
int rs_cli_dispatch(const struct rs_command *command, int argc, char **argv);

/* A time above zero, in seconds if it has no unit. Leaves `ns` alone if the option was not given.
 */
enum rs_status rs_cli_duration(const struct rs_settings *settings, const char *name,
                               struct rs_error *error, int64_t *ns);

/* signals.c */
void rs_cli_handle_signals(void);

/* help.c */
int rs_cli_help_command(const struct rs_command *command);
int rs_cli_help_overview(const struct rs_command *commands, size_t count);

/* report.c: everything for standard error. */

/* Prints the message and returns the exit status for `status`. `command` may be NULL. */
int rs_cli_fail(const struct rs_command *command, enum rs_status status,
                const struct rs_error *error);

/* `label` is "warning" or "note". */
void rs_cli_tell(const char *label, const struct rs_messages *messages);

/* Prints the warnings, and returns the exit status that --strict makes of them. */
int rs_cli_warn(const struct rs_settings *settings, const struct rs_messages *warnings);

struct rs_progress_bar {
    int ticks;
    bool is_drawn;
};

void rs_progress_bar_draw(void *bar, int64_t done_bytes, int64_t total_bytes);
void rs_progress_bar_clear(struct rs_progress_bar *bar);

/* analysis.c: the steps of a command that reads traces. */

/* --format, -o, --top, --table and --strict. */
extern const struct rs_option rs_cli_output_options[];

/* Whether it is one that can be drawn on. */
bool rs_cli_is_terminal(int fd, const struct rs_settings *settings);

/* Adds the kernels of RANKSCOPE_COMM_KERNELS. */
enum rs_status rs_cli_add_environment(struct rs_settings *settings, struct rs_error *error);

struct rs_reading {
    struct rs_job *job;
    struct rs_progress_bar bar;
};

/* Opens the operands, refusing if -o or --plot names one of them. Close `reading->job` whatever
 * the status. */
enum rs_status rs_cli_open(struct rs_invocation *invocation, struct rs_error *error,
                           struct rs_reading *reading);

struct rs_printing {
    size_t format;
    const char *path, *table;
    struct rs_text_style style;
    rs_epilogue *epilogue; /* optional */
};

/* Checks the output options, before any slow work. */
enum rs_status rs_cli_printing(const struct rs_settings *settings, struct rs_error *error,
                               struct rs_printing *printing);

/* The same with another file than -o's; NULL for standard output. */
enum rs_status rs_cli_printing_to(const char *path, const struct rs_settings *settings,
                                  struct rs_error *error, struct rs_printing *printing);

enum rs_status rs_cli_print(const struct rs_printing *printing, const struct rs_result *result,
                            struct rs_error *error);

/* Opens the operands and runs the command's analysis. Free `result` whatever the status. */
enum rs_status rs_cli_analyze(struct rs_invocation *invocation, struct rs_error *error,
                              struct rs_result *result);
enum rs_status rs_cli_analyze_with(struct rs_invocation *invocation,
                                   const struct rs_analysis *analysis, struct rs_error *error,
                                   struct rs_result *result);

/* All of the above in turn. */
int rs_cli_run_analysis(struct rs_invocation *invocation);

/* The command for an analysis that needs no code of its own. */
struct rs_command rs_cli_analysis_command(const struct rs_analysis *analysis);

#endif
