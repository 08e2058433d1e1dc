/* read/recording/trace.c: turns the items of a trace into events, sends, receives and copies. */
#include "base/buckets.h"
#include "read/names.h"
#include "read/recording/items.h"
#include "read/recording/operations.h"
#include "read/recording/owners.h"

#include <inttypes.h>

/* A call item holds its function in 16 bits. */
enum {
    FUNCTIONS = 1 << 16
};

struct function {
    uint32_t name; /* 0 if the file does not say */
    enum rs_kind kind;
    uint32_t site;
    bool is_posix;
};

/* The end of a non-blocking operation. */
struct completion {
    int64_t request;
    uint32_t event;
    uint32_t receive; /* its row in the comms if it is a receive, else RS_NO_EVENT */
};

struct decoder {
    struct rs_conversion *conversion;
    struct rs_rank *part;
    RS_VEC(struct function) functions;
    struct rs_index track_index;
    struct rs_correlations launches;
    /* (request, time, row in the comms or RS_NO_EVENT). Another thread may complete a request, so
     * the two are paired at the end. */
    rs_keys postings;
    RS_VEC(struct completion) completions;
    struct rs_operations operations;
    struct rs_owners owners;

    /* The messages so far to and from each peer, where only some of the job's calls are read. */
    struct rs_numbering peers;
    RS_VEC(int64_t) message_counts;
    bool may_count, counts_are_known;

    RS_VEC(uint64_t) copy; /* of a record that may be reused meanwhile */
    size_t traced;         /* the time of the conversion's that the latest call was in or before */

    /* Within the current record. */
    bool skips_call;
    uint32_t track, call;
    uint64_t end_ticks, thread_units;
};

static void add_function(struct decoder *decoder, const struct rs_rec_total *row)
{
    struct rs_conversion *conversion = decoder->conversion;

    if (row->measure != RS_REC_CALL_TICKS || !row->function || row->function >= FUNCTIONS)
        return;
    while (decoder->functions.count <= row->function)
        if (!RS_PUSH(&decoder->functions, (struct function){0}))
            return;
    decoder->functions.items[row->function] = (struct function){
        rs_conversion_name(conversion, row->name),
        rs_conversion_kind(conversion, row->measure, row->backend),
        rs_rank_needs(decoder->part, RS_NEED_SITES) ? rs_conversion_site(conversion, row->site) : 0,
        rs_conversion_is_posix(conversion, row->backend)};
}

static void list_functions(struct decoder *decoder)
{
    const struct rs_recording *recording = decoder->conversion->recording;
    const struct rs_view *view = &decoder->conversion->view;

    for (size_t i = 0; i < (view->totals ? view->total_count : recording->totals.count); i++)
        add_function(decoder, (view->totals ? view->totals : recording->totals.items)[i]);
    for (size_t i = 0; i < recording->site_totals.count; i++)
        add_function(decoder, recording->site_totals.items[i]);
}

/* RS_NO_EVENT if memory has run out. */
static uint32_t track_of(struct decoder *decoder, int32_t device, int64_t id)
{
    struct rs_rank *part = decoder->part;
    uint64_t hash = rs_hash_int(rs_hash_int(0, device), id);

    for (struct rs_probe probe = rs_index_probe(&decoder->track_index, hash);
         rs_index_next(&decoder->track_index, &probe);)
        if (part->tracks.items[probe.item].device == device &&
            part->tracks.items[probe.item].id == id)
            return probe.item;

    const char *name = rs_arena_printf(&decoder->conversion->arena, "%s %" PRId64,
                                       device == RS_NONE ? "thread" : "queue", id);
    if (RS_PUSH(&part->tracks,
                (struct rs_track){rs_rank_intern(part, rs_bytes_of(name)), device, id}) &&
        rs_index_add(&decoder->track_index, hash, part->tracks.count - 1))
        return (uint32_t)part->tracks.count - 1;
    part->failed = true;
    return RS_NO_EVENT;
}

static bool is_traced(struct decoder *decoder, int64_t time_ns)
{
    const rs_intervals *traced = &decoder->conversion->traced;
    size_t at = decoder->traced;

    if (at < traced->count && time_ns >= traced->items[at].start_ns &&
        time_ns < traced->items[at].end_ns)
        return true;
    at = rs_intervals_count_before(traced, time_ns + 1);
    decoder->traced = at > 0 ? at - 1 : 0;
    return at > 0 && time_ns < traced->items[at - 1].end_ns;
}

