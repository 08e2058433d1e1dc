/* read/recording/windows.c: a process's sums by time. They come from its courses, or in a recording
 * without any, from its trace as far as that goes and from its totals beyond. */
#include "base/sort.h"
#include "read/recording/items.h"
#include "read/recording/recording.h"
#include "read/roles.h"

#include <math.h>

typedef RS_VEC(struct rs_rec_point) points;

static const int64_t LARGEST = RS_TIME_MAX_NS >> 4;

static size_t point_count(struct rs_recording_course course, size_t *point_bytes)
{
    *point_bytes = course.stored->point_bytes;
    if (*point_bytes < sizeof(struct rs_rec_point))
        return 0;

    uint64_t count = __atomic_load_n(&course.stored->count, __ATOMIC_ACQUIRE);
    return count < course.room_bytes / *point_bytes ? count : course.room_bytes / *point_bytes;
}

static bool is_possible(const struct rs_rec_point *point)
{
    const int64_t amounts[] = {point->comm_ns, point->kernel_ns, point->copy_ns,
                               point->count,   point->bytes,     point->host_ns};

    for (size_t i = 0; i < RS_COUNT(amounts); i++)
        if (amounts[i] < 0 || amounts[i] > RS_TIME_MAX_NS)
            return false;
    return point->wall_ns >= 0 && point->wall_ns <= RS_TIME_MAX_NS / 2;
}

/* The points from the last one before `from_wall_ns` on, latest first. One that is out of order, as
 * after a kill in mid-change or when the wall clock was set back, is left out. */
static void copy_points(struct rs_recording_course course, int64_t from_wall_ns, points *copies)
{
    for (int attempt = 0; attempt < 100; attempt++) {
        uint32_t before = __atomic_load_n(&course.stored->head.sequence, __ATOMIC_ACQUIRE);
        size_t bytes = 0;

        copies->count = 0;
        for (size_t i = point_count(course, &bytes); i-- > 0;) {
            struct rs_rec_point point;

            memcpy(&point, (const char *)course.stored->points + i * bytes, sizeof point);
            if (!is_possible(&point) ||
                (copies->count > 0 && point.wall_ns >= copies->items[copies->count - 1].wall_ns))
                continue;
            if (!RS_PUSH(copies, point) || point.wall_ns <= from_wall_ns)
                break;
        }
        atomic_thread_fence(memory_order_acquire);
        if (before % 2 == 0 &&
            before == __atomic_load_n(&course.stored->head.sequence, __ATOMIC_RELAXED))
            return;
    }
}

static int64_t first_base_ns(const struct rs_recording *recording)
{
    return rs_min(rs_max(recording->header.clock[0].wall_ns, 0), RS_TIME_MAX_NS);
}

/* The wall clock is steered and the ticks are not, so they part by seconds in a day. This is the
 * wall time of the part's time 0, as it seemed around some later one. */
static int64_t base_near_ns(struct rs_conversion *conversion, int64_t wall_ns)
{
    const struct rs_recording *recording = conversion->recording;
    int64_t base_ns = first_base_ns(recording);
    points near = {0};

    if (recording->courses.count > 0)
        copy_points(recording->courses.items[0], wall_ns, &near);
    if (near.count > 0) {
        struct rs_rec_point point = near.items[near.count - 1];
        int64_t time_ns = rs_conversion_host_time(conversion, point.host_ns);

        if (time_ns != RS_UNKNOWN && time_ns <= point.wall_ns)
            base_ns = point.wall_ns - time_ns;
    }
    conversion->part->failed |= near.failed;
    RS_VEC_FREE(&near);
    return base_ns;
}

/* Where only some calls are read, those are dated by the wall clock near them, as the windows are.
 */
void rs_conversion_choose_time(struct rs_conversion *conversion, struct rs_capture extent)
{
    const struct rs_excerpt *excerpt = &conversion->options->excerpt;
    int64_t near_ns = !excerpt->has_time        ? INT64_MAX
                      : excerpt->most_calls > 0 ? excerpt->time.end_ns
                                                : excerpt->time.start_ns;

    conversion->base_ns = conversion->is_partial ? base_near_ns(conversion, near_ns)
                                                 : first_base_ns(conversion->recording);
    conversion->chosen = rs_excerpt_time(excerpt, extent.end_ns);
    if (excerpt->has_time)
        conversion->chosen = (struct rs_interval){excerpt->time.start_ns - conversion->base_ns,
                                                  excerpt->time.end_ns - conversion->base_ns};
}

