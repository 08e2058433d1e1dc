/* record/communication.h: what the core offers a back end whose runtime talks between ranks.
 * The rules of recorder.h hold here too. All ranks are world ranks. */
#ifndef RS_RECORD_COMMUNICATION_H
#define RS_RECORD_COMMUNICATION_H

#include "record/recorder.h"

/* The runtime's word on who this process is, which replaces the launcher's. */
RS_EXPORT void rs_recorder_set_rank(int32_t rank, int32_t world_size);

RS_EXPORT void rs_recorder_set_flag(enum rs_rec_flag flag);

/* ---- Groups ---- */

/* Stores a list of ranks, which the caller should do once for equal lists. 0 if there is no room.
 */
RS_EXPORT uint32_t rs_members_add(const int32_t *ranks, uint32_t count);

/* NULL if there is no room; the functions below accept that. */
RS_EXPORT struct rs_rec_group *rs_group_open(const struct rs_backend *backend, uint64_t id,
                                             uint32_t members, uint32_t remote_members);
RS_EXPORT void rs_group_set_name(struct rs_rec_group *group, const char *name);
RS_EXPORT void rs_group_close(struct rs_rec_group *group);

/* A group that is known by this process's place in it; see rs_rec_seat, whose `head`, `group` and
 * `backend` are filled in. NULL if there is no room. */
RS_EXPORT struct rs_rec_group *rs_seat_open(const struct rs_backend *backend,
                                            struct rs_rec_seat seat);

/* A row for the back end to add to. NULL if there is no room. */
RS_EXPORT struct rs_rec_operations *rs_operations_create(uint32_t group, enum rs_rec_op op,
                                                         int32_t peer, uint32_t name);

/* Notes the start of a collective and returns its number, from 1. One thread at a time. */
RS_INLINE uint64_t rs_group_enter(struct rs_rec_group *group, const struct rs_call *call,
                                  enum rs_rec_op op, int32_t root)
{
    if (!group)
        return 0;
    uint32_t change = rs_rec_change_begin(&group->head);
    group->recent[group->collectives++ % RS_REC_RECENT_COLLECTIVES] =
        (struct rs_rec_recent){call->start_ticks, 0, rs_call_name(call), root, op};
    rs_rec_change_end(&group->head, change);
    return group->collectives;
}

/* Notes that the call which began collective `number` has returned. */
RS_INLINE void rs_group_leave(struct rs_rec_group *group, uint64_t number, uint64_t bytes)
{
    struct rs_rec_recent *entry = &group->recent[(number - 1) % RS_REC_RECENT_COLLECTIVES];

    entry->bytes = bytes;
    __atomic_store_n(&entry->returned, 1, __ATOMIC_RELEASE);
}

/* Takes back the latest rs_group_enter, for a call that the runtime has refused. */
RS_INLINE void rs_group_withdraw(struct rs_rec_group *group)
{
    uint32_t change = rs_rec_change_begin(&group->head);
    group->recent[--group->collectives % RS_REC_RECENT_COLLECTIVES].name = 0;
    rs_rec_change_end(&group->head, change);
}

/* Says, before it blocks, whom an open call waits for. */
RS_INLINE void rs_call_waits_for(const struct rs_call *call, uint32_t group, int32_t peer,
                                 int32_t tag)
{
    struct rs_rec_thread *record = call->thread->record;

    if (RS_UNLIKELY(call->was_inside))
        return;
    /* These only replace "unknown", so a reader may see any of them first. */
    __atomic_store_n(&record->group, group, __ATOMIC_RELAXED);
    __atomic_store_n(&record->peer, peer, __ATOMIC_RELAXED);
    __atomic_store_n(&record->tag, tag, __ATOMIC_RELAXED);
}

/* ---- Pending requests ---- */

/* A record for the back end to fill, clear and reuse. NULL beyond the cap or the disk's room. */
RS_EXPORT struct rs_rec_request *rs_request_create(void);

/* ---- Totals ---- */

/* The calling thread's rows, made on first use; NULL, and a loss counted, if there is no room. */
RS_EXPORT struct rs_rec_total *rs_traffic_row(const struct rs_function *function,
                                              enum rs_rec_direction direction);
RS_EXPORT struct rs_rec_link *rs_link_row(struct rs_thread *thread,
                                          const struct rs_backend *backend, enum rs_rec_op op,
                                          int32_t peer);
RS_EXPORT struct rs_rec_collective *rs_collective_row(struct rs_thread *thread,
                                                      const struct rs_backend *backend,
                                                      enum rs_rec_op op, uint32_t members,
                                                      int32_t root, bool linked);
RS_EXPORT void rs_traffic_add_detail(const struct rs_function *function,
                                     enum rs_rec_direction direction, const char *detail,
                                     uint64_t bytes);

/* The number of bits in `bytes`, up to the last bucket. It is read from the exponent of an exact
 * double, because the portable x86 instruction for it is microcoded on AMD processors. */
RS_INLINE uint64_t rs_size_bucket(uint64_t bytes)
{
    uint64_t bits;

    if (RS_UNLIKELY(bytes >> (RS_REC_SIZE_BUCKETS - 1)))
        return RS_REC_SIZE_BUCKETS - 1;
    double odd = (double)(int64_t)(bytes * 2 + 1);
    memcpy(&bits, &odd, sizeof bits);
    return (bits >> 52) - 1023;
}

