/* read/recording/waits.c: where a recorded process is, what it waits for, and whether it lives. */
#include "base/sort.h"
#include "read/names.h"
#include "read/recording/recording.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

/* MPI_Init waits for every rank, before there is a communicator to say so. */
static const char start_up_group[] = "start-up";

static struct rs_bytes name_of(const struct rs_recording *recording, uint32_t id)
{
    const char *text = rs_recording_name(recording, id);

    return rs_bytes_of(text ? text : "");
}

static bool tests_requests(struct rs_bytes name)
{
    return rs_bytes_starts(name, "MPI_Test") || rs_bytes_is(name, "MPI_Request_get_status");
}

/* Nor does a file have one. All who make such calls on any file are taken for a group. */
static const char files_group[] = "file access";

static bool is_collective_on_file(struct rs_bytes name)
{
    return rs_bytes_starts(name, "MPI_File_") && !rs_bytes_starts(name, "MPI_File_i") &&
           (rs_bytes_contains(name, "_all") || rs_bytes_contains(name, "_ordered") ||
            rs_bytes_ends(name, "_close") || rs_bytes_ends(name, "_sync") ||
            rs_bytes_ends(name, "_set_view") || rs_bytes_ends(name, "_set_size"));
}

/* Those that have returned; unknown if the process has opened no file. */
static int64_t count_file_collectives(const struct rs_recording *recording)
{
    int64_t count = RS_UNKNOWN;

    for (size_t i = 0; i < recording->totals.count; i++) {
        const struct rs_rec_total *row = recording->totals.items[i];
        struct rs_bytes name = name_of(recording, row->name);

        if (row->measure != RS_REC_CALL_TICKS || row->detail)
            continue;
        if (is_collective_on_file(name) || rs_bytes_is(name, "MPI_File_open"))
            count = rs_add(count, is_collective_on_file(name) ? rs_stored_amount(row->count) : 0);
    }
    return count;
}

static bool is_mpi(const struct rs_recording *recording, uint32_t backend)
{
    return rs_bytes_is(name_of(recording, backend), "mpi");
}

static int32_t peer_of(int32_t stored)
{
    return stored == RS_REC_ANY ? RS_ANY_PEER : rs_stored_number(stored);
}

/* ---- The process ---- */

static FILE *open_proc_file(int32_t pid, const char *name)
{
    char path[64];

    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return fopen(path, "re");
}

/* 1 or 0, or -1 if that cannot be seen. */
static int proc_file_holds(int32_t pid, const char *name, const char *text)
{
    FILE *file = open_proc_file(pid, name);
    char *line = NULL;
    size_t size = 0;
    bool found = false;

    if (!file)
        return errno == ENOENT || errno == ESRCH ? 0 : -1;
    while (!found && getline(&line, &size, file) > 0)
        found = strstr(line, text) != NULL;
    free(line);
    fclose(file);
    return found;
}

static bool is_stopped(int32_t pid)
{
    FILE *file = open_proc_file(pid, "stat");
    char line[128] = "";

    if (file && !fgets(line, sizeof line, file))
        *line = '\0';
    if (file)
        fclose(file);

    const char *name_end = strrchr(line, ')');
    return name_end && name_end[1] && (name_end[2] == 'T' || name_end[2] == 't');
}

static enum rs_life life_of(const struct rs_recording *recording, int64_t now_ns)
{
    const struct rs_rec_header *header = &recording->header;
    /* Four periods of copying. */
    const int64_t fresh_ns = INT64_C(20000000000);
    char host[sizeof header->host] = "";

    if (header->flags & RS_REC_FLAG_EXITED)
        return RS_LIFE_EXITED;
    if (header->flags & RS_REC_FLAG_KILLED)
        return RS_LIFE_GONE;
    gethostname(host, sizeof host - 1);
    if (recording->is_held)
        return is_stopped(header->pid) && proc_file_holds(header->pid, "maps", RS_REC_SUFFIX) > 0
                   ? RS_LIFE_STOPPED
                   : RS_LIFE_RUNNING;
    if (strcmp(host, header->host) != 0)
        return header->copied_wall_ns > now_ns - fresh_ns ? RS_LIFE_RUNNING : RS_LIFE_UNKNOWN;

