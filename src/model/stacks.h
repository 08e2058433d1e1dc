/* model/stacks.h: the modules and the program's own functions that were running on each thread.
 * The facet comes with RS_FACET_STACKS. */
#ifndef RS_MODEL_STACKS_H
#define RS_MODEL_STACKS_H

#include "model/facet_layout.h"

struct rs_rank;

enum rs_frame_kind {
    RS_FRAME_MODULE,   /* its name is the module's class */
    RS_FRAME_FUNCTION, /* its name is `file:line` */
    RS_FRAME_BACKWARD, /* the backward pass of one operator; it has no name */
};

/* One call. Frames are in order of track and start. They refer to each other by distance in that
 * order, which stays true when parts are joined. */
struct rs_frame {
    int64_t start_ns, end_ns;
    uint32_t track; /* an index into the rank's tracks */
    uint32_t name, function;
    enum rs_frame_kind kind;
    int32_t to_outer;   /* to the frame around it; 0 if there is none */
    int32_t to_forward; /* of a backward frame: to the frame that ran its forward operator, or 0 */
};

#define RS_STACK_FACETS(X)                                                                  \
    X(rs_frame, frames, RS_TIME_FIELD(rs_frame, start_ns), RS_TIME_FIELD(rs_frame, end_ns), \
      RS_TRACK_FIELD(rs_frame, track), RS_STRING_FIELD(rs_frame, name),                     \
      RS_STRING_FIELD(rs_frame, function))

/* Puts a part's frames in order, and sets `to_outer`. */
void rs_frames_nest(struct rs_rank *part);

/* The innermost frame of a thread at some time, or NULL. */
const struct rs_frame *rs_frame_at(const struct rs_rank *rank, uint32_t track, int64_t time_ns);

/* The innermost function at `frame` or around it; in a backward pass that calls none, the one that
 * ran the forward operator. NULL if there is none. `frame` may be NULL. */
const struct rs_frame *rs_frame_function(const struct rs_frame *frame);

enum {
    RS_MODULES_MAX = 64
};

/* The calls of modules that something ran in, innermost first. */
struct rs_modules {
    const struct rs_frame *calls[RS_MODULES_MAX];
    size_t count;
};

/* A backward pass counts for the modules of its forward operator, unless it recomputes modules of
 * its own. Of a class nested in itself only the outermost call is given. `frame` may be NULL. */
void rs_frame_modules(const struct rs_frame *frame, struct rs_modules *modules);

/* The class of the innermost of those modules, as a string id; 0 if there is none. */
uint32_t rs_frame_module(const struct rs_frame *frame);

#endif
