/* read/lines.h: the lines of a log, as the program printed them.
 *
 * On the way to the file, launchers and log collectors put a prefix before each line, terminals add
 * colours, progress bars add carriage returns, and processes write into each other's lines. This
 * undoes all of that for every reader of logs. */
#ifndef RS_READ_LINES_H
#define RS_READ_LINES_H

#include "base/vec.h"
#include "base/window.h"

enum {
    RS_LINE_PREFIX_MAX = 256
};

struct rs_lines {
    struct rs_bytes text; /* the current line without its end; the padding of a window follows */
    const char *marked;   /* where `marker` is in it, or NULL */
    int64_t number;
    bool is_unended;
    enum rs_status status;

    /* Optional, set after opening: what every message holds once. A line with several comes once
     * for each, with all that lies between the markers on either side. */
    const char *marker;
    /* Optional, likewise, and ends in NULL: texts that the program prints at the start of a line.
     * What precedes one is a prefix, and is taken off every later line that starts alike. */
    const char *const *anchors;

    struct rs_window window;
    struct rs_error *error;
    /* In the window, or at its end; NULL after a refill. */
    const char *next_return, *next_escape, *next_wide;
    bool has_line_feeds, continues_line;
    struct rs_bytes rest; /* of the line, from the current marker's end */
    const char *next_marked;
    RS_VEC(char) plain;
    char prefix[RS_LINE_PREFIX_MAX];
    size_t prefix_size;
};

/* A failure shows in `status`. Close it in any case. */
void rs_lines_open(struct rs_lines *lines, const struct rs_file *file, struct rs_error *error);
bool rs_lines_next(struct rs_lines *lines);
void rs_lines_close(struct rs_lines *lines);

#endif
