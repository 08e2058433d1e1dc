/* read/recording/operations.c: see operations.h. */
#include "read/recording/operations.h"

#include "read/names.h"

#include <inttypes.h>

enum {
    /* How many kernels are looked at for one operation. */
    CANDIDATES = 64
};

struct matcher {
    struct rs_operations *operations;
    struct rs_conversion *conversion;
    struct rs_rank *part;
    struct rs_correlations *launches;
    rs_keys times;     /* (group, serial, index) */
    rs_keys by_start;  /* (start, 0, event) */
    uint32_t *untaken; /* for each kernel, an index at or before the next that has no operation */
    struct turn {
        uint32_t batch, event;
    } * turns;        /* for each seat, the kernel that it took last */
    uint32_t *latest; /* for each seat, one more than the latest event that was made for it */
};

static bool is_on(const struct matcher *matcher, uint32_t event, int32_t device)
{
    return device < 0 || rs_rank_device_of(matcher->part, event) == device;
}

static bool names_op(const struct matcher *matcher, uint32_t event, enum rs_op op)
{
    const char *name = rs_rank_text(matcher->part, matcher->part->events.name[event]);
    bool is_of_messages = op == RS_OP_SEND || op == RS_OP_RECV || op == RS_OP_ALL_TO_ALL ||
                          op == RS_OP_GATHER || op == RS_OP_SCATTER;
    enum rs_op named;

    return rs_kernel_is_comm(name, matcher->conversion->options, &named) &&
           (named == op || (named == RS_OP_SEND_RECV && is_of_messages));
}

static uint32_t next_untaken(const struct matcher *matcher, uint32_t kernel)
{
    uint32_t *untaken = matcher->untaken;

    while (untaken[kernel] != kernel)
        kernel = untaken[kernel] = untaken[untaken[kernel]];
    return kernel;
}

/* One ncclGroupEnd may launch a kernel for each of several communicators, and one launch of a graph
 * runs many, so names decide among them. Operations that take turns pass over kernels in use. */
static uint32_t kernel_by_launch(const struct matcher *matcher,
                                 const struct rs_posted_operation *posted, int32_t device)
{
    const rs_keys *kernels = &matcher->operations->kernels;
    enum rs_op op = rs_stored_op(posted->item.op);
    uint64_t last_ticks = posted->last_ticks;
    uint32_t found = RS_NO_EVENT;

    if (posted->first_ticks == 0 || posted->first_ticks > INT64_MAX)
        return RS_NO_EVENT;

    uint32_t at =
        (uint32_t)rs_keys_count_up_to(kernels, (int64_t)posted->first_ticks - 1, INT64_MAX);
    for (int looks = 0; looks < CANDIDATES; looks++, at++) {
        at = posted->in_turn ? next_untaken(matcher, at) : at;
        if (at == kernels->count || (uint64_t)kernels->items[at].major > last_ticks)
            break;
        if (!is_on(matcher, kernels->items[at].item, device))
            continue;

        bool is_named = names_op(matcher, kernels->items[at].item, op);
        found = found == RS_NO_EVENT || is_named ? at : found;
        if (is_named)
            break;
        if (posted->in_turn)
            last_ticks = (uint64_t)kernels->items[at].major;
    }
    if (found == RS_NO_EVENT)
        return RS_NO_EVENT;
    if (matcher->untaken[found] == found)
        matcher->untaken[found] = found + 1;
    return kernels->items[found].item;
}

/* For operations whose launch is not known: of the kernels that ran in the middle of it,
 * the one whose start and end are nearest to its own. */
static uint32_t kernel_by_time(const struct matcher *matcher, int64_t start_ns, int64_t dur_ns,
                               int32_t device)
{
    const struct rs_events *events = &matcher->part->events;
    int64_t middle_ns = start_ns + dur_ns / 2, least_ns = INT64_MAX;
    size_t end = rs_keys_count_up_to(&matcher->by_start, middle_ns, 0);
    uint32_t found = RS_NO_EVENT;

    for (size_t i = end; i > 0 && i + CANDIDATES > end; i--) {
        uint32_t event = matcher->by_start.items[i - 1].item;
        int64_t distance_ns = rs_add(llabs(events->start_ns[event] - start_ns),
                                     llabs(rs_events_end_ns(events, event) - start_ns - dur_ns));

        if (is_on(matcher, event, device) && rs_events_end_ns(events, event) >= middle_ns &&
            distance_ns < least_ns) {
            found = event;
            least_ns = distance_ns;
        }
    }
    return found;
}

