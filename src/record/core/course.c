/* record/core/course.c: notes the sums so far at moments that all ranks agree on, in a fixed size.
 *
 * It only reads the rows that calls add to anyway, so it costs a call nothing. Since each point
 * holds all time before it, leaving one out joins two windows. */
#include "record/core/core.h"

#include <stdlib.h>

enum {
    POINTS = 1024,
    DEVICES = 16,
    THREADS = 512,
    NAMES = 1 << 17,
    /* Powers of two, so that the points of a longer period are among those of a shorter one. */
    FIRST_PERIOD_NS = 1 << 22,
    LAST_PERIOD_NS = 1 << 29,
    PERIODS_SO_FAR = 32,
};

/* What a name's text or its row says. */
enum role {
    IS_MPI = 1 << 0,  /* the back end */
    IS_CALL = 1 << 1, /* one of its functions */
    STARTS = 1 << 2,
    ENDS = 1 << 3,
    COMMUNICATES = 1 << 4, /* as a kernel */
};

static struct {
    const struct rs_rec_head **records; /* that count */
    size_t count, capacity;
    struct series {
        struct rs_rec_course *course;
        bool has_no_room;
        int64_t advanced_ns; /* when its count last grew */
    } host, devices[DEVICES];
    struct rs_rec_point latest; /* of the host */
    uint64_t comm_ticks;        /* in that point */
    int64_t first_ns, due_ns;
    bool calls_mpi, has_device, is_starting, has_ended;
} state;

static uint8_t roles[NAMES];

void rs_course_disown(void)
{
    free(state.records);
    memset(&state, 0, sizeof state);
}

bool rs_course_is_on_host(void)
{
    return state.calls_mpi && !state.has_device;
}

/* ---- The rows ---- */

static uint8_t *role_of(uint32_t name)
{
    return &roles[name % NAMES];
}

static bool name_is(const struct rs_rec_name *name, const char *text)
{
    return name->length == strlen(text) && memcmp(name->text, text, name->length) == 0;
}

static void meet_name(const struct rs_rec_name *name)
{
    *role_of(name->id) |=
        (name_is(name, "mpi") ? IS_MPI : 0) |
        (name_is(name, "MPI_Init") || name_is(name, "MPI_Init_thread") ? STARTS : 0) |
        (name_is(name, "MPI_Finalize") ? ENDS : 0) |
        (memmem(name->text, name->length, "ccl", 3) ? COMMUNICATES : 0);
}

static bool is_device_time(const struct rs_rec_total *row)
{
    return row->measure >= RS_REC_KERNEL_NS && row->measure <= RS_REC_FILL_NS;
}

/* Whether the row counts. */
static bool meet_total(const struct rs_rec_total *row)
{
    bool is_call = row->measure == RS_REC_CALL_TICKS && *role_of(row->backend) & IS_MPI;
    bool is_edge = is_call && *role_of(row->name) & (STARTS | ENDS);

    if (row->detail)
        return false;
    state.has_device |= is_device_time(row);
    /* The calling thread is to come by when this call ends. */
    if (is_edge && rs_this_thread)
        rs_this_thread->look_ticks = rs_this_thread->calibrate_ticks = 0;
    state.calls_mpi |= is_call;
    state.is_starting |= is_edge && *role_of(row->name) & STARTS;
    *role_of(row->site ? row->site : row->name) |= is_call && !is_edge ? IS_CALL : 0;
    return (is_call && !is_edge) || (is_device_time(row) && (uint32_t)row->device < DEVICES);
}

static bool counts(const struct rs_rec_head *record)
{
    switch (record->type) {
    case RS_REC_NAME:
        meet_name((const struct rs_rec_name *)record);
        return false;
    case RS_REC_SEAT:
        state.has_device = true;
        return false;
    case RS_REC_TOTAL:
        return meet_total((const struct rs_rec_total *)record);
    case RS_REC_LINK:
        return rs_rec_has_peer(((const struct rs_rec_link *)record)->op);
    default:
        return record->type == RS_REC_COLLECTIVE || record->type == RS_REC_THREAD;
    }
}

void rs_course_meet(const struct rs_rec_head *record)
{
    if (!counts(record))
        return;
    if (state.count == state.capacity) {
        size_t capacity = state.capacity * 2 + 64;
        const struct rs_rec_head **records =
            realloc(state.records, capacity * sizeof(struct rs_rec_head *));

        if (!records)
            return;
        state.records = records;
        state.capacity = capacity;
    }
    state.records[state.count++] = record;
}

