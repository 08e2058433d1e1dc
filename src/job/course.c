/* job/course.c: keeps each rank's sums by time, and spreads them over one grid. */
#include "job/course.h"

#include "base/statistics.h"
#include "job/outline.h"

enum {
    WINDOWS_MOST = 512,
    WINDOWS_FEWEST = 16,
    /* Over all members, so that a large job gets fewer windows. */
    SUMS_MOST = 1 << 21,
};

/* A rank's block is a list of these. The first only says when the second begins. */
struct sum {
    int64_t end_ns;
    float work_ns, calls, bytes;
    /* In the first. */
    bool is_on_host, counts_steps;
    int32_t first_step;
};

static size_t most_windows(int64_t members)
{
    return (size_t)rs_min(rs_max(SUMS_MOST / rs_max(members, 1), WINDOWS_FEWEST), WINDOWS_MOST);
}

static float amount(int64_t count)
{
    return count < 0 ? NAN : (float)count;
}

/* Where there is a window for each step; only the latest steps themselves may be left. */
static int32_t first_step_of(const struct rs_rank *rank)
{
    return rank->steps.count == 0 ? 0
                                  : (int32_t)(rank->steps.items[rank->steps.count - 1].number + 1 -
                                              (int64_t)rank->windows.count);
}

static enum rs_status course_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                                 struct rs_error *error)
{
    if (rank->windows.count == 0)
        return RS_OK;

    const struct rs_outline *outline = rs_outline_of(rank, mapping);
    size_t joined = rank->windows.count / (2 * most_windows(rank->world_size) + 1) + 1, seen = 0;
    RS_VEC(struct sum) sums = {0};

    for (size_t i = 0; outline && i < rank->windows.count; i++) {
        const struct rs_time_window *window = &rank->windows.items[i];

        if (window->device != outline->device ||
            (sums.count > 0 && window->start_ns < sums.items[sums.count - 1].end_ns))
            continue;
        if (sums.count == 0)
            RS_PUSH(&sums, (struct sum){window->start_ns,
                                        .is_on_host = window->device == RS_NONE &&
                                                      rank->computes_between_calls,
                                        .counts_steps = !rank->computes_between_calls,
                                        first_step_of(rank)});
        if (seen++ % joined == 0 && !RS_PUSH(&sums, (struct sum){0}))
            break;

        struct sum *sum = &sums.items[sums.count - 1];
        *sum = (struct sum){window->end_ns, sum->work_ns + amount(window->compute_ns),
                            sum->calls + amount(window->count), sum->bytes + amount(window->bytes)};
    }
    if (sums.count > 1)
        rs_table_add_block(mapping->partials[0], rank->number, sums.items,
                           sums.count * sizeof *sums.items);

    bool failed = !outline || sums.failed;
    RS_VEC_FREE(&sums);
    return failed ? rs_fail_memory(error) : RS_OK;
}

struct series {
    struct sum *sums;
    size_t count;
    uint32_t member;
};

/* Of the members whose work is of one sort, with times on the job's clock. */
static size_t list_series(struct rs_course *course, const struct rs_job_model *job,
                          struct rs_table *blocks, struct series *list)
{
    size_t count = 0;

    rs_table_sort_blocks(blocks);
    course->is_on_host = true;
    for (size_t i = 0; i < blocks->blocks.count; i++)
        course->is_on_host &= ((const struct sum *)blocks->blocks.items[i].data)->is_on_host;
    for (size_t i = 0; i < blocks->blocks.count; i++) {
        struct rs_table_block block = blocks->blocks.items[i];
        struct series series = {block.data, block.size / sizeof(struct sum),
                                rs_job_model_member(job, block.key)};

        if (series.member == RS_NO_BUCKET || series.sums->is_on_host != course->is_on_host)
            continue;
        /* A drift that was measured on a few calls does not hold for days. */
        for (size_t j = 0; job->members[series.member].shows & RS_SHOWS_TIMES && j < series.count;
             j++)
            series.sums[j].end_ns -= job->members[series.member].clock.offset_ns;
        list[count++] = series;
    }
    return count;
}

/* Ranks note their sums at slightly different moments, so a window takes in several of theirs. */
static int64_t shortest_window_ns(const struct series *list, size_t count, struct rs_arena *scratch)
{
    double *typical_ns = RS_NEW(scratch, double, count);
    double *lengths_ns = RS_NEW(scratch, double, 2 * WINDOWS_MOST + 2);

    for (size_t i = 0; !scratch->failed && i < count; i++) {
        for (size_t j = 1; j < list[i].count; j++)
            lengths_ns[j - 1] = (double)(list[i].sums[j].end_ns - list[i].sums[j - 1].end_ns);
        typical_ns[i] = rs_median(lengths_ns, list[i].count - 1);
    }
    return scratch->failed ? 0 : (int64_t)(1.5 * rs_median(typical_ns, count));
}