    /* Numbers are used again, so the process must also have a recording mapped. */
    int records = proc_file_holds(header->pid, "maps", RS_REC_SUFFIX);
    if (records <= 0)
        return records == 0 ? RS_LIFE_GONE : RS_LIFE_UNKNOWN;
    return is_stopped(header->pid) ? RS_LIFE_STOPPED : RS_LIFE_RUNNING;
}

static int64_t since_start(const struct rs_conversion *conversion, int64_t wall_ns)
{
    int64_t start_ns = conversion->base_ns;

    return start_ns > 0 && wall_ns >= start_ns && wall_ns <= RS_TIME_MAX_NS ? wall_ns - start_ns
                                                                            : RS_UNKNOWN;
}

static void add_process(struct rs_conversion *conversion)
{
    const struct rs_recording *recording = conversion->recording;
    const struct rs_rec_header *header = &recording->header;
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);

    int64_t now_ns = now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
    struct rs_process process = {
        .life = life_of(recording, now_ns),
        .communicates = recording->groups.count > 0,
        .has_finalized = header->flags & RS_REC_FLAG_FINALIZED,
        .is_copy = header->copied_wall_ns != 0,
        .exit_code = header->flags & RS_REC_FLAG_EXITED ? header->exit_code : RS_NONE,
        .pid = header->pid,
        .last_ns = RS_UNKNOWN,
        .seen_ns = RS_UNKNOWN,
    };

    if (header->flags & RS_REC_FLAG_KILLED) {
        process.is_killed = true;
        process.owns_signal = header->flags & RS_REC_FLAG_OWN_SIGNAL;
        process.signal = header->exit_code > 0 && header->exit_code < NSIG ? header->exit_code : 0;
        process.first_ns = rs_recording_time_ns(recording, header->clock[0].ticks);
        process.seen_ns = since_start(conversion, header->killed_wall_ns);
    } else if (process.is_copy)
        process.seen_ns = since_start(conversion, header->copied_wall_ns);
    else if (process.life == RS_LIFE_RUNNING || process.life == RS_LIFE_STOPPED)
        process.seen_ns = since_start(conversion, now_ns);
    for (size_t i = 0; i < recording->threads.count; i++) {
        const struct rs_rec_thread *thread = recording->threads.items[i];
        int64_t end_ns = rs_recording_time_ns(recording, thread->end_ticks);

        if (thread->name && thread->end_ticks && end_ns > process.last_ns) {
            process.last_call = rs_conversion_name(conversion, thread->name);
            process.last_ns = end_ns;
        }
    }
    rs_count_work(recording, &process);
    RS_PUSH(&conversion->part->processes, process);
}

/* ---- Groups and messages ---- */

static void list_operation_names(struct rs_conversion *conversion)
{
    const struct rs_recording *recording = conversion->recording;

    for (size_t i = 0; i < recording->operations.count; i++) {
        const struct rs_rec_operations *sum = recording->operations.items[i];

        if (sum->op < RS_COUNT(conversion->operation_names))
            conversion->operation_names[sum->op] = sum->name;
    }
}

/* A site is named after its function. NCCL's members may ask for one operation by different ones,
 * such as ncclBcast and ncclBroadcast, and its name must not differ. */
static uint32_t operation_name(const struct rs_conversion *conversion,
                               const struct rs_rec_group *group, uint32_t op, uint32_t name)
{
    bool has_own = !is_mpi(conversion->recording, group->backend) &&
                   op < RS_COUNT(conversion->operation_names) && conversion->operation_names[op];

    return has_own ? conversion->operation_names[op] : name;
}

