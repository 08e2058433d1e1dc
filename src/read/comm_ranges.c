/* read/comm_ranges.c: finds the collective's range around each launch, and judges its work. */
#include "read/comm_ranges.h"

#include "base/sort.h"
#include "read/names.h"
#include "read/vocabulary/classes.h"

enum {
    COMMUNICATES_ON_HOST = RS_OP_OTHER + 1
};

/* The op ends the name, so `FSDP::all_gather_copy_out` and `allreduce_and_update` are none. */
static const struct rs_term collectives[] = {
    {NULL, COMMUNICATES_ON_HOST, "^mpi, ^gloo"},
    {NULL, RS_OP_REDUCE_SCATTER,
     "reduce scatter$, reduce scatter base$, reduce scatter tensor$, reduce scatter out$, "
     "reduce scatter * coalesced$"},
    {NULL, RS_OP_ALL_GATHER,
     "all gather$, all gather base$, all gather into tensor$, all gather out$, "
     "all gather into tensor out$, all gather * coalesced$"},
    {NULL, RS_OP_ALL_REDUCE,
     "all reduce$, all reduce out$, all reduce coalesced$, all reduce fusion$, "
     "all reduce reg$, all reduce unreg$"},
    {NULL, RS_OP_ALL_TO_ALL,
     "all to all$, all to allv$, all to all base$, all to all single$, all to all vdev$"},
    {NULL, RS_OP_BROADCAST, "^nccl broadcast$, ^nccl bcast$, ^c10d broadcast$"},
    {0},
};

struct range {
    uint32_t event;
    int op;
    bool has_comm, has_kernel;
    uint32_t main_work; /* the longest that became communication, or RS_NO_EVENT */
};

struct search {
    struct rs_rank *part;
    const rs_vocabulary *own;
    RS_VEC(struct range) ranges;
    rs_keys by_thread; /* (track, start, range) of those with no other inside */
    rs_keys work;      /* (range, 0, event) */
    rs_keys operators; /* (track, start, event) of the outermost inside those ranges */
};

static struct rs_bytes name_of(const struct rs_rank *part, uint32_t event)
{
    return rs_strings_get(&part->strings, part->events.name[event]);
}

static bool may_be_collective(enum rs_kind kind)
{
    return kind >= RS_KIND_COMM_API && kind <= RS_KIND_COMM_ANNOTATION;
}

/* Most names are told from these at a glance, which spares the vocabulary. */
static bool has_op_word(struct rs_bytes name)
{
    return rs_op_from_name(name) != RS_OP_UNKNOWN || rs_bytes_starts(name, "MPI_");
}

static void keep_innermost(struct search *search)
{
    const struct rs_events *events = &search->part->events;
    rs_keys *keys = &search->by_thread;
    size_t kept = 0;

    for (size_t i = 0; i < keys->count; i++) {
        struct rs_key key = keys->items[i];
        int64_t end_ns = rs_events_end_ns(events, search->ranges.items[key.item].event);

        while (kept > 0 && keys->items[kept - 1].major == key.major &&
               end_ns <=
                   rs_events_end_ns(events, search->ranges.items[keys->items[kept - 1].item].event))
            kept--;
        /* Of two that start together, the shorter is inside. */
        if (kept == 0 || keys->items[kept - 1].major != key.major ||
            keys->items[kept - 1].minor != key.minor)
            keys->items[kept++] = key;
    }
    keys->count = kept;
}

static void find_ranges(struct search *search)
{
    struct rs_rank *part = search->part;
    const struct rs_events *events = &part->events;
    uint8_t *ops_plus_two = calloc(rs_strings_limit(&part->strings), 1);

    part->failed |= !ops_plus_two;
    for (uint32_t i = 0; ops_plus_two && i < events->count; i++) {
        uint8_t *known = &ops_plus_two[events->name[i]];

        if (!may_be_collective(events->kind[i]) || *known == 1)
            continue;
        if (*known == 0)
            *known =
                (uint8_t)(2 + (has_op_word(name_of(part, i))
                                   ? rs_vocabulary_find(search->own, collectives, name_of(part, i))
                                   : -1));
        if (*known > 1 &&
            RS_PUSH(&search->ranges, (struct range){i, *known - 2, .main_work = RS_NO_EVENT}))
            RS_PUSH(&search->by_thread, (struct rs_key){events->track[i], events->start_ns[i],
                                                        (uint32_t)search->ranges.count - 1});
    }
    free(ops_plus_two);
    rs_keys_sort(&search->by_thread);
    keep_innermost(search);
}

