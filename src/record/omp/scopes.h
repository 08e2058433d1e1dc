/* record/omp/scopes.h: times constructs, which nest, and whose begin and end are separate calls. */
#ifndef RS_RECORD_OMP_SCOPES_H
#define RS_RECORD_OMP_SCOPES_H

#include "record/recorder.h"

extern struct rs_backend rs_omp_backend;

/* An end belongs to the innermost open scope of its family. Runtimes do not always give both the
 * same kind. */
enum rs_omp_family {
    RS_OMP_PARALLEL,
    RS_OMP_IMPLICIT_TASK,
    RS_OMP_WORK,
    RS_OMP_WAIT,
    RS_OMP_TASK,
    RS_OMP_MUTEX,
    RS_OMP_TARGET,
    RS_OMP_DATA,
    RS_OMP_SUBMIT,
};

struct rs_omp_scope {
    enum rs_omp_family family;
    struct rs_call call; /* without a thread if it is not counted */
    const void *code;    /* where the program has the construct, or NULL */
    void *data;          /* the caller's */
};

/* The innermost open scope, or the innermost of a family; or NULL. */
struct rs_omp_scope *rs_omp_scope_top(void);
struct rs_omp_scope *rs_omp_scope_find(enum rs_omp_family family);

/* `function` is NULL for a scope that only marks a level. Returns NULL if nesting is too deep. */
struct rs_omp_scope *rs_omp_scope_begin(enum rs_omp_family family, struct rs_function *function,
                                        const void *code);

/* Ends the innermost scope of the family, at `latest_ticks` if that is not 0 and has passed. Scopes
 * within it are dropped: their runtime reports no end. */
void rs_omp_scope_end(enum rs_omp_family family, uint64_t latest_ticks);

/* Drops the innermost scope if it is of this family. */
void rs_omp_scope_drop(enum rs_omp_family family);

/* Whether another back end has recorded a call on this thread since the scope began. */
bool rs_omp_scope_saw_calls(const struct rs_omp_scope *scope);

void rs_omp_scopes_disown(void);

#endif