struct rs_interval rs_conversion_wall_time(struct rs_conversion *conversion,
                                           struct rs_interval time)
{
    return (struct rs_interval){time.start_ns - base_near_ns(conversion, time.start_ns),
                                time.end_ns - base_near_ns(conversion, time.end_ns)};
}

static int64_t grown(int64_t later, int64_t earlier, int64_t most)
{
    return rs_min(rs_max(later - earlier, 0), most);
}

static void add_window(struct rs_conversion *conversion, int32_t device,
                       const struct rs_rec_point *from, const struct rs_rec_point *to)
{
    int64_t length_ns = to->wall_ns - from->wall_ns;
    struct rs_time_window window = {device,
                                    from->wall_ns - conversion->base_ns,
                                    to->wall_ns - conversion->base_ns,
                                    grown(to->kernel_ns, from->kernel_ns, length_ns),
                                    grown(to->comm_ns, from->comm_ns, length_ns),
                                    grown(to->copy_ns, from->copy_ns, length_ns),
                                    grown(to->count, from->count, LARGEST >> 12),
                                    grown(to->bytes, from->bytes, LARGEST >> 8)};

    if (device == RS_NONE)
        window.compute_ns = length_ns - window.comm_ns;
    window = rs_time_window_within(window, conversion->chosen);
    if (length_ns > 0 && window.end_ns > window.start_ns)
        RS_PUSH(&conversion->part->windows, window);
}

static void add_course(struct rs_conversion *conversion, struct rs_recording_course course,
                       points *found)
{
    int32_t device = course.stored->device;
    bool is_wanted = device == RS_REC_HOST ? !conversion->has_device_work
                                           : rs_stored_number(device) != RS_NONE &&
                                                 rs_view_has_device(&conversion->view, device);

    if (!is_wanted)
        return;
    copy_points(course, rs_add(conversion->base_ns, conversion->chosen.start_ns), found);
    for (size_t i = found->count; i-- > 1;)
        add_window(conversion,
                   device == RS_REC_HOST ? RS_NONE : rs_view_device(&conversion->view, device),
                   &found->items[i], &found->items[i - 1]);
}

/* ---- Without a course ---- */

enum role {
    OTHER,
    COMMUNICATES,
    STARTS_OR_ENDS
};

struct replay {
    struct rs_conversion *conversion;
    uint8_t *roles; /* by function */
    uint32_t thread;
    uint64_t all_ticks, ticks; /* that it communicates in all, and so far */
    uint64_t period_ticks, due_ticks, end_ticks;
    struct rs_rec_point last;
    int64_t count;
    bool has_ended;
};

/* Of several threads in MPI, the busiest stands for the rank. */
static void find_busiest(struct replay *replay)
{
    const struct rs_recording *recording = replay->conversion->recording;
    rs_keys times = {0};
    uint64_t ticks = 0;

    for (size_t i = 0; i < recording->totals.count; i++) {
        const struct rs_rec_total *row = recording->totals.items[i];

        if (row->detail ||
            rs_conversion_kind(replay->conversion, row->measure, row->backend) != RS_KIND_COMM_API)
            continue;

        bool is_edge = rs_call_starts_or_ends(rs_recording_name(recording, row->name));
        replay->roles[row->function % (UINT16_MAX + 1)] = is_edge ? STARTS_OR_ENDS : COMMUNICATES;
        if (!is_edge)
            RS_PUSH(&times,
                    (struct rs_key){row->head.thread, (int64_t)(row->total + row->error_total)});
    }
    rs_keys_sort(&times);
    for (size_t i = 0; i < times.count; i++) {
        ticks = (i > 0 && times.items[i].major == times.items[i - 1].major ? ticks : 0) +
                (uint64_t)times.items[i].minor;
        if (ticks >= replay->all_ticks) {
            replay->all_ticks = ticks;
            replay->thread = (uint32_t)times.items[i].major;
        }
    }
    replay->conversion->part->failed |= times.failed;
    RS_VEC_FREE(&times);
}

