/* read/ascend/ascend.c: the reader for the output of Huawei's Ascend profilers. */
#include "base/database.h"
#include "read/ascend/part.h"

#include <inttypes.h>

static enum rs_status explain_database(struct rs_ascend_reading *reading, struct rs_error *error)
{
    sqlite3 *database = NULL;
    enum rs_status status = rs_database_open(&reading->input->file, error, &database);

    sqlite3_close(database);
    return status != RS_OK ? status
                           : rs_fail(error, RS_BAD_INPUT,
                                     "the database has none of the tables of Ascend's profiler");
}

static rs_ascend_read_file *const file_readers[RS_ASCEND_KINDS] = {
    [RS_ASCEND_INFO] = rs_ascend_read_info,
    [RS_ASCEND_METADATA] = rs_ascend_read_metadata,
    [RS_ASCEND_TRACE] = rs_ascend_read_trace,
    [RS_ASCEND_EXPORT] = rs_ascend_read_export,
    [RS_ASCEND_KERNELS] = rs_ascend_read_kernels,
    [RS_ASCEND_CALLS] = rs_ascend_read_calls,
    [RS_ASCEND_MATRIX] = rs_ascend_read_matrix,
    [RS_ASCEND_STEP_TIMES] = rs_ascend_read_step_times,
    [RS_ASCEND_ANALYSIS] = rs_ascend_read_analysis,
    [RS_ASCEND_STEP_POINTS] = rs_ascend_read_step_points,
    [RS_ASCEND_STAGE_TIMES] = rs_ascend_read_stage_times,
    [RS_ASCEND_MEMORY_USES] = rs_ascend_read_memory_uses,
    [RS_ASCEND_BLOCKS] = rs_ascend_read_blocks,
    [RS_ASCEND_CLUSTER_STEP_TIMES] = rs_ascend_read_step_times,
    [RS_ASCEND_CLUSTER_CALLS] = rs_ascend_read_calls,
    [RS_ASCEND_CLUSTER_MATRIX] = rs_ascend_read_matrix,
    [RS_ASCEND_CLUSTER_ANALYSIS] = rs_ascend_read_analysis,
    [RS_ASCEND_ITERATIONS] = rs_ascend_read_iterations,
    [RS_ASCEND_RANK_LIST] = rs_ascend_read_rank_list,
    [RS_ASCEND_BAD_DATABASE] = explain_database,
};

void rs_ascend_warn_left_out(const struct rs_ascend_reading *reading, int64_t count,
                             const char *noun, const char *cause)
{
    if (count > 0)
        rs_messages_add(reading->sink->warnings, reading->input->file.path,
                        "left out %" PRId64 " %s%s %s", count, noun, rs_plural((uint64_t)count),
                        cause);
}

/* Whole files go unread when nothing in them is needed, which is what makes `matrix` quick. */
static unsigned wanted_facts(const struct rs_ascend_reading *reading, enum rs_ascend_kind kind)
{
    const unsigned timed = RS_ASCEND_HAS_HOST | RS_ASCEND_HAS_KERNELS | RS_ASCEND_HAS_CALLS;
    unsigned needs = reading->sink->needs, wanted = RS_ASCEND_HAS_TIMES;
    bool has_tasks = kind == RS_ASCEND_TRACE || kind == RS_ASCEND_EXPORT;

    /* Its ranks are known only by reading it, and must not depend on the command. */
    if (reading->folder->has_many_ranks)
        return ~0u;
    /* Without a time, two captures of one rank could not be told from two copies. */
    if (needs & RS_FACET_EVENTS || reading->parts.items[0]->session.start_ns == RS_UNKNOWN)
        wanted |= timed;
    else if (has_tasks || kind == RS_ASCEND_KERNELS)
        wanted = 0;
    if (needs & RS_FACET_GROUPS)
        wanted |= RS_ASCEND_HAS_GROUPS | (has_tasks ? timed : RS_ASCEND_HAS_LINKS);
    /* An export's transfers may be all that shows a group's size. */
    if (needs & RS_FACET_LINKS || (needs & RS_FACET_GROUPS && kind == RS_ASCEND_EXPORT))
        wanted |= RS_ASCEND_HAS_LINKS;
    if (needs & (RS_FACET_MEMORY | RS_FACET_SAMPLES))
        wanted |= RS_ASCEND_HAS_MEMORY;
    if (needs & RS_NEED_SHAPES)
        wanted |= RS_ASCEND_HAS_SHAPES;
    if (needs & RS_FACET_ALLOCATIONS)
        wanted |= RS_ASCEND_HAS_BLOCKS;
    /* A trace's transfers know only three digits of their group. */
    if (needs & RS_FACET_LINKS && reading->folder->supplies[RS_ASCEND_TRACE] & RS_ASCEND_HAS_LINKS)
        wanted |= RS_ASCEND_HAS_GROUPS;
    return wanted;
}

