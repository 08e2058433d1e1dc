/* record/omp/host.c: parallel regions, work sharing, tasks and waits. Kinds are numbered as in the
 * standard, since older headers lack the newer names. */
#include "record/omp/tool.h"
#include "record/shared/code.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct rs_code runtime; /* unless it is linked into the program */

/* NOLINTBEGIN(misc-unused-parameters): the runtime sets the signatures */
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* ---- Parallel regions ----
 *
 * A worker hears of the end of a region's last barrier only when it is woken for the next region.
 * So the region keeps its end for the workers, or serial code would count as their waiting. */

struct region {
    int references;
    uint64_t end_ticks;
    const void *code;
    bool is_league, is_hidden;
};

static void release(struct region *region)
{
    if (region && __atomic_sub_fetch(&region->references, 1, __ATOMIC_ACQ_REL) == 0)
        free(region);
}

static struct region *enclosing_region(void)
{
    const struct rs_omp_scope *task = rs_omp_scope_find(RS_OMP_IMPLICIT_TASK);

    return task ? task->data : NULL;
}

/* LLVM's runtime starts a team of its own for asynchronous offloading, which idles in a barrier,
 * and a region of its own within each team of a league. */
static bool is_runtimes_own(const void *code)
{
    const struct region *outer = enclosing_region();

    if (outer)
        return outer->is_league && runtime.file && !code;
    return (uintptr_t)code - runtime.segment_start < runtime.segment_bytes &&
           syscall(SYS_gettid) != getpid();
}

static void on_parallel_begin(ompt_data_t *task, const ompt_frame_t *frame, ompt_data_t *parallel,
                              unsigned threads, int flags, const void *code)
{
    static struct rs_function rows[] = {RS_OMP_ROW("parallel"), RS_OMP_ROW("teams")};
    struct region *region = malloc(sizeof *region);
    bool is_hidden = is_runtimes_own(code);
    bool is_league = flags & ompt_parallel_league;

    if (region)
        *region = (struct region){1, 0, code, is_league, is_hidden};
    parallel->ptr = region;

    struct rs_omp_scope *scope =
        rs_omp_scope_begin(RS_OMP_PARALLEL, is_hidden ? NULL : &rows[is_league], code);
    if (scope)
        scope->data = region;
}

static void on_parallel_end(ompt_data_t *parallel, ompt_data_t *task, int flags, const void *code)
{
    const struct rs_omp_scope *scope = rs_omp_scope_find(RS_OMP_PARALLEL);
    struct region *region = scope ? scope->data : NULL;
    uint64_t end_ticks =
        scope && scope->call.thread ? rs_clock_ticks(scope->call.thread->cycle_clock) : 0;

    if (region)
        __atomic_store_n(&region->end_ticks, end_ticks, __ATOMIC_RELAXED);
    rs_omp_scope_end(RS_OMP_PARALLEL, 0);
    release(region);
}

static void on_implicit_task(ompt_scope_endpoint_t endpoint, ompt_data_t *parallel,
                             ompt_data_t *task, unsigned threads, unsigned index, int flags)
{
    if (endpoint == ompt_scope_begin) {
        struct rs_omp_scope *scope = rs_omp_scope_begin(RS_OMP_IMPLICIT_TASK, NULL, NULL);
        struct region *region = scope && parallel ? parallel->ptr : NULL;

        if (region) {
            __atomic_add_fetch(&region->references, 1, __ATOMIC_RELAXED);
            scope->data = region;
        }
    } else {
        release(enclosing_region());
        rs_omp_scope_end(RS_OMP_IMPLICIT_TASK, 0);
    }
}

/* ---- Work sharing and waits ---- */

static void on_work(ompt_work_t kind, ompt_scope_endpoint_t endpoint, ompt_data_t *parallel,
                    ompt_data_t *task, uint64_t count, const void *code)
{
    enum {
        FIRST_SCHEDULED_LOOP = 10,
        LAST_SCHEDULED_LOOP = 13
    };
    static struct rs_function rows[] = {
        RS_OMP_ROW("work"),           [1] = RS_OMP_ROW("for"),       [2] = RS_OMP_ROW("sections"),
        [3] = RS_OMP_ROW("single"),   [5] = RS_OMP_ROW("workshare"), [6] = RS_OMP_ROW("distribute"),
        [7] = RS_OMP_ROW("taskloop"), [8] = RS_OMP_ROW("scope"),
    };
    unsigned number = kind;

    if (kind == ompt_work_single_other)
        return;
    if (number >= FIRST_SCHEDULED_LOOP && number <= LAST_SCHEDULED_LOOP)
        number = 1;
    if (endpoint == ompt_scope_end) {
        rs_omp_scope_end(RS_OMP_WORK, 0);
        return;
    }
    /* Code from GCC does not say when a `single` ends. Only these can lie right within another. */
    const struct rs_omp_scope *top = rs_omp_scope_top();
    if (top && top->data != &rows[ompt_work_distribute] && kind != ompt_work_taskloop)
        rs_omp_scope_drop(RS_OMP_WORK);

    struct rs_omp_scope *scope = rs_omp_scope_begin(RS_OMP_WORK, RS_OMP_ROW_OF(rows, number), code);
    if (scope)
        scope->data = RS_OMP_ROW_OF(rows, number);
}