/* The collective in which a host event starts, or NULL. */
static struct range *range_around(const struct search *search, uint32_t call)
{
    const struct rs_events *events = &search->part->events;
    const struct rs_key *key =
        call == RS_NO_EVENT
            ? NULL
            : rs_keys_last_up_to(&search->by_thread, events->track[call], events->start_ns[call]);
    struct range *range = key ? &search->ranges.items[key->item] : NULL;

    return range && range->op != COMMUNICATES_ON_HOST &&
                   events->start_ns[call] < rs_events_end_ns(events, range->event)
               ? range
               : NULL;
}

/* Leaves in `work` what ranges without a communication kernel launched. */
static void find_work(struct search *search)
{
    const struct rs_events *events = &search->part->events;
    size_t kept = 0;

    for (uint32_t i = 0; i < events->count; i++) {
        struct range *range =
            events->kind[i] <= RS_KIND_COPY ? range_around(search, events->launch[i]) : NULL;

        if (range && events->kind[i] == RS_KIND_COMM_KERNEL)
            range->has_comm = true;
        else if (range)
            RS_PUSH(&search->work, (struct rs_key){range - search->ranges.items, 0, i});
    }
    for (size_t i = 0; i < search->work.count; i++)
        if (!search->ranges.items[search->work.items[i].major].has_comm)
            search->work.items[kept++] = search->work.items[i];
    search->work.count = kept;
}

static void find_operators(struct search *search)
{
    const struct rs_events *events = &search->part->events;
    rs_keys *keys = &search->operators;
    size_t kept = 0;

    for (uint32_t i = 0; i < events->count; i++) {
        bool is_operator =
            events->kind[i] == RS_KIND_OP || (events->kind[i] == RS_KIND_ANNOTATION &&
                                              rs_bytes_starts(name_of(search->part, i), "aten::"));
        const struct range *range = is_operator ? range_around(search, i) : NULL;

        if (range && events->dur_ns[i] < events->dur_ns[range->event])
            RS_PUSH(keys, (struct rs_key){events->track[i], events->start_ns[i], i});
    }
    rs_keys_sort(keys);
    for (size_t i = 0; i < keys->count; i++)
        if (kept == 0 || keys->items[kept - 1].major != keys->items[i].major ||
            rs_events_end_ns(events, keys->items[kept - 1].item) <
                rs_events_end_ns(events, keys->items[i].item))
            keys->items[kept++] = keys->items[i];
    keys->count = kept;
}

/* A collective also flattens, casts and stages its tensors, which is no communication. */
static bool only_helps(const struct search *search, uint32_t work)
{
    const struct rs_events *events = &search->part->events;
    uint32_t launch = events->launch[work];
    const struct rs_key *inner =
        rs_keys_last_up_to(&search->operators, events->track[launch], events->start_ns[launch]);
    struct rs_bytes name = name_of(search->part, work);
    struct rs_copy copy;

    if (inner && events->start_ns[launch] < rs_events_end_ns(events, inner->item))
        return true;
    if (events->kind[work] == RS_KIND_COPY) {
        rs_copy_ends(name, 0, &copy);
        return copy.source.place == RS_PLACE_HOST || copy.target.place == RS_PLACE_HOST;
    }

    enum rs_class class = rs_kernel_class(search->own, name);
    return rs_bytes_contains(name, "at::native") ||
           (class != RS_CLASS_OTHER && class != RS_CLASS_REDUCTION);
}

static void promote(struct search *search, enum rs_kind kind)
{
    struct rs_events *events = &search->part->events;

    for (size_t i = 0; i < search->work.count; i++) {
        struct range *range = &search->ranges.items[search->work.items[i].major];
        uint32_t work = search->work.items[i].item;

        if (events->kind[work] != kind || (kind == RS_KIND_COPY && range->has_kernel) ||
            only_helps(search, work))
            continue;
        range->has_kernel |= kind == RS_KIND_KERNEL;
        events->kind[work] = RS_KIND_COMM_KERNEL;
        if (range->main_work == RS_NO_EVENT ||
            events->dur_ns[work] > events->dur_ns[range->main_work])
            range->main_work = work;
    }
}

static bool lacks_op(const struct rs_comm *comm)
{
    return comm->op == RS_OP_UNKNOWN || comm->op == RS_OP_SEND_RECV || comm->op == RS_OP_OTHER;
}

