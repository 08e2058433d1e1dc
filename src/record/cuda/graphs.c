/* record/cuda/graphs.c: follows graphs from their capture to their launches; see record/graphs.h.
 *
 * The runtime and the driver share their handles, and all versions of these functions begin with
 * the same parameters. So CUPTI's struct of a call's arguments is read as an array of pointers. */
#include "record/cuda/backend.h"

static void copy(const void *const *arguments, const struct rs_call *call)
{
    const void *made = *(void *const *)arguments[0];

    (void)call;
    rs_graph_forget(made);
    rs_graph_append(made, arguments[1]);
}

static void update(const void *const *arguments, const struct rs_call *call)
{
    (void)call;
    rs_graph_forget(arguments[0]);
    rs_graph_append(arguments[0], arguments[1]);
}

static void add_child(const void *const *arguments, const struct rs_call *call)
{
    (void)call;
    rs_graph_append(arguments[1], arguments[4]);
}

static void destroy(const void *const *arguments, const struct rs_call *call)
{
    (void)call;
    rs_graph_forget(arguments[0]);
}

static void launch(const void *const *arguments, const struct rs_call *call)
{
    rs_graph_replay(arguments[0], call->thread, call->start_ticks);
}

rs_cuda_graph_step *rs_cuda_graph_step_of(const char *function)
{
    static const struct {
        const char *name;
        rs_cuda_graph_step *step;
    } steps[] = {{"GraphInstantiate", copy},  {"GraphClone", copy},
                 {"GraphExecUpdate", update}, {"GraphAddChildGraphNode", add_child},
                 {"GraphDestroy", destroy},   {"GraphExecDestroy", destroy},
                 {"GraphLaunch", launch}};

    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
        if (strstr(function, steps[i].name) && !strstr(function, "DestroyNode"))
            return steps[i].step;
    return NULL;
}
