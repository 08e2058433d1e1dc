/* record/omp/tool.c: the entry point through which an OpenMP runtime starts its tool. */
#include "record/omp/tool.h"

#include <pthread.h>

struct rs_backend rs_omp_backend = {"omp"};

static int initialize(ompt_function_lookup_t lookup, int host_device, ompt_data_t *data)
{
    ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");

    (void)host_device;
    (void)data;
    /* Both are tried: many runtimes report only one of the two. */
    if (!set || !(rs_omp_follow_host(set) + rs_omp_follow_targets(set))) {
        rs_recorder_complain("the OpenMP runtime reports no events, so OpenMP is not recorded");
        return 0;
    }
    pthread_atfork(NULL, NULL, rs_omp_scopes_disown);
    return 1;
}

static void finalize(ompt_data_t *data)
{
    (void)data;
}

/* A runtime goes on without a tool that returns NULL. */
RS_EXPORT ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime);

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime)
{
    /* LLVM's runtime still gives the date of the first draft with this interface. */
    const unsigned first_version = 201611;
    static ompt_start_tool_result_t tool = {initialize, finalize};

    if (!rs_backend_start(&rs_omp_backend))
        return NULL;
    if (version < first_version) {
        rs_recorder_complain("%s has a tool interface from before OpenMP 5, so OpenMP is not "
                             "recorded",
                             runtime ? runtime : "the runtime");
        return NULL;
    }
    return &tool;
}
