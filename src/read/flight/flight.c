/* read/flight/flight.c: the reader for the dumps of PyTorch's Flight Recorder. */
#include "base/units.h"
#include "base/window.h"
#include "read/flight/dump.h"

/* A dump states its rank only at the end of its name, after a prefix that the user chose. */
static int32_t rank_in_name(const char *path)
{
    static const char *const suffixes[] = {".gz", ".zst", ".json", ".pickle", ".pkl"};
    struct rs_bytes stem = rs_bytes_of(rs_path_name(path));
    const char *after_rank = strcasestr(stem.data, "rank");

    if (after_rank)
        after_rank += strlen("rank") + (after_rank[4] == '_' || after_rank[4] == '-');
    for (size_t i = 0; i < RS_COUNT(suffixes); i++)
        if (rs_bytes_ends(stem, suffixes[i]))
            stem.size -= strlen(suffixes[i]);

    const char *end = rs_bytes_end(stem), *digits = end;
    while (digits > stem.data && rs_is_digit(digits[-1]))
        digits--;

    int64_t rank = rs_parse_int(rs_bytes_between(digits, end));
    /* A name like rank3_step100 is left to the general rule, and a pipe's number is no rank. */
    if ((after_rank && after_rank < digits && rs_is_digit(*after_rank)) ||
        rs_bytes_contains(rs_bytes_of(path), "/fd/"))
        return RS_NONE;
    return rank >= 0 && rank <= RS_RANK_MAX ? (int32_t)rank : RS_NONE;
}

static bool looks_like_dump(struct rs_bytes head)
{
    if (rs_is_pickle(head))
        return rs_bytes_contains(head, "pg_config") || rs_bytes_contains(head, "profiling_name");
    if (!rs_bytes_starts(rs_bytes_trim(head), "{"))
        return false;
    /* Kineto's traces have a pg_config too. */
    return (rs_bytes_contains(head, "\"pg_status\"") ||
            (rs_bytes_contains(head, "\"entries\"") && rs_bytes_contains(head, "seq_id\""))) &&
           !rs_bytes_contains(head, "\"traceEvents\"");
}

static struct rs_probe_result flight_probe(const struct rs_head *head)
{
    if (!looks_like_dump(head->bytes))
        return (struct rs_probe_result){
            .reason = rs_is_pickle(head->bytes)
                          ? "it is a pickle, but no Flight Recorder dump or memory snapshot"
                          : NULL};

    int32_t rank = rank_in_name(head->path);
    return (struct rs_probe_result){RS_MATCH_CERTAIN, .states_rank = rank != RS_NONE, .rank = rank};
}

/* Entries have no start that could be trusted, so they make no events. */
static void add_comms(const struct rs_flight_dump *dump)
{
    for (size_t i = 0; i < dump->entries.count; i++) {
        const struct rs_flight_entry *entry = &dump->entries.items[i];
        const struct rs_flight_group *group = &dump->groups.items[entry->group];
        struct rs_comm comm = RS_COMM_UNKNOWN;

        comm.op = entry->op;
        comm.group = group->name;
        comm.dtype = entry->dtype;
        comm.group_size = group->size;
        comm.peer = entry->peer;
        comm.called_ns = entry->created_ns;
        comm.in_bytes = entry->in_bytes;
        comm.out_bytes = entry->out_bytes;
        comm.sequence = entry->is_message ? RS_UNKNOWN : entry->sequence;
        RS_PUSH(&dump->part->comms, comm);
    }
}

/* A name's time is known only if each of its calls has one. */
static void add_totals(const struct rs_flight_dump *dump, struct rs_arena *arena)
{
    struct rs_rank *part = dump->part;
    uint32_t *rows = RS_NEW(arena, uint32_t, rs_strings_limit(&part->strings)); /* plus one */

    for (size_t i = 0; rows && i < dump->entries.count; i++) {
        const struct rs_flight_entry *entry = &dump->entries.items[i];
        uint32_t *row = &rows[entry->name];

        if (!*row) {
            if (!RS_PUSH(&part->totals,
                         (struct rs_total){RS_KIND_COMM_OP, entry->name, 0, 0, RS_UNKNOWN,
                                           RS_UNKNOWN, RS_UNKNOWN, RS_UNKNOWN}))
                return;
            *row = (uint32_t)part->totals.count;
        }

        struct rs_total *total = &part->totals.items[*row - 1];
        bool is_timed = total->total_ns != RS_UNKNOWN && entry->duration_ns != RS_UNKNOWN;
        total->calls++;
        total->total_ns = is_timed ? rs_add(total->total_ns, entry->duration_ns) : RS_UNKNOWN;
        total->min_ns = rs_min(total->min_ns, entry->duration_ns);
        total->max_ns = rs_max(total->max_ns, entry->duration_ns);
        total->bytes = rs_add(total->bytes, entry->in_bytes);
    }
}

