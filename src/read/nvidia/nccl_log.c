/* read/nvidia/nccl_log.c: the reader for what NCCL prints with NCCL_DEBUG=INFO. */
#include "read/nvidia/nccl_lines.h"
#include "read/nvidia/nccl_waits.h"
#include "read/nvidia/text.h"

#include <inttypes.h>

#define CAPTURE "run with NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,GRAPH,COLL,TUNING"

enum {
    SEARCHED_BYTES = 16 << 20 /* how far a probe looks into a job's output */
};

struct process {
    uint32_t host;
    int64_t pid;
    bool lost_a_call;
    bool is_in_job; /* it made calls, or shares a file with some; else it is of another run */
};

struct thread {
    size_t process;
    rs_nccl_hops hops; /* of the communicator that it is making */
    size_t leader;     /* the member of rank 0 that it last called with, plus one */
    enum rs_op leader_op;
};

struct log {
    struct rs_nccl_job job;
    RS_VEC(struct process) processes;
    RS_VEC(struct thread) threads;
    struct rs_strings origins;
    RS_VEC(size_t) origin_threads; /* plus one; 0 for an origin that is malformed */
    RS_VEC(size_t) member_processes;
    rs_nccl_hops hops;
    struct rs_bytes glued_host; /* of the last message, if the next is on its line */

    /* Each gives a position plus one. */
    struct rs_tuples process_positions; /* (hash of the host, pid) */
    struct rs_tuples thread_positions;  /* (process, tid) */
    struct rs_tuples comms;             /* (process, pointer): a member */
    struct rs_tuples devices;           /* (process, CUDA's number): a member on that GPU */
    struct rs_tuples choice_positions;  /* (member, op, bytes) */
    RS_VEC(struct rs_nccl_calls) choices;

    struct rs_tuples calls; /* (member, op, root, bytes): how many */
    int64_t all_calls, unplaced_calls;
    bool lost_a_call; /* of a process that we cannot tell */
    struct rs_nccl_history history;
};

static struct rs_tuple process_key(struct rs_bytes host, int64_t pid)
{
    return RS_TUPLE((int64_t)rs_hash_bytes(host.data, host.size), pid);
}

/* Output glued to a host's name makes it longer, so of two names with one pid, where one ends in
 * the other, the shorter is right. Returns a position plus one, or 0. */
static size_t process_of(struct log *log, struct rs_bytes host, int64_t pid)
{
    size_t found = 0;

    for (size_t cut = 0; cut < host.size && !found; cut++)
        found = (size_t)rs_tuples_get(
            &log->process_positions,
            process_key((struct rs_bytes){host.data + cut, host.size - cut}, pid));
    if (found)
        return found;

    uint32_t name = rs_strings_intern(&log->job.strings, host);
    for (size_t i = 0; i < log->processes.count && !found; i++)
        if (log->processes.items[i].pid == pid &&
            rs_bytes_ends(rs_strings_get(&log->job.strings, log->processes.items[i].host),
                          rs_strings_get(&log->job.strings, name).data))
            found = i + 1;
    if (!found && !RS_PUSH(&log->processes, (struct process){name, pid}))
        return 0;
    found = found ? found : log->processes.count;
    log->processes.items[found - 1].host = name;
    *rs_tuples_at(&log->process_positions, process_key(host, pid)) = (int64_t)found;
    return found;
}

static size_t find_thread(struct log *log, struct rs_bytes origin)
{
    struct rs_bytes host;
    int64_t pid, tid;
    size_t process =
        rs_nccl_split_origin(origin, &host, &pid, &tid) ? process_of(log, host, pid) : 0;

    if (!process)
        return 0;

    int64_t *position = rs_tuples_at(&log->thread_positions, RS_TUPLE((int64_t)process, tid));
    if (*position == 0 && RS_PUSH(&log->threads, (struct thread){process - 1}))
        *position = (int64_t)log->threads.count;
    return (size_t)*position;
}