struct sums {
    uint64_t comm_ticks[THREADS];
    struct rs_rec_point host, devices[DEVICES];
};

static void add_total(struct sums *sums, const struct rs_rec_total *row)
{
    if (row->measure == RS_REC_CALL_TICKS) {
        sums->comm_ticks[row->head.thread % THREADS] += row->total + row->error_total;
        return;
    }

    struct rs_rec_point *point = &sums->devices[row->device];
    int64_t *time_ns = row->measure != RS_REC_KERNEL_NS     ? &point->copy_ns
                       : *role_of(row->name) & COMMUNICATES ? &point->comm_ns
                                                            : &point->kernel_ns;

    *time_ns += (int64_t)row->total;
    point->count += (int64_t)row->count;
    /* A device's times come late and in batches, so its points are dated by its latest work. */
    point->host_ns = row->last_ns > point->host_ns ? row->last_ns : point->host_ns;
}

static void add_record(struct sums *sums, const struct rs_rec_head *record, uint64_t now_ticks)
{
    if (record->type == RS_REC_TOTAL) {
        add_total(sums, (const struct rs_rec_total *)record);
    } else if (record->type == RS_REC_LINK) {
        sums->host.count += (int64_t)((const struct rs_rec_link *)record)->count;
        sums->host.bytes += (int64_t)((const struct rs_rec_link *)record)->bytes;
    } else if (record->type == RS_REC_COLLECTIVE) {
        sums->host.count += (int64_t)((const struct rs_rec_collective *)record)->count;
        sums->host.bytes += (int64_t)((const struct rs_rec_collective *)record)->bytes;
    } else {
        struct rs_rec_thread thread;

        if (rs_rec_copy(record, sizeof thread, &thread) && *role_of(thread.name) & IS_CALL &&
            !thread.end_ticks && thread.start_ticks < now_ticks)
            sums->comm_ticks[record->thread % THREADS] += now_ticks - thread.start_ticks;
    }
}

/* ---- The points ---- */

static int64_t power_of_two_up_to(int64_t value)
{
    return value < 2 ? 1 : INT64_C(1) << (63 - __builtin_clzll((uint64_t)value));
}

/* Keeps the first point after each multiple of a width that grows with the point's age. */
static void thin_to(struct rs_rec_course *course, int64_t windows_an_age)
{
    struct rs_rec_point *points = course->points;
    int64_t now_ns = points[course->count - 1].host_ns;
    int64_t widest_age_ns = (now_ns - points[0].host_ns) / 4;
    uint64_t kept = 1;

    for (uint64_t i = 1; i < course->count; i++) {
        int64_t age_ns = now_ns - points[i].host_ns;
        int64_t width_ns =
            power_of_two_up_to((age_ns < widest_age_ns ? age_ns : widest_age_ns) / windows_an_age);

        if (i + 1 == course->count ||
            points[i].wall_ns / width_ns != points[kept - 1].wall_ns / width_ns)
            points[kept++] = points[i];
    }
    __atomic_store_n(&course->count, kept, __ATOMIC_RELAXED);
}

static void thin(struct rs_rec_course *course)
{
    uint32_t change = rs_rec_change_begin(&course->head);

    for (int64_t windows = POINTS / 8; windows > 0 && course->count > POINTS * 3 / 4;
         windows = windows * 3 / 4)
        thin_to(course, windows);
    /* Only a wall clock that is set again and again gets here. */
    if (course->count == POINTS)
        course->count--;
    rs_rec_change_end(&course->head, change);
}

static void add_point(struct series *series, int32_t device, struct rs_rec_point point)
{
    struct rs_rec_course *course = series->course;

    if (!course && !series->has_no_room) {
        course = series->course = rs_store_reserve_apart(sizeof *course + POINTS * sizeof point);
        series->has_no_room = !course;
        if (course) {
            course->device = device;
            course->point_bytes = sizeof point;
            rs_store_publish(&course->head, RS_REC_COURSE, 0);
        }
    }

    const struct rs_rec_point *last =
        course && course->count ? &course->points[course->count - 1] : NULL;
    if (!course || (last && point.host_ns <= last->host_ns))
        return;
    if (last && point.count > last->count) {
        if (series->advanced_ns && point.host_ns - series->advanced_ns > course->longest_pause_ns)
            course->longest_pause_ns = point.host_ns - series->advanced_ns;
        series->advanced_ns = point.host_ns;
    }
    if (course->count == POINTS)
        thin(course);
    course->points[course->count] = point;
    __atomic_store_n(&course->count, course->count + 1, __ATOMIC_RELEASE);
}

