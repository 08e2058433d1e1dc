/* record/graphs.h: work that one back end sees being captured into a GPU's graph, and that counts
 * each time another back end sees the graph launched. The rules of recorder.h hold here too.
 *
 * A graph, or an executable made from one, is known by the runtime's handle. */
#ifndef RS_RECORD_GRAPHS_H
#define RS_RECORD_GRAPHS_H

#include "record/recorder.h"

enum rs_graph_watch {
    RS_GRAPHS_UNWATCHED, /* no back end sees captures and launches */
    RS_GRAPHS_ABSENT,    /* one does, and the program has never begun a capture */
    RS_GRAPHS_WATCHED,
};

RS_EXPORT extern _Atomic enum rs_graph_watch rs_graph_watch;

/* `launch_ticks` is the start of the call that launched the graph. */
typedef void rs_graph_replayer(const void *work, struct rs_thread *thread, uint64_t launch_ticks);

/* The `bytes` of `work` are copied. */
RS_EXPORT void rs_graph_add(const void *graph, rs_graph_replayer *replay, const void *work,
                            size_t bytes);
RS_EXPORT void rs_graph_append(const void *graph, const void *other);
RS_EXPORT void rs_graph_forget(const void *graph);
RS_EXPORT void rs_graph_replay(const void *graph, struct rs_thread *thread, uint64_t launch_ticks);

#endif