/* Of the latest call. */
static bool runs_into_tile(const struct decoder *decoder, int64_t start_ns)
{
    struct rs_interval before = decoder->conversion->before_tile;

    return start_ns >= before.start_ns && start_ns < before.end_ns &&
           rs_recording_time_ns(decoder->conversion->recording, decoder->end_ticks) > before.end_ns;
}

/* NULL if memory has run out. */
static int64_t *message_count(struct decoder *decoder, uint8_t op, int32_t peer)
{
    uint32_t number = rs_numbering_take(&decoder->peers, (uint64_t)op << 32 | (uint32_t)peer);

    if (number == decoder->message_counts.count)
        RS_PUSH(&decoder->message_counts, 0);
    return number < decoder->message_counts.count ? &decoder->message_counts.items[number] : NULL;
}

static void set_counts(struct decoder *decoder, const struct rs_rec_tally_item *tally)
{
    int64_t *count = decoder->may_count && tally->peer >= 0
                         ? message_count(decoder, tally->op, tally->peer)
                         : NULL;

    decoder->counts_are_known = decoder->may_count;
    if (count)
        *count = (int64_t)(tally->count % (uint64_t)RS_TIME_MAX_NS);
}

/* Its place among the messages of its pair of ranks; unknown if it has none. */
static int64_t count_message(struct decoder *decoder, const struct rs_rec_message_item *message)
{
    bool counts = decoder->counts_are_known && message->peer >= 0 &&
                  ((message->op == RS_REC_OP_SEND && message->phase != RS_REC_COMPLETED) ||
                   (message->op == RS_REC_OP_RECV && message->phase != RS_REC_POSTED));
    int64_t *count = counts ? message_count(decoder, message->op, message->peer) : NULL;

    return count ? ++*count : RS_UNKNOWN;
}

/* Two threads would each count their own. */
static bool has_one_sender(const struct rs_recording *recording)
{
    for (size_t i = 1; i < recording->links.count; i++)
        if (recording->links.items[i]->head.thread != recording->links.items[0]->head.thread &&
            recording->links.items[i]->head.thread)
            return false;
    return true;
}

static void add_call(struct decoder *decoder, uint64_t index, uint64_t start_ticks, uint64_t ticks)
{
    const struct rs_recording *recording = decoder->conversion->recording;
    struct function function =
        index < decoder->functions.count ? decoder->functions.items[index] : (struct function){0};

    if (!function.name)
        function = (struct function){rs_conversion_name(decoder->conversion, 0), RS_KIND_API};
    decoder->end_ticks = start_ticks + ticks;

    /* MPI knows only the process's first rank. */
    uint64_t units = function.kind == RS_KIND_API && decoder->thread_units
                         ? rs_owners_of_call(&decoder->owners, decoder->thread_units, start_ticks)
                         : 1;
    int64_t start_ns = rs_recording_time_ns(recording, start_ticks);
    decoder->skips_call = !(units >> decoder->conversion->view.unit & 1) ||
                          !(is_traced(decoder, start_ns) || runs_into_tile(decoder, start_ns));
    if (decoder->skips_call) {
        decoder->call = RS_NO_EVENT;
        return;
    }

    /* Converting the end, not the duration, keeps rounding from making neighbours overlap. */
    int64_t dur_ns = rs_max(rs_recording_time_ns(recording, decoder->end_ticks) - start_ns, 0);
    decoder->call =
        rs_events_add(&decoder->part->events, (struct rs_event){start_ns, dur_ns, function.name,
                                                                decoder->track, function.kind});
    if (decoder->call != RS_NO_EVENT && function.site)
        decoder->part->events.site[decoder->call] = function.site;
    if (decoder->call != RS_NO_EVENT && function.is_posix)
        RS_PUSH(&decoder->part->file_accesses, (struct rs_file_access){decoder->call});
    if (decoder->call != RS_NO_EVENT && decoder->part->events.launch &&
        function.kind == RS_KIND_API)
        rs_correlations_add(&decoder->launches.calls, (int64_t)start_ticks, start_ns,
                            decoder->call);
}

/* Returns its row, or RS_NO_EVENT. */
static uint32_t add_comm(struct decoder *decoder, const struct rs_rec_message_item *message)
{
    const struct rs_converted_group *group =
        rs_conversion_group(decoder->conversion, message->group);
    struct rs_comm comm = RS_COMM_UNKNOWN;

    comm.event = decoder->call;
    comm.op = rs_stored_op(message->op);
    comm.group = group ? group->name : 0;
    comm.group_size = group ? group->size : RS_NONE;
    comm.peer = rs_stored_number(message->peer);
    comm.called_ns = decoder->part->events.start_ns[decoder->call];
    comm.in_bytes = rs_stored_amount(message->bytes);
    if (message->op == RS_REC_OP_RECV)
        comm.out_bytes = comm.in_bytes;
    if (message->op >= RS_REC_OP_BARRIER && message->tag)
        comm.sequence = (uint32_t)message->tag;
    else if (message->op < RS_REC_OP_BARRIER && message->tag >= 0)
        comm.tag = message->tag;
    if (decoder->part->events.bytes)
        decoder->part->events.bytes[comm.event] =
            rs_add(decoder->part->events.bytes[comm.event], comm.in_bytes);
    return RS_PUSH(&decoder->part->comms, comm) ? (uint32_t)decoder->part->comms.count - 1
                                                : RS_NO_EVENT;
}