/* The grid follows the first member's own, which is finer towards the end. */
static void make_grid(struct rs_course *course, const struct series *list, size_t count,
                      struct rs_arena *scratch)
{
    int64_t begin_ns = RS_UNKNOWN, end_ns = RS_UNKNOWN;
    int64_t shortest_ns = shortest_window_ns(list, count, scratch);
    int64_t *edges_ns = course->edges_ns = RS_NEW(&course->arena, int64_t, list->count + 1);
    size_t stride = list->count / (most_windows((int64_t)count) + 1) + 1;

    for (size_t i = 0; i < count; i++) {
        begin_ns = rs_max(begin_ns, list[i].sums[0].end_ns);
        end_ns = rs_min(end_ns, list[i].sums[list[i].count - 1].end_ns);
    }
    if (!edges_ns || end_ns <= begin_ns)
        return;
    edges_ns[0] = begin_ns;
    for (size_t i = stride; i < list->count; i += stride)
        if (list->sums[i].end_ns - edges_ns[course->count] > shortest_ns &&
            end_ns - list->sums[i].end_ns > shortest_ns / 2)
            edges_ns[++course->count] = list->sums[i].end_ns;
    edges_ns[++course->count] = end_ns;
}

static void spread(struct rs_course *course, struct series series)
{
    const int64_t *edges_ns = course->edges_ns;
    float *work_ns = course->work_ns + series.member * course->count;

    course->has_member[series.member] = true;
    for (size_t i = 1, window = 0; i < series.count && window < course->count;) {
        const struct sum *sum = &series.sums[i];
        int64_t common_ns =
            rs_min(sum->end_ns, edges_ns[window + 1]) - rs_max(sum[-1].end_ns, edges_ns[window]);

        if (common_ns > 0) {
            double share = (double)common_ns / (double)(sum->end_ns - sum[-1].end_ns);

            work_ns[window] += (float)(share * sum->work_ns);
            course->calls[window] += share * sum->calls;
            course->bytes[window] += share * sum->bytes;
        }
        if (sum->end_ns < edges_ns[window + 1])
            i++;
        else
            window++;
    }
}

static void number_edges(struct rs_course *course, struct series series)
{
    int64_t step = series.sums->first_step;

    course->edge_steps = RS_NEW(&course->arena, int64_t, course->count + 1);
    for (size_t edge = 0, i = 1; course->edge_steps && edge <= course->count; edge++) {
        for (; i < series.count &&
               series.sums[i - 1].end_ns / 2 + series.sums[i].end_ns / 2 < course->edges_ns[edge];
             i++)
            step += llroundf(series.sums[i].calls);
        course->edge_steps[edge] = step;
    }
}

static void destroy(void *attachment)
{
    struct rs_course *course = attachment;

    rs_arena_free(&course->arena);
    free(course);
}

static enum rs_status course_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    const struct rs_job_model *job = rs_job_model_of(finishing->used[0]);
    struct rs_course *course = calloc(1, sizeof *course);
    struct series *list =
        RS_NEW(finishing->scratch, struct series, finishing->partials[0]->blocks.count);

    if (!course)
        return rs_fail_memory(error);
    finishing->result->attachment = course;
    finishing->result->destroy_attachment = destroy;

    size_t count = list ? list_series(course, job, finishing->partials[0], list) : 0;
    if (count > 0)
        make_grid(course, list, count, finishing->scratch);
    course->has_member = RS_NEW(&course->arena, bool, job->member_count);
    course->work_ns = RS_NEW(&course->arena, float, job->member_count * course->count);
    course->calls = RS_NEW(&course->arena, double, course->count);
    course->bytes = RS_NEW(&course->arena, double, course->count);
    for (size_t i = 0; !course->arena.failed && course->count > 0 && i < count; i++)
        spread(course, list[i]);

    double calls = 0;
    for (size_t i = 0; !course->arena.failed && i < course->count; i++)
        calls += course->calls[i];
    if (count > 0 && list->sums->counts_steps)
        course->steps = llround(calls / (double)count);
    if (course->steps > 0)
        number_edges(course, list[0]);
    return course->arena.failed ? rs_fail_memory(error) : RS_OK;
}

const struct rs_analysis rs_analysis_course = {
    .name = "course",
    .uses = {&rs_analysis_job},
    .partials = {&rs_blocks_schema},
    .needs = RS_FACET_WINDOWS,
    .map = course_map,
    .finish = course_finish,
};
