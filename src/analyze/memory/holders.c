/* analyze/memory/holders.c: sums the blocks alive at the peak, and those that pile up, by holder.
 */
#include "analyze/memory/holders.h"

#include "base/tuples.h"
#include "base/units.h"
#include "model/steps.h"

const struct rs_schema rs_holders_schema = {
    "holders",
    (const struct rs_column[]){
        {"rank", RS_INT, "rank"},
        {"device", RS_INT, "device"},
        {"bytes", RS_SIZE, "bytes"},
        {"share", RS_RATIO, "share"},
        {"count", RS_COUNTED, "blocks"},
        {"growth_bytes", RS_SIZE, "a step"},
        {"where", RS_TEXT, "where"},
        {"why_unknown", RS_TEXT, "unknown because"},
        {"peak_allocated_bytes", RS_SIZE},
        {0},
    },
    "Alive at the peak, on the fullest device first",
};

bool rs_holders_are_known(const struct rs_rank *rank, enum rs_by by)
{
    bool threads_tell = by == RS_BY_OP || rank->frames.count > 0;

    for (size_t i = 0; i < rank->allocations.count; i++) {
        const struct rs_allocation *block = &rank->allocations.items[i];

        if ((threads_tell && block->track != RS_NO_TRACK) || (by == RS_BY_OP && block->op) ||
            (by == RS_BY_LINE && block->line))
            return true;
    }
    return false;
}

/* The innermost operator only allocates, so it is the outermost that tells: the one that the
 * program called. Outside operators, the annotation tells more than the runtime's call. */
static uint32_t operator_at(struct rs_threads *threads, uint32_t track, int64_t time_ns)
{
    uint32_t inner = rs_threads_at(threads, track, time_ns).event;
    uint32_t task = rs_threads_task_at(threads, track, time_ns).event;

    if (inner == RS_NO_EVENT || rs_threads_is_annotation(threads, inner))
        return inner;
    if (task != RS_NO_EVENT && threads->rank->events.kind[task] != RS_KIND_API)
        return task;

    uint32_t annotation = rs_threads_annotation_of(threads, inner);
    return annotation == RS_NO_EVENT ? inner : annotation;
}

static uint32_t holder_name(struct rs_holding *holding, const struct rs_allocation *block)
{
    const struct rs_rank *rank = holding->threads.rank;

    if (block->track == RS_NO_TRACK || block->start_ns == RS_UNKNOWN)
        return holding->by == RS_BY_OP ? block->op : holding->by == RS_BY_LINE ? block->line : 0;
    if (holding->by == RS_BY_OP)
        return rs_name_of(rank, operator_at(&holding->threads, block->track, block->start_ns));

    const struct rs_frame *frame = rs_frame_at(rank, block->track, block->start_ns);
    if (holding->by == RS_BY_MODULE)
        return rs_frame_module(frame);
    frame = rs_frame_function(frame);
    return frame ? frame->name : 0;
}

const char *rs_holder_of(struct rs_holding *holding, const struct rs_allocation *block)
{
    return rs_rank_text(holding->threads.rank, holder_name(holding, block));
}

/* Nothing says what became of a block between two captures, so it counts only in its own. */
static bool is_alive(const struct rs_rank *rank, const struct rs_allocation *block, int64_t time_ns)
{
    int64_t seen_ns = rs_min(block->start_ns, block->end_ns);

    return block->start_ns <= time_ns && (block->end_ns == RS_UNKNOWN || time_ns < block->end_ns) &&
           (seen_ns == RS_UNKNOWN || rs_capture_at(rank, seen_ns) == rs_capture_at(rank, time_ns));
}

struct holder {
    uint32_t name;
    int64_t bytes, count, added_bytes;
};

struct holders {
    RS_VEC(struct holder) all;
    struct rs_tuples places; /* (name): one more than an index */
};