/* What a file gave before it failed is an unknown share of it, so none of that is kept. */
static enum rs_status read_file(struct rs_ascend_reading *reading, struct rs_error *error)
{
    struct rs_ascend_part *part = reading->folder->has_many_ranks ? NULL : reading->parts.items[0];
    struct rs_ascend_part before = part ? *part : (struct rs_ascend_part){0};
    size_t events = part ? part->rank->events.count : 0;
    size_t totals = part ? part->rank->step_totals.count : 0;
    enum rs_status status = file_readers[rs_ascend_kind_of(reading->input)](reading, error);

    if (status != RS_OK && part) {
        for (; events < part->rank->events.count; events++)
            part->rank->events.kind[events] = RS_KIND_DROPPED;
        part->rank->step_totals.count = totals;
        part->calls.count = before.calls.count;
        part->hops.count = before.hops.count;
        part->has_kernels = before.has_kernels;
        part->first_ns = before.first_ns;
        part->last_ns = before.last_ns;
    }
    return status;
}

/* The caller names the source's first file, which need not be the one at fault. */
static enum rs_status give_up(const struct rs_ascend_reading *reading,
                              const struct rs_input *culprit, struct rs_error *error)
{
    const struct rs_source *source = &reading->folder->source;
    size_t first = 0;

    if (!culprit)
        return rs_fail(
            error, RS_BAD_INPUT,
            "the capture has no readable trace, kernel table or summary; if it was never "
            "parsed, run torch_npu.profiler.profiler.analyse() or msprof --export=on");
    while (source->inputs[first]->passed_over)
        first++;
    if (culprit != source->inputs[first])
        rs_error_prefix(error, culprit->file.path);
    return RS_BAD_INPUT;
}

enum rs_status rs_ascend_read_folder(struct rs_ascend_reading *reading, struct rs_error *error)
{
    const struct rs_ascend_folder *folder = reading->folder;
    const struct rs_input *culprit = NULL;
    const unsigned extras = RS_ASCEND_HAS_MEMORY | RS_ASCEND_HAS_BLOCKS | RS_ASCEND_HAS_SHAPES;
    /* These do not make up for a capture that cannot be read. */
    unsigned content = folder->facts & ~extras ? ~extras : extras;
    bool has_content = false;

    if (!folder->has_many_ranks && !rs_ascend_part_for(reading, folder->rank, 0))
        return rs_fail_memory(error);
    for (enum rs_ascend_kind kind = 0; kind < RS_ASCEND_KINDS; kind++) {
        for (size_t i = 0; i < folder->source.count; i++) {
            struct rs_error fault;

            reading->input = folder->source.inputs[i];
            if (rs_ascend_kind_of(reading->input) != kind || reading->input->passed_over)
                continue;
            reading->facts = folder->supplies[kind] & wanted_facts(reading, kind);

            bool is_skipped = folder->supplies[kind] && !reading->facts;
            enum rs_status status = is_skipped ? RS_OK : read_file(reading, &fault);
            if (status == RS_NO_MEMORY)
                return rs_fail_memory(error);
            has_content |= status == RS_OK && folder->supplies[kind] & content;
            if (status != RS_OK) {
                rs_messages_add(reading->sink->warnings, reading->input->file.path, "not read: %s",
                                fault.message);
                culprit = reading->input;
                *error = fault;
            }
        }
    }
    return has_content ? RS_OK : give_up(reading, culprit, error);
}