static struct rs_rec_point earlier(struct rs_rec_point point, int64_t by_ns)
{
    point.host_ns -= by_ns;
    point.wall_ns -= by_ns;
    return point;
}

/* Starting and ending MPI are no part of the course. A long call gets a window of its own, since a
 * reader takes the time within one to be spread evenly. */
static void add_host_points(const struct sums *sums, double ns_per_tick, uint8_t role,
                            int64_t long_call_ns)
{
    struct rs_rec_point point = sums->host, *latest = &state.latest;
    uint64_t comm_ticks = state.comm_ticks;

    for (size_t i = 0; i < THREADS; i++)
        comm_ticks = sums->comm_ticks[i] > comm_ticks ? sums->comm_ticks[i] : comm_ticks;
    point.comm_ns =
        latest->comm_ns + (int64_t)((double)(comm_ticks - state.comm_ticks) * ns_per_tick);
    if (role & STARTS && state.host.course) {
        uint32_t change = rs_rec_change_begin(&state.host.course->head);

        state.host.course->count = 0;
        rs_rec_change_end(&state.host.course->head, change);
    }
    if (role & (IS_CALL | ENDS) && long_call_ns > 0) {
        struct rs_rec_point start = earlier(point, long_call_ns);

        start.comm_ns -= role & ENDS ? 0 : long_call_ns;
        start.comm_ns = start.comm_ns > latest->comm_ns ? start.comm_ns : latest->comm_ns;
        add_point(&state.host, RS_REC_HOST, start);
    }
    if (!(role & ENDS))
        add_point(&state.host, RS_REC_HOST, point);
    state.has_ended = role & ENDS;
    state.comm_ticks = comm_ticks;
    *latest = point;
}

static void add_points(const struct rs_rec_clock_sample *now, double ns_per_tick, uint8_t role,
                       int64_t long_call_ns)
{
    static struct sums sums;

    memset(&sums, 0, sizeof sums);
    sums.host = (struct rs_rec_point){now->host_ns, now->wall_ns};
    for (size_t i = 0; i < state.count; i++)
        add_record(&sums, state.records[i], now->ticks);
    if (state.calls_mpi && !state.has_ended)
        add_host_points(&sums, ns_per_tick, role, long_call_ns);
    for (int32_t i = 0; i < DEVICES; i++) {
        sums.devices[i].wall_ns = now->wall_ns - (now->host_ns - sums.devices[i].host_ns);
        if (sums.devices[i].host_ns)
            add_point(&state.devices[i], i, sums.devices[i]);
    }
}

int64_t rs_course_advance(const struct rs_rec_clock_sample *now, double ns_per_tick,
                          const struct rs_rec_thread *caller)
{
    state.first_ns = state.first_ns ? state.first_ns : now->host_ns;

    int64_t period_ns = power_of_two_up_to((now->host_ns - state.first_ns) / PERIODS_SO_FAR);
    period_ns = period_ns < FIRST_PERIOD_NS  ? FIRST_PERIOD_NS
                : period_ns > LAST_PERIOD_NS ? LAST_PERIOD_NS
                                             : period_ns;

    int64_t left_ns = period_ns - (now->wall_ns & (period_ns - 1));
    bool has_returned = caller && caller->end_ticks && caller->start_ticks < now->ticks;
    uint8_t role = has_returned ? *role_of(caller->name) : 0;
    int64_t call_ns =
        has_returned ? (int64_t)((double)(now->ticks - caller->start_ticks) * ns_per_tick) : 0;

    role &= state.is_starting ? UINT8_MAX : (uint8_t)~STARTS;
    state.is_starting &= !(role & STARTS);
    if (caller && now->host_ns < state.due_ns && !(role & (STARTS | ENDS)))
        return left_ns;
    add_points(now, ns_per_tick, role, role & ENDS || call_ns > period_ns / 2 ? call_ns : 0);
    state.due_ns = now->host_ns + left_ns;
    return left_ns;
}