/* A receive gets its row once it is known what arrived; everything else, when it is posted. */
static bool add_message(struct decoder *decoder, const struct rs_rec_message_item *message)
{
    bool completes = message->phase == RS_REC_COMPLETED, posts = message->phase == RS_REC_POSTED;
    int64_t number = count_message(decoder, message);
    uint32_t row = RS_NO_EVENT;

    if (decoder->call == RS_NO_EVENT)
        return decoder->skips_call;
    if (!rs_rank_needs(decoder->part, RS_FACET_COMMS))
        return true;
    if (message->op == RS_REC_OP_RECV ? !posts : !completes)
        row = add_comm(decoder, message);
    if (row != RS_NO_EVENT && number != RS_UNKNOWN)
        decoder->part->comms.items[row].sequence = number;
    if (message->op != RS_REC_OP_RECV && message->op != RS_REC_OP_SEND &&
        message->op < RS_REC_OP_BARRIER)
        return true;
    if (posts)
        RS_PUSH(&decoder->postings,
                (struct rs_key){(int64_t)message->request,
                                decoder->part->events.start_ns[decoder->call], row});
    if (completes)
        RS_PUSH(&decoder->completions,
                (struct completion){(int64_t)message->request, decoder->call, row});
    return true;
}

/* An operation ends up on the call that waited for it, with `called_ns` at the one that posted it.
 */
static void pair_requests(struct decoder *decoder)
{
    struct rs_rank *part = decoder->part;

    rs_keys_sort(&decoder->postings);
    for (size_t i = 0; i < decoder->completions.count; i++) {
        struct completion done = decoder->completions.items[i];
        const struct rs_key *posting = rs_keys_last_up_to(
            &decoder->postings, done.request, rs_events_end_ns(&part->events, done.event));

        if (posting && done.receive != RS_NO_EVENT)
            part->comms.items[done.receive].called_ns = posting->minor;
        else if (posting && posting->item != RS_NO_EVENT)
            part->comms.items[posting->item].event = done.event;
    }
}

static void add_range(struct decoder *decoder, const struct rs_rec_range_item *range)
{
    const struct rs_recording *recording = decoder->conversion->recording;
    struct rs_rank *part = decoder->part;
    int64_t start_ns = rs_recording_time_ns(recording, range->start_ticks);
    int64_t end_ns =
        rs_max(rs_recording_time_ns(recording, range->start_ticks + range->ticks), start_ns);
    uint64_t units = rs_owners_of_thread(&decoder->owners, range->tid);
    size_t unit = decoder->conversion->view.unit;

    if ((units && !(units >> unit & 1)) || !is_traced(decoder, start_ns))
        return;

    uint32_t track = track_of(decoder, RS_NONE, range->tid);
    uint32_t name = rs_conversion_name(decoder->conversion, range->name);
    if (track == RS_NO_EVENT || !name)
        return;
    /* A thread that launches nothing is the first unit's, but marks the steps of all. */
    if (units || unit == 0)
        rs_events_add(&part->events, (struct rs_event){start_ns, end_ns - start_ns, name, track,
                                                       RS_KIND_ANNOTATION});

    int64_t step = rs_range_step(rs_strings_get(&part->strings, name));
    if (step >= 0 && step <= RS_RANK_MAX)
        RS_PUSH(&part->steps, (struct rs_step){(int32_t)step, start_ns, end_ns});
}

static void add_copy(struct decoder *decoder, const struct rs_rec_command_item *command,
                     uint32_t event)
{
    const struct rs_view *view = &decoder->conversion->view;
    struct rs_rank *part = decoder->part;

    RS_PUSH(&part->copies,
            (struct rs_copy){
                event, rs_stored_device(rs_view_device(view, command->from_device)),
                rs_stored_device(rs_view_device(view, command->to_device)),
                command->direction == RS_REC_MIGRATED ? RS_TRAFFIC_UNIFIED : RS_TRAFFIC_EXPLICIT,
                rs_copy_paging(rs_strings_get(&part->strings, part->events.name[event]))});
}

