/* base/staged_file.h: a file that gets its name only once it is whole. */
#ifndef RS_BASE_STAGED_FILE_H
#define RS_BASE_STAGED_FILE_H

#include "base/status.h"

#include <stdbool.h>

struct rs_staged_file {
    int fd;          /* -1 when closed */
    char *path;      /* NULL when the target is a device or a pipe, which is written directly */
    char *temporary; /* its name on the way there */
    bool named;      /* `temporary` exists */
    int leftover;
};

enum rs_status rs_staged_file_open(struct rs_staged_file *file, const char *path,
                                   struct rs_error *error);

/* The same for a library that needs a path to write to: `temporary` exists from the start. */
enum rs_status rs_staged_file_open_named(struct rs_staged_file *file, const char *path,
                                         struct rs_error *error);

/* Closes the file and puts it in place. Does nothing if it is closed. */
enum rs_status rs_staged_file_publish(struct rs_staged_file *file, struct rs_error *error);

/* Frees it, and removes what was not published. */
void rs_staged_file_discard(struct rs_staged_file *file);

#endif