static struct thread *thread_of(struct log *log, struct rs_bytes origin)
{
    uint32_t id = rs_strings_intern(&log->origins, origin);

    if (id > log->origin_threads.count)
        RS_PUSH(&log->origin_threads, find_thread(log, origin));

    size_t position = id && id <= log->origin_threads.count ? log->origin_threads.items[id - 1] : 0;
    return position ? &log->threads.items[position - 1] : NULL;
}

/* Returns its position plus one, or 0. An address may be used again by a later communicator. */
static size_t add_member(struct log *log, const struct thread *thread, int64_t comm,
                         struct rs_nccl_member member)
{
    if (!RS_RESERVE(&log->member_processes, 1) || !RS_PUSH(&log->job.members, member))
        return 0;
    RS_PUSH(&log->member_processes, thread->process);
    *rs_tuples_at(&log->comms, RS_TUPLE((int64_t)thread->process, comm)) =
        (int64_t)log->job.members.count;
    return log->job.members.count;
}

static int32_t small(int64_t number)
{
    return number >= 0 && number <= RS_NCCL_RANKS_MAX ? (int32_t)number : RS_NONE;
}

static bool take_init(struct log *log, struct thread *thread, struct rs_bytes message)
{
    int64_t process = (int64_t)thread->process;
    int32_t ordinal = small(rs_nccl_number_after(message, " cudaDev "));
    int32_t physical = small(rs_nccl_number_after(message, " nvmlDev "));
    int64_t bus = rs_nccl_hex_after(message, " busId ");
    struct rs_nccl_member member = {
        .device = physical != RS_NONE ? physical : ordinal,
        .rank = small(rs_nccl_number_after(message, " rank ")),
        .size = small(rs_nccl_number_after(message, " nranks ")),
        .id = rs_nccl_hex_after(message, " commId "),
        .parent = (size_t)rs_tuples_get(&log->comms,
                                        RS_TUPLE(process, rs_nccl_hex_after(message, " parent "))),
        .colour = rs_nccl_number_after(message, " color "),
        .split = rs_nccl_number_after(message, " splitCount "),
    };

    if (member.rank == RS_NONE || member.rank >= member.size)
        return false;
    member.gpu = bus > 0 ? bus : -2 - (member.device != RS_NONE ? member.device : member.rank);

    size_t position = add_member(log, thread, rs_nccl_hex_after(message, "comm "), member);
    *rs_tuples_at(&log->devices, RS_TUPLE(process, ordinal)) = (int64_t)position;
    for (size_t i = 0; position && i < thread->hops.count; i++) {
        thread->hops.items[i].member = position;
        RS_PUSH(&log->hops, thread->hops.items[i]);
    }
    thread->hops.count = 0;
    return true;
}

/* For a communicator whose making is not in the log. The thread's current device is all we have. */
static size_t add_unplaced_member(struct log *log, const struct thread *thread,
                                  struct rs_bytes device, const struct rs_nccl_call *call)
{
    int32_t ordinal = small(rs_parse_int(device));
    int64_t sibling = rs_tuples_get(&log->devices, RS_TUPLE((int64_t)thread->process, ordinal));
    struct rs_nccl_member member = {
        .device = ordinal, .rank = RS_NONE, .size = small(call->size), .lacks_calls = true};

    if (member.size < 1)
        return 0;
    member.gpu = (int64_t)thread->process << 32 | (uint32_t)ordinal | (int64_t)1 << 62;
    if (sibling) {
        member.gpu = log->job.members.items[sibling - 1].gpu;
        member.device = log->job.members.items[sibling - 1].device;
    }
    return add_member(log, thread, call->comm, member);
}

static bool take_call(struct log *log, struct thread *thread, const struct rs_nccl_line *line,
                      enum rs_op op, struct rs_bytes arguments)
{
    struct rs_nccl_call call;

    if (!rs_nccl_parse_call(arguments, &call))
        return false;