static void add_rows(struct search *search)
{
    struct rs_rank *part = search->part;

    for (size_t i = 0; i < part->comms.count; i++) {
        struct rs_comm *comm = &part->comms.items[i];
        const struct range *range = lacks_op(comm) && comm->event != RS_NO_EVENT
                                        ? range_around(search, part->events.launch[comm->event])
                                        : NULL;

        comm->op = range ? (enum rs_op)range->op : comm->op;
    }
    for (size_t i = 0; i < search->ranges.count; i++) {
        struct range range = search->ranges.items[i];
        struct rs_comm comm = RS_COMM_UNKNOWN;

        if (range.main_work == RS_NO_EVENT)
            continue;
        comm.event = range.main_work;
        comm.op = (enum rs_op)range.op;
        comm.called_ns = part->events.start_ns[range.event];
        RS_PUSH(&part->comms, comm);
    }
}

void rs_comm_ranges_apply(struct rs_rank *part, const rs_vocabulary *own)
{
    struct search search = {part, own};

    if (rs_rank_needs(part, RS_FACET_COMMS))
        find_ranges(&search);
    if (search.by_thread.count > 0) {
        find_work(&search);
        if (search.work.count > 0)
            find_operators(&search);
        promote(&search, RS_KIND_KERNEL);
        promote(&search, RS_KIND_COPY);
        add_rows(&search);
    }
    part->failed |= search.ranges.failed || search.by_thread.failed || search.work.failed ||
                    search.operators.failed;
    RS_VEC_FREE(&search.ranges);
    RS_VEC_FREE(&search.by_thread);
    RS_VEC_FREE(&search.work);
    RS_VEC_FREE(&search.operators);
}

/* ---- Requests ---- */

enum {
    FIRST_LAUNCH = RS_OP_OTHER + 1
};

/* (track, start, op) of each range like ncclSend, and (track, start, FIRST_LAUNCH plus its
 * position) of the launch of each row. */
static void list_requests(struct rs_rank *part, rs_keys *requests)
{
    const struct rs_events *events = &part->events;

    for (uint32_t i = 0; i < events->count; i++) {
        if (events->kind[i] != RS_KIND_ANNOTATION && events->kind[i] != RS_KIND_COMM_API)
            continue;

        struct rs_bytes name = name_of(part, i);
        enum rs_op op = rs_bytes_starts(name, "nccl") && !rs_bytes_starts(name, "nccl:")
                            ? rs_op_from_name(name)
                            : RS_OP_UNKNOWN;
        if (op != RS_OP_UNKNOWN)
            RS_PUSH(requests, (struct rs_key){events->track[i], events->start_ns[i], op});
    }
    for (uint32_t i = 0; i < part->comms.count; i++) {
        uint32_t launch = events->launch[part->comms.items[i].event];

        if (launch != RS_NO_EVENT)
            RS_PUSH(requests, (struct rs_key){events->track[launch], events->start_ns[launch],
                                              FIRST_LAUNCH + i});
    }
    rs_keys_sort(requests);
}

/* RS_OP_OTHER stands for a mixture that says nothing. */
static enum rs_op together(enum rs_op a, enum rs_op b)
{
    if (a == RS_OP_UNKNOWN || a == b)
        return b;
    return rs_op_is_p2p(a) && rs_op_is_p2p(b) ? RS_OP_SEND_RECV : RS_OP_OTHER;
}

void rs_comm_ranges_take_requests(struct rs_rank *part)
{
    rs_keys requests = {0};
    enum rs_op asked = RS_OP_UNKNOWN;

    if (part->comms.count > 0)
        list_requests(part, &requests);
    for (size_t i = 0; i < requests.count; i++) {
        struct rs_key request = requests.items[i];

        if (i > 0 && request.major != requests.items[i - 1].major)
            asked = RS_OP_UNKNOWN;
        if (request.item < FIRST_LAUNCH) {
            asked = together(asked, (enum rs_op)request.item);
            continue;
        }

        struct rs_comm *comm = &part->comms.items[request.item - FIRST_LAUNCH];
        comm->called_ns = request.minor;
        if (lacks_op(comm) && asked != RS_OP_UNKNOWN && asked != RS_OP_OTHER)
            comm->op = asked;
        asked = RS_OP_UNKNOWN;
    }
    part->failed |= requests.failed;
    RS_VEC_FREE(&requests);
}