static void fill_part(const struct rs_flight_dump *dump, const char *path, struct rs_sink *sink,
                      struct rs_arena *arena)
{
    struct rs_rank *part = dump->part;
    struct rs_capture extent = {RS_UNKNOWN, RS_UNKNOWN};

    part->facets = RS_FACET_OPEN_CALLS | RS_FACET_COMMS | RS_FACET_GROUPS | RS_FACET_TOTALS;
    part->richness = (int64_t)dump->entries.count;
    for (size_t i = 0; i < dump->entries.count; i++) {
        extent.start_ns = rs_min(extent.start_ns, dump->entries.items[i].created_ns);
        extent.end_ns = rs_max(extent.end_ns, dump->entries.items[i].created_ns);
    }
    if (extent.start_ns != RS_UNKNOWN)
        RS_PUSH(&part->captures, extent);
    for (size_t i = 0; sink->needs & RS_FACET_GROUPS && i < dump->groups.count; i++) {
        const struct rs_flight_group *group = &dump->groups.items[i];

        RS_PUSH(&part->groups,
                (struct rs_group){group->name, group->description, group->members, group->size});
    }
    if (sink->needs & RS_FACET_COMMS)
        add_comms(dump);
    if (sink->needs & RS_FACET_TOTALS)
        add_totals(dump, arena);
    if (sink->needs & RS_FACET_OPEN_CALLS)
        rs_flight_add_waits(dump, arena);
    if (sink->needs & RS_FACET_COMMS && dump->lacks_oldest) {
        rs_messages_add(sink->warnings, NULL,
                        "a Flight Recorder dump keeps only a rank's latest operations, so sums "
                        "cover those and not the whole job");
        rs_messages_restrict(sink->warnings, RS_FACET_COMMS);
    }
    if (dump->entries.count == 0 && dump->groups.count == 0)
        rs_messages_add(
            sink->warnings, NULL,
            "a Flight Recorder dump is empty. TORCH_FR_BUFFER_SIZE must be above 0, and "
            "from PyTorch 2.16 on NCCL's entries come only from "
            "_dump_fr_trace(backend=\"nccl2\"), not from _dump_nccl_trace()");
    if (dump->damaged > 0)
        rs_messages_add(sink->warnings, path,
                        "left out %s of its entries, for lack of a name, group or sequence number",
                        rs_human_count(dump->damaged).text);
    rs_sink_close(sink, part, 0, path);
}

/* Half a dump lacks the latest entries, which would make its rank look late. So it is refused. */
static enum rs_status decode(struct rs_window *window, struct rs_arena *arena,
                             struct rs_error *error, struct rs_datum *root)
{
    enum rs_status status = RS_OK;

    while (status == RS_OK && !window->at_end)
        status = rs_window_refill(window, error);
    if (status != RS_OK)
        return status;
    if (rs_stream_damage(window->stream))
        return rs_fail(error, RS_BAD_INPUT, "%s", rs_stream_damage(window->stream));

    struct rs_bytes bytes = rs_window_bytes(window);
    return (rs_is_pickle(bytes) ? rs_datum_from_pickle : rs_datum_from_json)(bytes, arena, error,
                                                                             root);
}

static enum rs_status flight_read(const struct rs_source *source, struct rs_sink *sink,
                                  struct rs_error *error)
{
    enum {
        WORK_PER_BYTE = 4,
        FIRST_WINDOW_MAX = 16 << 20
    };
    const struct rs_input *input = source->inputs[0];
    struct rs_flight_dump dump = {0};
    struct rs_arena arena = {0};
    struct rs_window window;
    struct rs_datum root = {0};
    enum rs_status status =
        rs_window_open(&window, &input->file,
                       (size_t)rs_min(input->file.size_bytes + 4096, FIRST_WINDOW_MAX), error);

    if (status == RS_OK)
        status = decode(&window, &arena, error, &root);
    if (status == RS_OK && !(dump.part = rs_sink_open(sink)))
        status = rs_fail_memory(error);
    if (status == RS_OK) {
        dump.part->number = input->probe.states_rank ? input->probe.rank : RS_NONE;
        dump.work_left = WORK_PER_BYTE * (int64_t)rs_window_bytes(&window).size + (1 << 16);
        status = rs_flight_dump_load(&dump, root, error);
    }
    if (status == RS_OK)
        fill_part(&dump, input->file.path, sink, &arena);
    if (status == RS_OK && arena.failed)
        status = rs_fail_memory(error);
    rs_flight_dump_free(&dump);
    rs_arena_free(&arena);
    rs_window_close(&window);
    return status;
}

const struct rs_reader rs_reader_flight = {
    .name = "flight",
    .summary = "PyTorch Flight Recorder dumps, pickled or JSON",
    .probe = flight_probe,
    .read = flight_read,
};