    size_t member =
        (size_t)rs_tuples_get(&log->comms, RS_TUPLE((int64_t)thread->process, call.comm));
    member = member ? member : add_unplaced_member(log, thread, line->device, &call);
    if (!member)
        return false;
    if (log->job.members.items[member - 1].rank == 0 && op != RS_OP_SEND && op != RS_OP_RECV) {
        thread->leader = member;
        thread->leader_op = op;
    }
    log->processes.items[thread->process].is_in_job = true;
    log->all_calls++;
    log->unplaced_calls += log->job.members.items[member - 1].rank == RS_NONE;
    ++*rs_tuples_at(&log->calls, RS_TUPLE((int64_t)member - 1, op, call.root, call.bytes));
    if (log->job.sink->needs & RS_FACET_OPEN_CALLS)
        rs_nccl_history_add(&log->history, member - 1, op, call.root, call.bytes);
    return true;
}

/* The line names no communicator, and only rank 0 prints it. NCCL chooses alike for like calls. */
static void take_choice(struct log *log, const struct thread *thread, enum rs_op op,
                        struct rs_bytes message)
{
    int64_t bytes = rs_take_int(&message);

    if (!thread->leader || !rs_bytes_starts(message, " Bytes -> Algo "))
        return;
    op = op != RS_OP_UNKNOWN ? op : thread->leader_op;

    int64_t *position =
        rs_tuples_at(&log->choice_positions, RS_TUPLE((int64_t)thread->leader - 1, op, bytes));
    if (*position == 0 && RS_PUSH(&log->choices, (struct rs_nccl_calls){0})) {
        *position = (int64_t)log->choices.count;
        rs_nccl_parse_choice(message, &log->choices.items[*position - 1]);
    }
}

static void take_end(struct log *log, const struct thread *thread, struct rs_bytes message)
{
    int64_t member = rs_tuples_get(
        &log->comms, RS_TUPLE((int64_t)thread->process, rs_nccl_hex_after(message, "comm ")));

    if (member)
        log->job.members.items[member - 1].has_ended = true;
}

/* Where messages share a line, the second one's host is glued to the first one's last word. Their
 * processes are nearly always on one host, which then tells where to cut. */
static struct rs_bytes without_next_host(struct rs_bytes host, const struct rs_nccl_line *line)
{
    struct rs_bytes message = line->message;

    if (line->has_glued_end && rs_bytes_ends(message, host.data))
        message.size -= host.size;
    return rs_bytes_trim(message);
}

static struct rs_bytes without_last_word(struct rs_bytes host, struct rs_bytes origin)
{
    const char *colon = memchr(origin.data, ':', origin.size);

    return colon && host.size > 0 && rs_bytes_ends(rs_bytes_between(origin.data, colon), host.data)
               ? rs_bytes_between(colon - host.size, rs_bytes_end(origin))
               : origin;
}

static struct rs_bytes host_of(const struct log *log, const struct thread *thread)
{
    return rs_strings_get(&log->job.strings, log->processes.items[thread->process].host);
}