static void add_recent_calls(struct rs_conversion *conversion,
                             const struct rs_converted_group *group)
{
    const struct rs_rec_group *stored = group->stored;

    for (uint64_t back = 0; back < RS_REC_RECENT_COLLECTIVES && back < stored->collectives;
         back++) {
        uint64_t number = stored->collectives - back;
        const struct rs_rec_recent *recent =
            &stored->recent[(number - 1) % RS_REC_RECENT_COLLECTIVES];
        struct rs_bytes name = name_of(
            conversion->recording, operation_name(conversion, stored, recent->op, recent->name));
        char signature[128];

        /* Members may start persistent collectives in any order, and mix in large counts. */
        if (!recent->name || name.size == 0 || rs_bytes_starts(name, "MPI_Start"))
            continue;
        name.size -= rs_bytes_ends(name, "_c") ? 2 : 0;
        if (recent->root >= 0 && !stored->remote_members)
            snprintf(signature, sizeof signature, "%.*s with root %d", (int)name.size, name.data,
                     recent->root);
        else
            snprintf(signature, sizeof signature, "%.*s", (int)name.size, name.data);
        RS_PUSH(&conversion->part->recent_calls,
                (struct rs_recent_call){
                    group->name, rs_rank_intern(conversion->part, rs_bytes_of(signature)),
                    rs_stored_amount(number), rs_bytes_is(name, "MPI_Finalize")});
    }
}

static void add_positions(struct rs_conversion *conversion)
{
    struct rs_rank *part = conversion->part;

    for (size_t i = 0; i < conversion->recording->groups.count; i++) {
        const struct rs_converted_group *group = &conversion->groups[i];
        const struct rs_rec_group *stored = group->stored;

        if (!stored || group->size == 1)
            continue;
        RS_PUSH(&part->positions,
                (struct rs_position){
                    group->name, stored->name ? rs_conversion_name(conversion, stored->name) : 0,
                    rs_conversion_members(conversion, stored),
                    rs_stored_amount(stored->collectives),
                    rs_bytes_is(name_of(conversion->recording, stored->name), "MPI_COMM_WORLD")});
        if (!stored->freed)
            add_recent_calls(conversion, group);
    }
}

static void add_message_counts(struct rs_conversion *conversion)
{
    const struct rs_recording *recording = conversion->recording;

    for (size_t i = 0; i < recording->links.count; i++) {
        const struct rs_rec_link *link = recording->links.items[i];
        int64_t count = rs_stored_amount(link->count);
        bool sends = link->op == RS_REC_OP_SEND;

        if ((sends || link->op == RS_REC_OP_RECV) && rs_stored_number(link->peer) != RS_NONE &&
            is_mpi(recording, link->backend))
            RS_PUSH(&conversion->part->message_counts,
                    (struct rs_message_count){link->peer, sends ? count : 0, sends ? 0 : count});
    }
}

/* NCCL matches a communicator's messages in order and does not say when one has ended. So the
 * latest to or from each peer may be open, and the counts of both sides decide. */
static void add_ordered_messages(struct rs_conversion *conversion)
{
    const struct rs_recording *recording = conversion->recording;

    for (size_t i = 0; i < recording->operations.count; i++) {
        const struct rs_rec_operations *sum = recording->operations.items[i];
        const struct rs_view_seat *seat = rs_view_seat(&conversion->view, sum->group);
        const struct rs_converted_group *group = rs_conversion_group(conversion, sum->group);
        int32_t peer = seat ? rs_joint_rank(seat->group, sum->peer) : RS_NONE;
        int64_t count = rs_stored_amount(sum->count);
        bool are_signals = sum->op == RS_REC_OP_PUT || sum->op == RS_REC_OP_AWAIT;
        bool sends = sum->op == RS_REC_OP_SEND || sum->op == RS_REC_OP_PUT;

        if (!group || peer == RS_NONE || !rs_rec_has_peer(sum->op))
            continue;
        RS_PUSH(&conversion->part->message_counts,
                (struct rs_message_count){peer, sends ? count : 0, sends ? 0 : count, group->name,
                                          are_signals});
        if (group->stored->freed || sum->op == RS_REC_OP_PUT)
            continue;
        RS_PUSH(&conversion->part->open_calls,
                (struct rs_open_call){
                    rs_conversion_name(conversion, sum->name), group->name, peer,
                    rs_recording_time_ns(recording, sum->latest_ticks
                                                        ? sum->latest_ticks
                                                        : recording->header.clock[0].ticks),
                    RS_UNKNOWN, RS_UNKNOWN, rs_stored_op(sum->op), RS_WAIT_MAYBE_OVER,
                    .origin = rs_conversion_site(conversion, sum->latest_site)});
    }
}

/* ---- Open calls ---- */