static void add_block(struct holders *holders, struct holder block)
{
    int64_t *plus_one = rs_tuples_at(&holders->places, RS_TUPLE(block.name));

    if (!*plus_one && RS_PUSH(&holders->all, (struct holder){block.name}))
        *plus_one = (int64_t)holders->all.count;
    if (*plus_one) {
        struct holder *holder = &holders->all.items[*plus_one - 1];

        holder->bytes = rs_add(holder->bytes, block.bytes);
        holder->count += block.count;
        holder->added_bytes = rs_add(holder->added_bytes, block.added_bytes);
    }
}

/* The first of the steps that share the last one's capture. */
static size_t first_comparable_step(const struct rs_memory_course *course)
{
    const struct rs_step_memory *steps = course->steps.items;
    size_t first = course->steps.count - 1;
    int32_t capture = rs_capture_at(course->rank, steps[first].step->end_ns);

    while (first > 0 && rs_capture_at(course->rank, steps[first - 1].step->end_ns) == capture)
        first--;
    return first;
}

/* Returns over how many steps `added_bytes` were added; 0 if that is not measured. */
static int64_t gather(struct rs_holding *holding, const struct rs_memory_course *course,
                      struct holders *holders)
{
    const struct rs_rank *rank = course->rank;
    size_t last = course->steps.count - 1;
    size_t first = course->is_leaking ? first_comparable_step(course) : last;

    for (size_t i = 0; i < rank->allocations.count; i++) {
        const struct rs_allocation *block = &rank->allocations.items[i];
        bool is_at_peak = is_alive(rank, block, course->peak.time_ns);
        int added = first == last
                        ? 0
                        : is_alive(rank, block, course->steps.items[last].step->end_ns) -
                              is_alive(rank, block, course->steps.items[first].step->end_ns);

        if (block->device != course->device || (!is_at_peak && !added))
            continue;

        uint32_t name = holder_name(holding, block);
        if (name || block->start_ns != RS_UNKNOWN)
            add_block(holders, (struct holder){name, is_at_peak ? block->bytes : 0, is_at_peak,
                                               added * block->bytes});
    }
    return first == last ? 0 : rs_course_steps_between(course, first, last);
}

static void add_row(const struct rs_memory_course *course, struct holder holder,
                    int64_t growth_bytes, const char *why_unknown, struct rs_table *table)
{
    rs_table_add(
        table,
        RS_ROW(rs_int(course->rank->number), rs_id(course->device), rs_int(holder.bytes),
               rs_real(rs_ratio(holder.bytes, course->peak.allocated_bytes)), rs_int(holder.count),
               rs_int(growth_bytes), rs_text(rs_rank_text(course->rank, holder.name)),
               rs_text(holder.name ? NULL : why_unknown), rs_int(course->peak.allocated_bytes)));
}

bool rs_holders_map(struct rs_holding *holding, const struct rs_memory_course *course,
                    struct rs_table *table, const char **growing)
{
    static const char *const outside[] = {[RS_BY_OP] = "in no operator",
                                          [RS_BY_MODULE] = "in no module",
                                          [RS_BY_LINE] = "in no line of the program"};
    struct holders holders = {0};
    int64_t steps = gather(holding, course, &holders), most_added_bytes = 0, named_bytes = 0;

    *growing = NULL;
    for (size_t i = 0; i < holders.all.count; i++) {
        struct holder holder = holders.all.items[i];

        add_row(course, holder, steps ? holder.added_bytes / steps : RS_UNKNOWN,
                outside[holding->by], table);
        named_bytes = rs_add(named_bytes, holder.bytes);
        if (holder.added_bytes > most_added_bytes) {
            most_added_bytes = holder.added_bytes;
            *growing = rs_rank_text(course->rank, holder.name);
        }
    }
    if (named_bytes < course->peak.allocated_bytes)
        add_row(course, (struct holder){0, course->peak.allocated_bytes - named_bytes, RS_UNKNOWN},
                RS_UNKNOWN, "older than the record", table);

    bool succeeded = rs_tuples_free(&holders.places) && !holders.all.failed;
    RS_VEC_FREE(&holders.all);
    return succeeded;
}