/* NULL, or what is wrong with the line. */
static const char *take_line(struct log *log, const struct rs_nccl_line *line)
{
    struct thread *thread =
        thread_of(log, log->glued_host.size > 0 ? without_last_word(log->glued_host, line->origin)
                                                : line->origin);
    struct rs_bytes rest = line->message, word = rest;

    log->glued_host = thread && line->has_glued_end ? host_of(log, thread) : rs_bytes_of("");
    rs_bytes_split(&rest, ' ', &word);

    enum rs_op op = rs_bytes_ends(word, ":")
                        ? rs_nccl_op((struct rs_bytes){word.data, word.size - 1})
                        : RS_OP_UNKNOWN;
    if (op != RS_OP_UNKNOWN && rs_nccl_skip(&rest, "opCount ")) {
        if (thread && take_call(log, thread, line, op, rest))
            return NULL;
        *(thread ? &log->processes.items[thread->process].lost_a_call : &log->lost_a_call) = true;
        return "a call lacks its host, count, datatype, comm or nranks";
    }
    if (!thread || word.size == 0)
        return NULL;
    if (op != RS_OP_UNKNOWN || rs_is_digit(word.data[0])) {
        take_choice(log, thread, op, op != RS_OP_UNKNOWN ? rest : line->message);
    } else if (rs_bytes_is(word, "comm") || rs_bytes_starts(word, "ncclComm")) {
        log->job.hosts = rs_max(log->job.hosts, rs_nccl_number_after(line->message, " nNodes "));
        if (rs_bytes_contains(rest, "- Init START"))
            thread->hops.count = 0;
        if (rs_bytes_contains(rest, "- Init COMPLETE") && !take_init(log, thread, line->message))
            return "a communicator lacks its rank or nranks";
        if (rs_bytes_contains(rest, "- Destroy COMPLETE"))
            take_end(log, thread, line->message);
    } else {
        rs_nccl_parse_hops(without_next_host(host_of(log, thread), line), &thread->hops);
    }
    return NULL;
}

static enum rs_status read_file(void *context, const struct rs_file *file, struct rs_error *error)
{
    struct log *log = context;
    size_t earlier_members = log->member_processes.count;
    int64_t earlier_calls = log->all_calls;
    struct rs_faults faults = {0};
    struct rs_lines lines;

    rs_nccl_lines_open(&lines, file, error);
    while (rs_lines_next(&lines)) {
        struct rs_nccl_line line;
        const char *fault = rs_nccl_split_line(&lines, &line) ? take_line(log, &line) : NULL;

        if (fault)
            rs_faults_add(&faults, lines.number, lines.is_unended, fault);
    }
    for (size_t i = earlier_members; i < log->member_processes.count; i++)
        log->processes.items[log->member_processes.items[i]].is_in_job |=
            log->all_calls > earlier_calls;
    if (lines.status == RS_OK)
        rs_faults_report(&faults, 1, lines.window.stream, file->path, log->job.sink, error);
    rs_lines_close(&lines);
    return lines.status;
}

static struct rs_nccl_calls choice_for(const struct log *log, struct rs_tuple call)
{
    const struct rs_nccl_member *member = &log->job.members.items[call.a];
    int64_t leader = rs_tuples_get(&log->job.places, RS_TUPLE((int64_t)member->communicator, 0));
    bool is_in_pieces = call.b == RS_OP_ALL_GATHER || call.b == RS_OP_REDUCE_SCATTER;
    int64_t bytes = rs_multiply(call.d, is_in_pieces ? member->size : 1);
    int64_t position = rs_tuples_get(&log->choice_positions, RS_TUPLE(leader - 1, call.b, bytes));

    return position ? log->choices.items[position - 1] : (struct rs_nccl_calls){0};
}

static enum rs_status finish(struct log *log, struct rs_error *error)
{
    struct rs_nccl_job *job = &log->job;

    if (log->calls.entries.count == 0)
        return rs_fail(error, RS_NOT_A_TRACE, "it is an NCCL log, but lists no calls; " CAPTURE);
    for (size_t i = 0; i < job->members.count; i++) {
        const struct process *process = &log->processes.items[log->member_processes.items[i]];

        job->members.items[i].host = process->host;
        job->members.items[i].pid = process->pid;
        job->members.items[i].lacks_calls |= process->lost_a_call || log->lost_a_call;
        job->members.items[i].is_left_out = !process->is_in_job;
    }
    if (rs_nccl_job_settle(job, error) != RS_OK)
        return RS_NO_MEMORY;
    for (size_t i = 0; i < log->calls.entries.count; i++) {
        struct rs_tuple call = log->calls.entries.items[i].key;
        struct rs_nccl_calls calls = choice_for(log, call);

        calls.member = (size_t)call.a;
        calls.op = (enum rs_op)call.b;
        calls.peer = small(call.c);
        calls.count = log->calls.entries.items[i].value;
        calls.bytes = rs_multiply(call.d, calls.count);
        calls.total_ns = calls.min_ns = calls.max_ns = RS_UNKNOWN;
        rs_nccl_add_calls(job, &calls, RS_KIND_COMM_API);
    }
    rs_nccl_add_routes(job, &log->hops);
    rs_nccl_history_add_waits(&log->history, job);
    if (log->unplaced_calls > 0)
        rs_messages_add(job->sink->warnings, job->path,
                        "for %" PRId64 " call%s no Init COMPLETE line gives the rank, so it is "
                        "guessed from the current GPU; " CAPTURE,
                        log->unplaced_calls, rs_plural(log->unplaced_calls));
    return RS_OK;
}