/* A file that the other ranks have was lost, and the result would hide that. */
static void warn_of_missing_files(const struct rs_ascend_reading *reading)
{
    const struct rs_ascend_folder *folder = reading->folder;
    unsigned missing = folder->job->facts & ~folder->facts, needs = reading->sink->needs;

    if (missing & RS_ASCEND_HAS_KERNELS && needs & RS_FACET_EVENTS) {
        rs_messages_add(
            reading->sink->warnings, folder->path,
            "unlike other ranks, this one has no readable trace_view.json, database export or "
            "kernel_details.csv, so its kernels are unknown");
        rs_messages_restrict(reading->sink->warnings, RS_FACET_EVENTS);
    } else if (missing & RS_ASCEND_HAS_HOST && needs & RS_FACET_EVENTS) {
        rs_messages_add(
            reading->sink->warnings, folder->path,
            "unlike other ranks, this one has no readable trace_view.json or database export, "
            "so its host calls and copies are unknown");
        rs_messages_restrict(reading->sink->warnings, RS_FACET_EVENTS);
    }
    if (missing & RS_ASCEND_HAS_LINKS && needs & RS_FACET_LINKS) {
        rs_messages_add(reading->sink->warnings, folder->path,
                        "unlike other ranks, this one has no readable communication_matrix.json or "
                        "analysis.db, so its links are unknown");
        rs_messages_restrict(reading->sink->warnings, RS_FACET_LINKS);
    }
}

static void finish_part(struct rs_ascend_reading *reading, struct rs_ascend_part *part)
{
    struct rs_rank *rank = part->rank;
    bool is_timed = rank->facets & (RS_FACET_EVENTS | RS_FACET_STEP_TOTALS);

    if (!rs_ascend_part_failed(part)) {
        rs_correlations_link(&part->correlations, rank);
        rs_ascend_finish_groups(reading, part);
        rs_ascend_finish_calls(part);
        rs_ascend_assign_steps(part);
        rs_ascend_find_askers(part);
        rs_ascend_finish_links(reading, part);
    }
    if (is_timed && !part->has_kernels && !part->has_copies)
        RS_PUSH(&rank->blind_spots, (struct rs_blind_spot){RS_KIND_KERNEL});
    if (is_timed && !part->has_copies)
        RS_PUSH(&rank->blind_spots, (struct rs_blind_spot){RS_KIND_COPY});
    if (part->first_ns <= part->last_ns)
        RS_PUSH(&rank->captures, (struct rs_capture){part->first_ns, part->last_ns});
    else if (part->session.start_ns != RS_UNKNOWN)
        RS_PUSH(&rank->captures, part->session);
    rank->backend = rs_rank_intern(rank, rs_bytes_of("hccl"));
    rank->failed |= rs_ascend_part_failed(part);
    rs_sink_close(reading->sink, rank, 0, reading->folder->path);
}

void rs_ascend_reading_free(struct rs_ascend_reading *reading)
{
    for (size_t i = 0; i < reading->parts.count; i++)
        rs_ascend_part_free(reading->parts.items[i]);
    RS_VEC_FREE(&reading->parts);
    rs_index_free(&reading->part_index);
}

static enum rs_status ascend_read(const struct rs_source *source, struct rs_sink *sink,
                                  struct rs_error *error)
{
    struct rs_ascend_reading reading = {rs_ascend_folder_of(source), sink};
    enum rs_status status = rs_ascend_read_folder(&reading, error);

    if (status == RS_OK && reading.parts.count == 0)
        status = reading.rows_held_elsewhere
                     ? rs_fail(error, RS_NOT_A_TRACE, "the ranks' own files have the same facts")
                     : rs_fail(error, RS_BAD_INPUT, "it holds no rank");
    for (size_t i = 0; status == RS_OK && i < reading.parts.count; i++)
        finish_part(&reading, reading.parts.items[i]);
    if (status == RS_OK && !reading.folder->has_many_ranks)
        warn_of_missing_files(&reading);
    rs_ascend_reading_free(&reading);
    return status;
}

const struct rs_reader rs_reader_ascend = {
    .name = "ascend",
    .summary = "Huawei Ascend: torch_npu, MindSpore, msprof and msprof-analyze",
    .probe = rs_ascend_probe,
    .group = rs_ascend_group,
    .read = ascend_read,
};