static bool add_command(struct decoder *decoder, const struct rs_rec_command_item *command)
{
    struct rs_rank *part = decoder->part;
    enum rs_kind kind = rs_conversion_named_kind(decoder->conversion, command->measure,
                                                 command->backend, command->name);
    const struct rs_view *view = &decoder->conversion->view;
    int64_t start_ns = rs_conversion_host_time(decoder->conversion, command->start_ns);

    if (!rs_view_has_device(view, command->device))
        return true;
    if (kind > RS_KIND_DEVICE_MARK || command->failed)
        return true;
    if (!rs_time_is_possible(start_ns, command->duration_ns) ||
        rs_stored_number(command->device) == RS_NONE)
        return false;
    if (!is_traced(decoder,
                   command->launch_ticks
                       ? rs_recording_time_ns(decoder->conversion->recording, command->launch_ticks)
                       : start_ns))
        return true;

    uint32_t track = track_of(decoder, rs_view_device(view, command->device), command->queue);
    uint32_t name = rs_conversion_name(decoder->conversion, command->name);
    uint32_t event =
        track == RS_NO_EVENT
            ? RS_NO_EVENT
            : rs_events_add(&part->events,
                            (struct rs_event){start_ns, command->duration_ns, name, track, kind});
    if (event == RS_NO_EVENT)
        return true;
    if (part->events.launch && command->launch_ticks)
        rs_correlations_add(&decoder->launches.work, (int64_t)command->launch_ticks, start_ns,
                            event);
    if (part->events.bytes && command->direction)
        part->events.bytes[event] = rs_stored_amount(command->bytes);
    if (kind == RS_KIND_COPY && rs_rank_needs(part, RS_FACET_COPIES))
        add_copy(decoder, command, event);
    if (kind == RS_KIND_COMM_KERNEL)
        RS_PUSH(&decoder->operations.kernels,
                (struct rs_key){(int64_t)command->launch_ticks, start_ns, event});
    return true;
}

static bool add_repeat(struct decoder *decoder, const uint64_t *words, size_t at,
                       uint16_t words_back, uint32_t step)
{
    if (words_back > at || rs_item_words(words[at - words_back]) > words_back)
        return false;

    const uint64_t *original = &words[at - words_back];
    struct rs_rec_message_item message = rs_item_load(original, rs_item_words(*original)).message;
    if (message.request)
        message.request += step;
    else
        message.tag = (int32_t)((uint32_t)message.tag + step);
    return message.type == RS_REC_ITEM_MESSAGE && add_message(decoder, &message);
}

/* False if the item makes no sense. */
static bool add_item(struct decoder *decoder, const uint64_t *words, size_t at)
{
    uint64_t word = words[at];
    union rs_item item;

    switch (word & 0xff) {
    case RS_REC_ITEM_SHORT_CALL:
    case RS_REC_ITEM_CALL:
    case RS_REC_ITEM_FAILED_CALL: {
        struct rs_item_call call =
            rs_item_call(&words[at], rs_item_words(word), decoder->end_ticks);

        if ((word & 0xff) == RS_REC_ITEM_SHORT_CALL && !decoder->end_ticks)
            return false;
        add_call(decoder, call.function, call.start_ticks, call.ticks);
        return true;
    }
    case RS_REC_ITEM_TALLY:
        item = rs_item_load(&words[at], rs_item_words(word));
        set_counts(decoder, &item.tally);
        return true;
    case RS_REC_ITEM_MESSAGE:
        item = rs_item_load(&words[at], rs_item_words(word));
        return add_message(decoder, &item.message);
    case RS_REC_ITEM_REPEAT:
        item = rs_item_load(&words[at], 1);
        return add_repeat(decoder, words, at, item.repeat.words_back, item.repeat.step);
    case RS_REC_ITEM_REPEAT_PAIR:
        item = rs_item_load(&words[at], 1);
        return add_repeat(decoder, words, at, item.pair.first_words_back, item.pair.step) &&
               add_repeat(decoder, words, at, item.pair.second_words_back, item.pair.step);
    case RS_REC_ITEM_COMMAND:
        item = rs_item_load(&words[at], rs_item_words(word));
        return add_command(decoder, &item.command);
    case RS_REC_ITEM_RANGE:
        item = rs_item_load(&words[at], rs_item_words(word));
        add_range(decoder, &item.range);
        return true;
    case RS_REC_ITEM_OPERATION:
        item = rs_item_load(&words[at], rs_item_words(word));
        RS_PUSH(&decoder->operations.posted, (struct rs_posted_operation){item.operation});
        return true;
    case RS_REC_ITEM_LAUNCH:
        item = rs_item_load(&words[at], rs_item_words(word));
        rs_operations_launch(&decoder->operations, &item.launch);
        return true;
    case RS_REC_ITEM_OPERATION_TIME:
        item = rs_item_load(&words[at], rs_item_words(word));
        RS_PUSH(&decoder->operations.times, item.operation_time);
        return true;
    default:
        return true;
    }
}