static int64_t open_collective_number(const struct rs_rec_group *group,
                                      const struct rs_rec_thread *thread)
{
    const struct rs_rec_recent *latest =
        &group->recent[(group->collectives - 1) % RS_REC_RECENT_COLLECTIVES];

    return group->collectives > 0 && latest->start_ticks == thread->start_ticks
               ? rs_stored_amount(group->collectives)
               : RS_UNKNOWN;
}

static enum rs_op message_op(struct rs_bytes name)
{
    if (rs_bytes_contains(name, "Sendrecv"))
        return RS_OP_SEND_RECV;
    return rs_bytes_ends(name, "robe") ? RS_OP_RECV : rs_op_from_name(name);
}

static void add_thread_call(struct rs_conversion *conversion, const struct rs_rec_thread *thread,
                            enum rs_waiting waiting)
{
    const struct rs_converted_group *group = rs_conversion_group(conversion, thread->group);
    struct rs_bytes name = name_of(conversion->recording, thread->name);
    struct rs_open_call call = {
        .name = rs_conversion_name(conversion, thread->name),
        .group = group ? group->name : 0,
        .peer = RS_NONE,
        .start_ns = rs_recording_time_ns(conversion->recording, thread->start_ticks),
        .sequence = group ? open_collective_number(group->stored, thread) : RS_UNKNOWN,
        .tag = RS_UNKNOWN,
        .waiting = waiting,
        .origin = rs_conversion_site(conversion, thread->name),
    };

    if (rs_bytes_is(name, "MPI_Init") || rs_bytes_is(name, "MPI_Init_thread")) {
        call.group = rs_rank_intern(conversion->part, rs_bytes_of(start_up_group));
        call.sequence = 1;
    } else if (is_collective_on_file(name)) {
        call.group = rs_rank_intern(conversion->part, rs_bytes_of(files_group));
        call.sequence = rs_add(count_file_collectives(conversion->recording), 1);
    } else if (group && rs_bytes_starts(name, "ncclCommInit")) {
        /* Those who have joined are before their first collective, and the others not even that. */
        call.sequence = rs_conversion_members(conversion, group->stored) ? 0 : RS_UNKNOWN;
    } else if (call.sequence == RS_UNKNOWN && group) {
        call.peer = peer_of(thread->peer);
        call.tag = thread->tag >= 0 ? thread->tag : RS_UNKNOWN;
        call.op = message_op(name);
    }
    RS_PUSH(&conversion->part->open_calls, call);
}

/* `thread` is the one that waits for it or polls, or NULL. */
static void add_request(struct rs_conversion *conversion, const struct rs_rec_request *request,
                        const struct rs_rec_thread *thread, enum rs_waiting waiting)
{
    const struct rs_converted_group *group = rs_conversion_group(conversion, request->group);
    bool is_collective = request->op >= RS_REC_OP_BARRIER;
    bool is_on_device = group && !is_mpi(conversion->recording, group->stored->backend);
    uint64_t since = waiting == RS_WAIT_BLOCKED ? thread->start_ticks : request->start_ticks;
    uint32_t name = group ? operation_name(conversion, group->stored, request->op, request->name)
                          : request->name;

    RS_PUSH(
        &conversion->part->open_calls,
        (struct rs_open_call){
            .name = rs_conversion_name(conversion, name),
            .group = group ? group->name : 0,
            .peer = is_collective ? RS_NONE : peer_of(request->peer),
            .start_ns = rs_recording_time_ns(conversion->recording, since),
            .sequence = is_collective && request->tag > 0 ? request->tag : RS_UNKNOWN,
            .tag = !is_collective && !is_on_device && request->tag >= 0 ? request->tag : RS_UNKNOWN,
            .op = rs_stored_op(request->op),
            .waiting = is_on_device ? RS_WAIT_QUEUED : waiting,
            .inside = thread && !is_on_device ? rs_conversion_name(conversion, thread->name) : 0,
            .origin = rs_conversion_site(conversion, request->name),
            .is_counted = !is_on_device,
        });
}