static void reach(struct replay *replay, int64_t time_ns)
{
    struct rs_conversion *conversion = replay->conversion;
    struct rs_rec_point point = {.wall_ns = conversion->base_ns + time_ns,
                                 rs_recording_duration_ns(conversion->recording, replay->ticks),
                                 .count = replay->count};

    if (replay->due_ticks && point.wall_ns <= replay->last.wall_ns)
        return;
    if (replay->due_ticks)
        add_window(conversion, RS_NONE, &replay->last, &point);
    replay->last = point;
    replay->due_ticks = replay->end_ticks + replay->period_ticks;
}

static void take_call(struct replay *replay, struct rs_item_call call)
{
    const struct rs_recording *recording = replay->conversion->recording;
    enum role role = replay->roles[call.function];

    replay->end_ticks = call.start_ticks + call.ticks;
    if (role == OTHER || replay->has_ended)
        return;
    if (replay->count == 0 && role == STARTS_OR_ENDS) {
        replay->due_ticks = 0;
        reach(replay, rs_recording_time_ns(recording, replay->end_ticks));
        return;
    }
    replay->has_ended = role == STARTS_OR_ENDS;
    if (replay->has_ended || !replay->due_ticks || call.ticks > replay->period_ticks / 2)
        reach(replay, rs_recording_time_ns(recording, call.start_ticks));
    replay->ticks += call.ticks;
    if (!replay->has_ended && replay->end_ticks >= replay->due_ticks)
        reach(replay, rs_recording_time_ns(recording, replay->end_ticks));
}

static void replay_trace(struct replay *replay, const struct rs_recording_trace *trace)
{
    for (size_t at = 0, words; at < trace->count; at += words) {
        uint64_t word = trace->words[at];

        words = rs_item_words(word);
        if (words == 0 || words > trace->count - at)
            break;
        if (rs_item_is_call(word))
            take_call(replay, rs_item_call(&trace->words[at], words, replay->end_ticks));
        else
            replay->count += 1 + ((word & 0xff) == RS_REC_ITEM_REPEAT_PAIR);
    }
    rs_recording_release(replay->conversion->recording);
}

static void add_traced(struct rs_conversion *conversion, struct rs_capture extent)
{
    enum {
        WINDOWS = 512
    };
    const struct rs_recording *recording = conversion->recording;
    struct replay replay = {
        conversion, RS_NEW(&conversion->arena, uint8_t, UINT16_MAX + 1),
        .period_ticks =
            (uint64_t)fmin((double)(extent.end_ns - extent.start_ns) / recording->ns_per_tick,
                           1e18) /
                WINDOWS +
            1};

    if (!replay.roles)
        return;
    find_busiest(&replay);
    for (size_t i = 0; i < recording->traces.count; i++)
        if (recording->traces.items[i].thread == replay.thread &&
            !recording->traces.items[i].reused)
            replay_trace(&replay, &recording->traces.items[i]);
    if (!replay.due_ticks || replay.has_ended)
        return;
    reach(&replay, rs_recording_time_ns(recording, replay.end_ticks));

    size_t traced = conversion->part->windows.count;
    replay.ticks = replay.all_ticks;
    reach(&replay, extent.end_ns);
    if (conversion->part->windows.count > traced)
        conversion->part->windows.items[traced].count = RS_UNKNOWN;
}

void rs_convert_windows(struct rs_conversion *conversion, struct rs_capture extent)
{
    const struct rs_recording *recording = conversion->recording;
    points found = {0};

    for (size_t i = 0; i < recording->courses.count; i++)
        add_course(conversion, recording->courses.items[i], &found);
    if (recording->courses.count == 0 && recording->traces.count > 0 &&
        !conversion->has_device_work && conversion->is_partial)
        add_traced(conversion, extent);
    conversion->part->failed |= found.failed;
    RS_VEC_FREE(&found);
}
