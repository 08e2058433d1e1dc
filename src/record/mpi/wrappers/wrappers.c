/* record/mpi/wrappers/wrappers.c: a wrapper for every function in mpi.h.
 *
 * The generator writes one WRAPPER line for each. A function's line in rules.h expands to the name
 * of a rule and that rule's arguments; rule R is `struct rs_mpi_R`, `rs_mpi_R_before` and
 * `rs_mpi_R_after`. A function without a line is only counted and timed. */
#include "record/mpi/wrappers/rules.h"

#include <stdio.h>

struct wrapped {
    struct rs_function function;
    void *wrapper;
    void *real;
};

/* ---- The rules that are too small for a file of their own ---- */

struct rs_mpi_plain {
    char nothing;
};

#define rs_mpi_plain_before(state, call, nothing) (void)(state)
#define rs_mpi_plain_after(state, call, result) (void)0

struct rs_mpi_init {
    char nothing;
};

#define rs_mpi_init_before(state, call, nothing) (void)(state)
#define rs_mpi_init_after(state, call, result) ((result) ? (void)0 : rs_mpi_comms_start())

struct rs_mpi_start {
    int count;
    const MPI_Request *handles;
};

#define rs_mpi_start_before(state, call, ...) (*(state) = (struct rs_mpi_start){__VA_ARGS__})
#define rs_mpi_start_after(state, call, result) \
    ((result) ? (void)0 : rs_mpi_requests_start(call, (state)->count, (state)->handles))

struct rs_mpi_name {
    MPI_Comm handle;
    const char *name;
};

#define rs_mpi_name_before(state, call, ...) (*(state) = (struct rs_mpi_name){__VA_ARGS__})
#define rs_mpi_name_after(state, call, result) \
    ((result) ? (void)0 : rs_group_set_name(rs_mpi_comm((state)->handle)->group, (state)->name))

#ifdef MPI_SESSION_NULL
struct rs_mpi_session {
    const MPI_Session *handle;
};

#define rs_mpi_session_before(state, call, session) ((state)->handle = (session))
#define rs_mpi_session_after(state, call, result) \
    ((result) ? (void)0 : rs_mpi_comms_start_session(*(state)->handle))
#endif

/* ---- The wrappers ---- */

/* MPI_Wtime and a few others return a value, not an error code. */
#define FAILED(result) _Generic((result), int : (result) != 0, default : false)

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and parameter lists. */
#define WRAPPER(type, name, parameters, arguments, always, ...) \
    RULED_WRAPPER(type, name, parameters, arguments, always, __VA_ARGS__)
#define RULED_WRAPPER(type, name, parameters, arguments, always, rule, ...)                        \
    static type wrap_##name parameters;                                                            \
    static struct wrapped wrapped_##name = {{"MPI_" #name, &rs_mpi.backend}, (void *)wrap_##name}; \
    static type wrap_##name parameters                                                             \
    {                                                                                              \
        const char *rs_name = #name;                                                               \
        struct rs_call rs_call;                                                                    \
        struct rs_mpi_##rule rs_state;                                                             \
        bool rs_hidden = false;                                                                    \
                                                                                                   \
        (void)rs_name;                                                                             \
        always;                                                                                    \
        if (rs_hidden ||                                                                           \
            !rs_call_begin_at(&rs_call, &wrapped_##name.function, __builtin_return_address(0)))    \
            return ((type(*) parameters)wrapped_##name.real)arguments;                             \
        rs_mpi_##rule##_before(&rs_state, &rs_call, __VA_ARGS__);                                  \
        type rs_result = ((type(*) parameters)wrapped_##name.real)arguments;                       \
        rs_call_stop(&rs_call, FAILED(rs_result));                                                 \
        rs_mpi_##rule##_after(&rs_state, &rs_call, rs_result);                                     \
        rs_call_leave(&rs_call);                                                                   \
        return rs_result;                                                                          \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#include "mpi_wrappers.inc"

#define ADDRESS_OF(name) &wrapped_##name,

static struct wrapped *const all_wrapped[] = {EACH_MPI_FUNCTION(ADDRESS_OF)};

RS_EXPORT rs_mpi_binder rs_mpi_bind;

void *rs_mpi_bind(const char *name, rs_mpi_find *find)
{
    char profiling_name[128];

    if (!rs_mpi_start(find))
        return NULL;
    snprintf(profiling_name, sizeof profiling_name, "PMPI_%s", name);
    for (size_t i = 0; i < sizeof all_wrapped / sizeof *all_wrapped; i++) {
        struct wrapped *wrapped = all_wrapped[i];

        if (strcmp(wrapped->function.name, profiling_name + 1) != 0)
            continue;
        wrapped->real = find(profiling_name);
        return wrapped->real ? wrapped->wrapper : NULL;
    }
    return NULL;
}