static void add_open_calls(struct rs_conversion *conversion)
{
    const struct rs_recording *recording = conversion->recording;
    const struct rs_rec_thread *const *threads = recording->threads.items, *poller = NULL;
    bool *awaits_requests = RS_NEW(&conversion->arena, bool, recording->threads.count + 1);
    rs_keys open = {0};

    for (uint32_t i = 0; i < recording->threads.count; i++) {
        if (tests_requests(name_of(recording, threads[i]->name)))
            poller = threads[i];
        else if (threads[i]->name && !threads[i]->end_ticks)
            RS_PUSH(&open, (struct rs_key){(int64_t)threads[i]->start_ticks, 0, i});
    }
    rs_keys_sort(&open);
    for (size_t i = 0; awaits_requests && i < recording->requests.count; i++) {
        const struct rs_rec_request *request = recording->requests.items[i];
        const struct rs_key *waiter = rs_keys_last_up_to(&open, (int64_t)request->waited_ticks, 0);

        if (waiter) {
            awaits_requests[waiter->item] = true;
            add_request(conversion, request, threads[waiter->item], RS_WAIT_BLOCKED);
        } else {
            add_request(conversion, request, poller, poller ? RS_WAIT_POLLED : RS_WAIT_POSTED);
        }
    }
    for (size_t i = 0; awaits_requests && i < recording->threads.count; i++) {
        struct rs_bytes name = name_of(recording, threads[i]->name);

        if (rs_bytes_is(name, "MPI_Iprobe") || rs_bytes_is(name, "MPI_Improbe"))
            add_thread_call(conversion, threads[i], RS_WAIT_POLLED);
        else if (threads[i]->name && !threads[i]->end_ticks && !awaits_requests[i] &&
                 !tests_requests(name))
            add_thread_call(conversion, threads[i], RS_WAIT_BLOCKED);
    }
    conversion->part->failed |= open.failed;
    RS_VEC_FREE(&open);
}

/* Without NCCL's channel events, a collective is seen to be queued but never to end. */
static void add_latest_queued(struct rs_conversion *conversion)
{
    const struct rs_recording *recording = conversion->recording;

    for (size_t i = 0; i < conversion->part->open_calls.count; i++)
        if (conversion->part->open_calls.items[i].waiting == RS_WAIT_QUEUED)
            return;
    for (size_t i = 0; i < recording->groups.count; i++) {
        const struct rs_rec_group *group = conversion->groups[i].stored;

        if (!group || group->freed || !group->collectives || is_mpi(recording, group->backend))
            continue;

        const struct rs_rec_recent *latest =
            &group->recent[(group->collectives - 1) % RS_REC_RECENT_COLLECTIVES];
        RS_PUSH(&conversion->part->open_calls,
                (struct rs_open_call){
                    rs_conversion_name(conversion,
                                       operation_name(conversion, group, latest->op, latest->name)),
                    conversion->groups[i].name, RS_NONE,
                    rs_recording_time_ns(recording, latest->start_ticks),
                    rs_stored_amount(group->collectives), RS_UNKNOWN, .waiting = RS_WAIT_MAYBE_OVER,
                    .origin = rs_conversion_site(conversion, latest->name)});
    }
}

void rs_convert_open_calls(struct rs_conversion *conversion)
{
    struct rs_rank *part = conversion->part;
    uint32_t flags = conversion->recording->header.flags;
    bool has_begun = conversion->recording->groups.count > 0;

    list_operation_names(conversion);
    add_process(conversion);
    add_positions(conversion);
    add_ordered_messages(conversion);
    if (!(flags & RS_REC_FLAG_EXITED && flags & RS_REC_FLAG_FINALIZED)) {
        add_message_counts(conversion);
        add_open_calls(conversion);
        add_latest_queued(conversion);
    }

    uint32_t start_up = rs_rank_intern(part, rs_bytes_of(start_up_group));
    struct rs_position files = {rs_rank_intern(part, rs_bytes_of(files_group)),
                                .begun = count_file_collectives(conversion->recording)};
    for (size_t i = 0; i < part->open_calls.count; i++) {
        has_begun |= part->open_calls.items[i].group == start_up;
        files.begun = part->open_calls.items[i].group == files.group
                          ? part->open_calls.items[i].sequence
                          : files.begun;
    }
    RS_PUSH(&part->positions, (struct rs_position){start_up, .begun = has_begun, .is_world = true});
    if (files.begun >= 0)
        RS_PUSH(&part->positions, files);
}