/* False if its process has given it other items. */
static bool hold_still(struct decoder *decoder, struct rs_recording_trace *trace)
{
    if (!trace->reused || decoder->conversion->recording->header.flags & RS_REC_FLAG_EXITED)
        return true;
    if (!RS_RESERVE(&decoder->copy, trace->count))
        return false;
    trace->words = memcpy(decoder->copy.items, trace->words, trace->count * sizeof *trace->words);
    atomic_thread_fence(memory_order_acquire);
    return __atomic_load_n(&trace->reused->sequence, __ATOMIC_RELAXED) == trace->sequence;
}

/* A device's work is stored long after it ran, and version 1 must be counted from its start. */
static bool may_skip(const struct decoder *decoder, size_t index)
{
    const struct rs_conversion *conversion = decoder->conversion;
    const struct rs_recording *recording = conversion->recording;
    const rs_intervals *traced = &conversion->traced;

    if (traced->count == 0)
        return true;
    if (conversion->has_device_work || !conversion->is_partial)
        return false;

    const int64_t *starts_ns = conversion->trace_starts_ns;
    int64_t next_ns = rs_trace_follows(recording, index + 1) ? starts_ns[index + 1] : RS_UNKNOWN;
    return starts_ns[index] >= traced->items[traced->count - 1].end_ns ||
           (next_ns != RS_UNKNOWN && next_ns < traced->items[0].start_ns &&
            (recording->courses.count > 0 || recording->links.count == 0));
}

static void decode_record(struct decoder *decoder, const struct rs_recording_trace *trace)
{
    decoder->track = track_of(decoder, RS_NONE, trace->tid);
    decoder->end_ticks = 0;
    decoder->thread_units = rs_owners_of_thread(&decoder->owners, trace->tid);
    for (size_t at = 0, words; decoder->track != RS_NO_EVENT && at < trace->count; at += words) {
        words = rs_item_words(trace->words[at]);
        if (words == 0 || words > trace->count - at) {
            decoder->conversion->damaged_items++;
            return;
        }
        decoder->conversion->damaged_items += !add_item(decoder, trace->words, at);
    }
}

void rs_convert_trace(struct rs_conversion *conversion)
{
    const struct rs_recording *recording = conversion->recording;
    struct decoder decoder = {conversion, conversion->part};
    bool follows = false;

    decoder.may_count = conversion->is_partial && has_one_sender(recording);
    decoder.part->is_excerpt = conversion->is_partial;
    list_functions(&decoder);
    decoder.part->failed |= !rs_owners_find(&decoder.owners, &conversion->view, recording);
    /* Thread by thread, since a call's messages may follow it in that thread's next record. */
    for (size_t i = 0; i < recording->traces.count; i++) {
        struct rs_recording_trace trace = recording->traces.items[i];

        if (!follows || !rs_trace_follows(recording, i)) {
            decoder.call = RS_NO_EVENT;
            decoder.skips_call = trace.serial > 0;
            decoder.counts_are_known = decoder.may_count && trace.serial == 0;
            decoder.operations.launched = decoder.operations.posted.count;
        }
        follows = !may_skip(&decoder, i) && hold_still(&decoder, &trace);
        if (follows) {
            decode_record(&decoder, &trace);
            rs_recording_release(recording);
        }
    }
    pair_requests(&decoder);
    rs_operations_finish(&decoder.operations, conversion, &decoder.launches);
    if (decoder.part->events.launch)
        rs_correlations_link(&decoder.launches, decoder.part);
    decoder.part->failed |= decoder.copy.failed || decoder.message_counts.failed ||
                            decoder.functions.failed || decoder.postings.failed ||
                            decoder.completions.failed;
    rs_numbering_free(&decoder.peers, &conversion->arena);
    RS_VEC_FREE(&decoder.message_counts);
    RS_VEC_FREE(&decoder.copy);
    RS_VEC_FREE(&decoder.functions);
    RS_VEC_FREE(&decoder.postings);
    RS_VEC_FREE(&decoder.completions);
    rs_owners_free(&decoder.owners);
    rs_index_free(&decoder.track_index);
    rs_correlations_free(&decoder.launches);
}