RS_INLINE void rs_traffic_row_add(struct rs_rec_total *row, uint64_t bytes)
{
    uint64_t bucket = rs_size_bucket(bytes);

    uint32_t change = rs_rec_change_begin(&row->head);
    row->count++;
    row->total += bytes;
    if (RS_UNLIKELY(bytes < row->min))
        row->min = bytes;
    if (RS_UNLIKELY(bytes > row->max))
        row->max = bytes;
    row->sizes[bucket]++;
    rs_rec_change_end(&row->head, change);
}

/* Adds to the traffic of a function that some thread has called. A function may have RECEIVED
 * traffic and one other direction. */
RS_INLINE void rs_function_add_traffic(struct rs_thread *thread, const struct rs_function *function,
                                       enum rs_rec_direction direction, uint64_t bytes)
{
    struct rs_rec_total **row =
        &thread->rows[function->index].traffic[direction == RS_REC_RECEIVED];

    if (RS_UNLIKELY(!*row || (*row)->direction != direction))
        *row = rs_traffic_row(function, direction);
    if (RS_LIKELY(*row))
        rs_traffic_row_add(*row, bytes);
}

RS_INLINE void rs_link_add(struct rs_thread *thread, const struct rs_backend *backend,
                           enum rs_rec_op op, int32_t peer, uint64_t bytes)
{
    struct rs_rec_link **recent = &thread->recent_links[((uint32_t)peer * 5 + op) % RS_CACHE_SLOTS];
    struct rs_rec_link *link = *recent;

    if (RS_UNLIKELY(!link || link->peer != peer || link->op != op ||
                    link->backend != backend->name_id))
        link = *recent = rs_link_row(thread, backend, op, peer);
    if (RS_UNLIKELY(!link))
        return;
    uint32_t change = rs_rec_change_begin(&link->head);
    link->count++;
    link->bytes += bytes;
    rs_rec_change_end(&link->head, change);
}

/* Adds a stopped call's collective to the totals of its list of members. */
RS_INLINE void rs_collective_add(const struct rs_call *call, enum rs_rec_op op, uint32_t members,
                                 int32_t root, bool linked, uint64_t bytes)
{
    struct rs_rec_collective **recent =
        &call->thread->rows[call->function->index].recent_collective;
    struct rs_rec_collective *row = *recent;

    if (RS_UNLIKELY(!row || row->members != members || row->root != root || row->op != op ||
                    row->linked != linked))
        row = *recent =
            rs_collective_row(call->thread, call->function->backend, op, members, root, linked);
    if (RS_UNLIKELY(!row))
        return;
    uint32_t change = rs_rec_change_begin(&row->head);
    row->count++;
    row->bytes += bytes;
    row->ticks += call->ticks;
    rs_rec_change_end(&row->head, change);
    call->row->bytes += bytes;
}

/* ---- The trace ---- */

/* `item` is reserved room, `back` words after the message to repeat. */
RS_INLINE void rs_trace_repeat(struct rs_thread *thread, uint64_t *item, uint64_t back,
                               uint64_t step)
{
    if (thread->trace_repeat_end == thread->trace_used_words && item[-1] >> 32 == step &&
        step <= UINT16_MAX) {
        uint64_t pair = (item[-1] & ~UINT64_C(0xff)) | RS_REC_ITEM_REPEAT_PAIR | (back - 1) << 48;

        __atomic_store_n(&item[-1], pair, __ATOMIC_RELAXED);
        thread->trace_repeat_end = 0;
        return;
    }
    item[0] = RS_REC_ITEM_REPEAT | 1 << 8 | back << 16 | step << 32;
    rs_trace_commit(thread, 1);
    thread->trace_repeat_end = thread->trace_used_words;
}

/* Attaches a message to the call that this thread has just stopped. Its `type` and `words` are not
 * read. Programs repeat themselves, so most messages take one word. */
RS_INLINE void rs_trace_message(struct rs_thread *thread, struct rs_rec_message_item message)
{
    uint64_t *item = thread->tracing ? rs_trace_reserve(thread, 4) : NULL;

    if (!item)
        return;
    uint32_t words = message.request ? 4 : 3, tag = (uint32_t)message.tag;
    uint64_t first = RS_REC_ITEM_MESSAGE | words << 8 | (uint32_t)message.op << 16 |
                     (uint32_t)message.phase << 24 | (uint64_t)message.group << 32;
    uint64_t hash = (first + (uint32_t)message.peer * UINT64_C(0x10001) + (message.bytes << 12)) *
                    0x9e3779b97f4a7c15;
    uint32_t *recent = &thread->recent_messages[hash >> 56];
    uint64_t back = thread->trace_used_words + 1 - *recent;

    if (RS_LIKELY(*recent && back <= UINT16_MAX)) {
        const uint64_t *known = item - back;
        uint32_t tag_step = tag - (uint32_t)(known[1] >> 32);
        uint64_t step = message.request ? message.request - known[3] : tag_step;

        if (RS_LIKELY(known[0] == first && (int32_t)known[1] == message.peer &&
                      known[2] == message.bytes &&
                      (!message.request || (!tag_step && step <= UINT32_MAX)))) {
            rs_trace_repeat(thread, item, back, step);
            return;
        }
    }
    *recent = thread->trace_used_words + 1;
    item[0] = first;
    item[1] = (uint32_t)message.peer | (uint64_t)tag << 32;
    item[2] = message.bytes;
    item[3] = message.request;
    rs_trace_commit(thread, words);
}

#endif