/* False if memory ran out at any point. */
static bool free_log(struct log *log)
{
    struct rs_tuples *maps[] = {&log->process_positions, &log->thread_positions, &log->comms,
                                &log->devices,           &log->choice_positions, &log->calls};
    struct rs_vec *vectors[] = {&log->processes.raw,      &log->threads.raw,
                                &log->origin_threads.raw, &log->member_processes.raw,
                                &log->hops.raw,           &log->choices.raw};
    bool is_whole = rs_nccl_history_free(&log->history) && !log->origins.failed;

    for (size_t i = 0; i < log->threads.count; i++) {
        is_whole &= !log->threads.items[i].hops.failed;
        RS_VEC_FREE(&log->threads.items[i].hops);
    }
    for (size_t i = 0; i < RS_COUNT(maps); i++)
        is_whole &= rs_tuples_free(maps[i]);
    for (size_t i = 0; i < RS_COUNT(vectors); i++) {
        is_whole &= !vectors[i]->failed;
        rs_vec_free(vectors[i]);
    }
    rs_strings_free(&log->origins);
    return is_whole;
}

static enum rs_status log_read(const struct rs_source *source, struct rs_sink *sink,
                               struct rs_error *error)
{
    struct log log = {{sink, source->inputs[0]->file.path}};
    enum rs_status status = rs_read_each(source, read_file, &log, sink, error);

    if (status == RS_OK)
        status = finish(&log, error);
    log.job.failed |= !free_log(&log);
    return rs_nccl_job_close(&log.job, status, error);
}

/* A training job prints much before it makes its first communicator. */
static bool has_lines_further_on(const struct rs_head *head)
{
    static const char *const endings[] = {".log", ".out", ".err", ".txt"};
    struct rs_bytes name = rs_bytes_of(rs_path_name(head->path));
    bool is_output = false, found = false;
    struct rs_nccl_line line;
    struct rs_error error;
    struct rs_lines lines;

    for (size_t i = 0; i < RS_COUNT(endings); i++)
        is_output |= rs_bytes_contains(name, endings[i]);
    /* Colours may part the words that mark a line. */
    bool is_coloured =
        rs_bytes_contains(head->bytes, "\033[") && rs_bytes_contains(head->bytes, "NCCL");
    if (!head->file || !(is_coloured || (is_output && !head->is_whole)))
        return false;
    rs_nccl_lines_open(&lines, head->file, &error);
    while (!found && rs_lines_next(&lines) &&
           rs_window_offset(&lines.window, lines.window.next) < SEARCHED_BYTES)
        found = rs_nccl_split_line(&lines, &line);
    rs_lines_close(&lines);
    return found;
}

static struct rs_probe_result log_probe(const struct rs_head *head)
{
    if (rs_bytes_contains(head->bytes, RS_NCCL_MARKER) || has_lines_further_on(head))
        return (struct rs_probe_result){RS_MATCH_LIKELY};
    return (struct rs_probe_result){RS_MATCH_NONE};
}

const struct rs_reader rs_reader_nccl_log = {
    .name = "nccl-log",
    .summary = "NCCL's debug logs, with NCCL_DEBUG_SUBSYS=INIT,GRAPH,COLL,TUNING",
    .probe = log_probe,
    .group = rs_group_by_folder,
    .read = log_read,
};