static void on_sync_region_wait(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint,
                                ompt_data_t *parallel, ompt_data_t *task, const void *code)
{
    static struct rs_function rows[] = {
        RS_OMP_ROW("barrier"),
        [5] = RS_OMP_ROW("taskwait"),
        [6] = RS_OMP_ROW("taskgroup"),
        [7] = RS_OMP_ROW("reduction"),
    };
    const struct region *region = enclosing_region();

    if (endpoint == ompt_scope_begin)
        rs_omp_scope_begin(RS_OMP_WAIT,
                           region && region->is_hidden ? NULL : RS_OMP_ROW_OF(rows, kind),
                           code || !region ? code : region->code);
    else
        rs_omp_scope_end(RS_OMP_WAIT,
                         region ? __atomic_load_n(&region->end_ticks, __ATOMIC_RELAXED) : 0);
}

static void on_mutex_acquire(ompt_mutex_t kind, unsigned hint, unsigned implementation,
                             ompt_wait_id_t lock, const void *code)
{
    static struct rs_function rows[] = {
        RS_OMP_ROW("lock wait"),
        [5] = RS_OMP_ROW("critical wait"),
        [6] = RS_OMP_ROW("atomic wait"),
        [7] = RS_OMP_ROW("ordered wait"),
    };

    /* A test that failed, or a lock that the thread held already, has no end. */
    rs_omp_scope_drop(RS_OMP_MUTEX);
    rs_omp_scope_begin(RS_OMP_MUTEX, RS_OMP_ROW_OF(rows, kind), code);
}

static void on_mutex_acquired(ompt_mutex_t kind, ompt_wait_id_t lock, const void *code)
{
    rs_omp_scope_end(RS_OMP_MUTEX, 0);
}

/* ---- Explicit tasks ---- */

static void on_task_create(ompt_data_t *parent, const ompt_frame_t *frame, ompt_data_t *task,
                           int flags, int has_dependences, const void *code)
{
    task->ptr = (void *)code;
}

/* A thread either goes back to the task that it had set aside, or sets one aside for a new one. */
static void on_task_schedule(ompt_data_t *prior, ompt_task_status_t status, ompt_data_t *next)
{
    static struct rs_function row = RS_OMP_ROW("task");
    bool is_switch = status == ompt_task_switch || status == ompt_task_yield;

    if (!is_switch && status != ompt_task_complete && status != ompt_task_cancel &&
        status != ompt_task_detach)
        return;
    const struct rs_omp_scope *running = rs_omp_scope_find(RS_OMP_TASK);
    if (next && (running ? running->data == next : !is_switch)) {
        rs_omp_scope_end(RS_OMP_TASK, 0);
    } else if (next && is_switch) {
        struct rs_omp_scope *scope = rs_omp_scope_begin(RS_OMP_TASK, &row, next->ptr);

        if (scope)
            scope->data = prior;
    }
}

/* NOLINTEND(misc-unused-parameters) */

bool rs_omp_follow_host(ompt_set_callback_t set)
{
    struct rs_code found = rs_code_find((const void *)set);
    bool has_regions = RS_OMP_SET(set, parallel_end) && RS_OMP_SET(set, parallel_begin);

    if (found.file && (strstr(found.file, "libomp") || strstr(found.file, "libiomp")))
        runtime = found;
    if (has_regions)
        (void)RS_OMP_SET(set, implicit_task);
    if (rs_recorder_settings.details)
        (void)RS_OMP_SET(set, task_create);
    if (RS_OMP_SET(set, mutex_acquired))
        (void)RS_OMP_SET(set, mutex_acquire);
    return has_regions + RS_OMP_SET(set, work) + RS_OMP_SET(set, sync_region_wait) +
           RS_OMP_SET(set, task_schedule);
}