/* Operations that mostly overlap ran in one kernel, and so share an event. */
static bool extend(struct rs_events *events, uint32_t earlier, struct rs_event event)
{
    int64_t start_ns = events->start_ns[earlier], end_ns = rs_events_end_ns(events, earlier);
    int64_t shared_ns =
        rs_min(end_ns, event.start_ns + event.dur_ns) - rs_max(start_ns, event.start_ns);

    if (shared_ns <= rs_min(end_ns - start_ns, event.dur_ns) / 2)
        return false;
    events->start_ns[earlier] = rs_min(start_ns, event.start_ns);
    events->dur_ns[earlier] =
        rs_max(end_ns, event.start_ns + event.dur_ns) - events->start_ns[earlier];
    return true;
}

static uint32_t own_event(struct matcher *matcher, const struct rs_view_seat *seat, int32_t device,
                          struct rs_event event)
{
    struct rs_rank *part = matcher->part;
    uint32_t *latest = &matcher->latest[seat - matcher->conversion->view.seats];

    if (*latest && extend(&part->events, *latest - 1, event))
        return *latest - 1;
    event.track = *latest ? part->events.track[*latest - 1] : (uint32_t)part->tracks.count;
    if (!*latest) {
        const char *name = rs_arena_printf(&matcher->conversion->arena, "communicator %016" PRIx64,
                                           seat->stored->id);

        /* Its id is beyond those of streams. */
        if (!RS_PUSH(&part->tracks, (struct rs_track){rs_rank_intern(part, rs_bytes_of(name)),
                                                      device < 0 ? 0 : device,
                                                      (int64_t)UINT32_MAX + seat->stored->group}))
            return RS_NO_EVENT;
    }
    *latest = rs_events_add(&part->events, event) + 1;
    return *latest - 1;
}

static uint32_t event_of(struct matcher *matcher, const struct rs_posted_operation *posted,
                         const struct rs_view_seat *seat)
{
    int32_t device =
        rs_stored_number(rs_view_device(&matcher->conversion->view, seat->stored->device));
    struct turn *turn = &matcher->turns[seat - matcher->conversion->view.seats];

    if (!posted->in_turn || turn->batch != posted->batch)
        *turn = (struct turn){posted->batch, kernel_by_launch(matcher, posted, device)};

    uint32_t event = turn->event;
    if (event != RS_NO_EVENT)
        return event;

    const struct rs_key *key =
        rs_keys_last_up_to(&matcher->times, posted->item.group, posted->item.serial);
    if (!key || key->minor != posted->item.serial)
        return RS_NO_EVENT;

    const struct rs_rec_operation_time_item *time = &matcher->operations->times.items[key->item];
    int64_t start_ns = rs_conversion_host_time(matcher->conversion, time->start_ns);
    if (!rs_time_is_possible(start_ns, time->duration_ns))
        return RS_NO_EVENT;
    event = kernel_by_time(matcher, start_ns, time->duration_ns, device);
    if (event != RS_NO_EVENT)
        return event;
    event = own_event(matcher, seat, device,
                      (struct rs_event){start_ns, time->duration_ns,
                                        rs_conversion_name(matcher->conversion, time->name),
                                        .kind = RS_KIND_COMM_KERNEL});
    if (event != RS_NO_EVENT && matcher->part->events.launch)
        rs_correlations_add(&matcher->launches->work, (int64_t)posted->item.called_ticks, start_ns,
                            event);
    return event;
}

static int64_t output_bytes(const struct rs_rec_operation_item *item,
                            const struct rs_view_seat *seat)
{
    int64_t bytes = rs_stored_amount(item->bytes);
    bool is_root = item->peer == seat->stored->rank;

    if (item->op == RS_REC_OP_SEND ||
        ((item->op == RS_REC_OP_REDUCE || item->op == RS_REC_OP_GATHER) && !is_root))
        return RS_UNKNOWN;
    return item->op == RS_REC_OP_ALL_GATHER || item->op == RS_REC_OP_GATHER ||
                   item->op == RS_REC_OP_ALL_TO_ALL
               ? rs_multiply(bytes, seat->group->size)
               : bytes;
}

