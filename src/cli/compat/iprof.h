/* cli/compat/iprof.h: what the files of `rankscope compat iprof` share. */
#ifndef RS_CLI_COMPAT_IPROF_H
#define RS_CLI_COMPAT_IPROF_H

#include "base/intern.h"
#include "cli/cli.h"
#include "cli/record/record.h"

extern const struct rs_command rs_command_iprof;

/* ---- iprof_options.c ---- */

struct rs_iprof_backend {
    const char *flag;  /* iprof's name for it */
    const char *name;  /* ours */
    const char *title; /* in headers */
    int level;         /* back ends of one level share a table */
    bool chosen;
};

enum {
    RS_IPROF_BACKENDS = 9 /* the last takes whatever iprof has no name for */
};

struct rs_iprof_options {
    struct rs_record_options record;
    bool replay;
    const char *replay_path; /* NULL for the newest recording */
    const char *timeline;    /* or NULL */
    const char *output;      /* NULL for standard output */
    bool help, version, events, no_analysis, json, extended, kernel_verbose;
    int64_t max_name_size; /* negative for no limit */
    struct rs_iprof_backend backends[RS_IPROF_BACKENDS];
    struct rs_arena arena;
};

extern const struct rs_option rs_iprof_flags[];

/* Free `options->arena` whatever the status. */
enum rs_status rs_iprof_parse(int argc, char **argv, struct rs_error *error,
                              struct rs_iprof_options *options);

/* ---- iprof_tally.c ---- */

enum rs_iprof_section {
    RS_IPROF_HOST,
    RS_IPROF_DEVICE,
    RS_IPROF_TRAFFIC
};

/* What headers count, or with -e, name. */
enum rs_iprof_scope {
    RS_IPROF_HOSTNAME, /* a string id */
    RS_IPROF_PROCESS,
    RS_IPROF_THREAD,
    RS_IPROF_ROOT_DEVICE,
    RS_IPROF_SUBDEVICE, /* the device itself, if it is no part of another */
    RS_IPROF_SCOPES
};

/* Nanoseconds or bytes. As in iprof, failures count only in `calls` and `errors`. */
struct rs_iprof_row {
    const char *name;
    int64_t calls, errors, total;
    int64_t min, max; /* unknown without a success */
};

void rs_iprof_row_add(struct rs_iprof_row *row, const struct rs_iprof_row *more);

struct rs_iprof_table {
    enum rs_iprof_section section;
    int level;
    unsigned backends; /* a bit for each of rs_iprof_options.backends */
    const char *host;  /* with -e, as is `place` */
    int64_t place[RS_IPROF_SCOPES];
    int64_t distinct[RS_IPROF_SCOPES];
    RS_VEC(struct rs_iprof_row) rows;
};

/* A zeroed tally is empty. */
struct rs_iprof_tally {
    RS_VEC(struct rs_iprof_table) tables; /* in the order of the text, once read */
    struct rs_strings names;
};

/* Passes over unreadable files with a warning, and fails if none is left. */
enum rs_status rs_iprof_tally_read(struct rs_iprof_tally *tally, const rs_paths *files,
                                   const struct rs_iprof_options *options,
                                   struct rs_messages *warnings, struct rs_error *error);
void rs_iprof_tally_free(struct rs_iprof_tally *tally);

/* ---- iprof_print.c. Both reorder the rows. ---- */

enum rs_status rs_iprof_print_text(struct rs_output *out, struct rs_iprof_tally *tally,
                                   const struct rs_iprof_options *options, struct rs_error *error);
void rs_iprof_print_json(struct rs_output *out, struct rs_iprof_tally *tally,
                         const struct rs_iprof_options *options);

/* ---- iprof_events.c ---- */

/* Fails if no file has a trace. */
enum rs_status rs_iprof_print_events(struct rs_output *out, const rs_paths *files,
                                     struct rs_messages *warnings, struct rs_error *error);

#endif