static void add_operation(struct matcher *matcher, const struct rs_posted_operation *posted)
{
    struct rs_conversion *conversion = matcher->conversion;
    const struct rs_rec_operation_item *item = &posted->item;
    const struct rs_view_seat *seat = rs_view_seat(&conversion->view, item->group);
    const struct rs_converted_group *group = rs_conversion_group(conversion, item->group);
    struct rs_comm comm = RS_COMM_UNKNOWN;

    if (!seat)
        return;
    comm.event = event_of(matcher, posted, seat);
    if (!rs_rank_needs(matcher->part, RS_FACET_COMMS))
        return;
    /* The call's own time would pass for that of the transfer. */
    if (comm.event == RS_NO_EVENT) {
        conversion->untimed_operations++;
        return;
    }
    comm.op = rs_stored_op(item->op);
    comm.group = group ? group->name : 0;
    comm.group_size = seat->group->size;
    comm.dtype = item->datatype ? rs_conversion_name(conversion, item->datatype) : 0;
    comm.peer = rs_joint_rank(seat->group, item->peer);
    comm.called_ns = rs_recording_time_ns(conversion->recording, item->called_ticks);
    comm.in_bytes = rs_stored_amount(rs_view_input_bytes(seat, item->op, item->peer, item->bytes));
    comm.out_bytes = output_bytes(item, seat);
    comm.sequence = item->number ? item->number : RS_UNKNOWN;
    if (matcher->part->events.bytes)
        matcher->part->events.bytes[comm.event] =
            rs_add(matcher->part->events.bytes[comm.event], comm.in_bytes);
    RS_PUSH(&matcher->part->comms, comm);
}

/* Without NCCL's own word, a kernel's name is all that is known of what it did. */
static void add_bare_kernels(const struct matcher *matcher)
{
    struct rs_rank *part = matcher->part;

    for (size_t i = 0; i < matcher->by_start.count && rs_rank_needs(part, RS_FACET_COMMS); i++) {
        struct rs_comm comm = RS_COMM_UNKNOWN;

        comm.event = matcher->by_start.items[i].item;
        rs_kernel_is_comm(rs_rank_text(part, part->events.name[comm.event]),
                          matcher->conversion->options, &comm.op);
        RS_PUSH(&part->comms, comm);
    }
}

void rs_operations_finish(struct rs_operations *operations, struct rs_conversion *conversion,
                          struct rs_correlations *launches)
{
    struct rs_rank *part = conversion->part;
    struct matcher matcher = {operations, conversion, part, launches};

    matcher.latest = RS_NEW(&conversion->arena, uint32_t, conversion->view.seat_count + 1);
    matcher.turns = RS_NEW(&conversion->arena, struct turn, conversion->view.seat_count + 1);
    matcher.untaken = RS_NEW(&conversion->arena, uint32_t, operations->kernels.count + 1);
    for (uint32_t i = 0; matcher.untaken && i <= operations->kernels.count; i++)
        matcher.untaken[i] = i;
    for (uint32_t i = 0; i < operations->times.count; i++)
        RS_PUSH(&matcher.times, (struct rs_key){operations->times.items[i].group,
                                                operations->times.items[i].serial, i});
    for (size_t i = 0; i < operations->kernels.count; i++) {
        uint32_t event = operations->kernels.items[i].item;

        RS_PUSH(&matcher.by_start, (struct rs_key){part->events.start_ns[event], 0, event});
    }
    rs_keys_sort(&matcher.times);
    rs_keys_sort(&matcher.by_start);
    rs_keys_sort(&operations->kernels);
    for (size_t i = 0;
         matcher.latest && matcher.turns && matcher.untaken && i < operations->posted.count; i++)
        add_operation(&matcher, &operations->posted.items[i]);
    if (operations->posted.count == 0)
        add_bare_kernels(&matcher);
    part->failed |= matcher.times.failed || matcher.by_start.failed || operations->posted.failed ||
                    operations->times.failed || operations->kernels.failed;
    RS_VEC_FREE(&matcher.times);
    RS_VEC_FREE(&matcher.by_start);
    RS_VEC_FREE(&operations->posted);
    RS_VEC_FREE(&operations->times);
    RS_VEC_FREE(&operations->kernels);
}
