/* render/timeline/otf2/otf2.c: OTF2, for Vampir. A row is a location, and a slice a region. */
#include "render/timeline/otf2/writing.h"

static bool is_sound(const struct rs_otf2_writing *writing)
{
    return !writing->failed && writing->output.status == RS_OK;
}

void rs_otf2_mention(struct rs_otf2_writing *writing, int64_t rank)
{
    if (rank >= RS_OTF2_RANKS_MAX && writing->output.status == RS_OK)
        writing->output.status =
            rs_fail(&writing->output.error, RS_BAD_INPUT, "an OTF2 timeline takes ranks below %d",
                    (int)RS_OTF2_RANKS_MAX);
    writing->definitions.ranks = rs_max(writing->definitions.ranks, rs_add(rank, 1));
}

static struct rs_otf2_row *definition_of(struct rs_otf2_writing *writing, size_t writer)
{
    return &writing->definitions.rows
                .items[writing->definitions.rows.count - writing->writers.count + writer];
}

static void end_track(struct rs_otf2_writing *writing)
{
    for (size_t i = 0; i < writing->writers.count; i++) {
        writing->output.call.GetNumberOfEvents(writing->writers.items[i],
                                               &definition_of(writing, i)->events);
        writing->output.call.Archive_CloseEvtWriter(writing->output.archive,
                                                    writing->writers.items[i]);
    }
    writing->writers.count = 0;
}

static void end_rank(struct rs_otf2_writing *writing)
{
    end_track(writing);
    writing->failed |= !rs_tuples_free(&writing->groups) || writing->communicators.failed;
    RS_VEC_FREE(&writing->communicators);
    RS_VEC_FREE(&writing->by_event);
    RS_VEC_FREE(&writing->postings);
    rs_arena_free(&writing->arena);
}

static void otf2_begin_rank(struct rs_encoding *encoding)
{
    struct rs_otf2_writing *writing = encoding->state;
    struct rs_otf2_definitions *definitions = &writing->definitions;
    const struct rs_rank *rank = encoding->view->rank;
    uint32_t host = rs_otf2_string(definitions, rs_rank_text(rank, rank->host));

    end_rank(writing);
    writing->rank = rank;
    writing->regions = RS_NEW(&writing->arena, uint32_t, rank->events.count + 1);
    writing->is_posted = RS_NEW(&writing->arena, bool, rank->comms.count + 1);
    rs_otf2_mention(writing, rank->number);
    if (host)
        *rs_tuples_at(&definitions->shown, RS_TUPLE(rank->number)) =
            1 + rs_otf2_id(&definitions->hosts, RS_TUPLE(host));
    rs_otf2_list_operations(writing, encoding->view->is_shown);
    writing->failed |=
        writing->arena.failed || writing->by_event.failed || writing->postings.failed;
}

static void otf2_add_row(struct rs_encoding *encoding, int64_t row, const char *name, int64_t order,
                         bool holds_samples)
{
    struct rs_otf2_writing *writing = encoding->state;
    struct rs_otf2_definitions *definitions = &writing->definitions;

    if (order != writing->order)
        end_track(writing);
    if (writing->writers.count == 0)
        writing->first_row = row;
    writing->order = order;
    writing->failed |= !RS_RESERVE(&writing->writers, 1) || !RS_RESERVE(&definitions->rows, 1);
    if (!is_sound(writing))
        return;

    OTF2_EvtWriter *writer =
        writing->output.call.Archive_GetEvtWriter(writing->output.archive, definitions->rows.count);
    writing->failed |= !writer;
    if (!writer)
        return;
    RS_PUSH(&writing->writers, writer);
    RS_PUSH(&definitions->rows,
            (struct rs_otf2_row){rs_otf2_string(definitions, name), writing->rank->number, RS_NONE,
                                 holds_samples});
}

static void otf2_begin_slice(struct rs_encoding *encoding, const struct rs_slice *slice)
{
    struct rs_otf2_writing *writing = encoding->state;
    struct rs_otf2_definitions *definitions = &writing->definitions;
    const struct rs_rank *rank = writing->rank;
    size_t lane = (size_t)(slice->row - writing->first_row);

    writing->failed |= lane >= writing->writers.count && writing->output.status == RS_OK;
    if (!is_sound(writing))
        return;

    uint32_t name =
        rs_otf2_string(definitions, rs_rank_text(rank, rank->events.name[slice->event]));
    writing->regions[slice->event] =
        rs_otf2_id(&definitions->regions, RS_TUPLE(name, rank->events.kind[slice->event]));
    definition_of(writing, lane)->device = rs_rank_device_of(rank, slice->event);
    definitions->length_ns = rs_max(definitions->length_ns, slice->end_ns);
    writing->output.call.Enter(writing->writers.items[lane], NULL, (uint64_t)slice->start_ns,
                               writing->regions[slice->event]);
    if (slice->comm || rank->events.kind[slice->event] == RS_KIND_COMM_API)
        rs_otf2_begin_operations(writing, writing->writers.items[lane], slice);
}

static void otf2_end_slice(struct rs_encoding *encoding, const struct rs_slice *slice)
{
    struct rs_otf2_writing *writing = encoding->state;

    if (!is_sound(writing))
        return;

    OTF2_EvtWriter *writer = writing->writers.items[slice->row - writing->first_row];
    if (slice->comm)
        rs_otf2_end_operations(writing, writer, slice);
    writing->output.call.Leave(writer, NULL, (uint64_t)slice->end_ns,
                               writing->regions[slice->event]);
}

static void otf2_add_sample(struct rs_encoding *encoding, int64_t row, const char *name,
                            int64_t time_ns, double value)
{
    struct rs_otf2_writing *writing = encoding->state;
    struct rs_otf2_definitions *definitions = &writing->definitions;

    if (!is_sound(writing))
        return;
    definitions->length_ns = rs_max(definitions->length_ns, time_ns);
    writing->output.call.Metric(
        writing->writers.items[row - writing->first_row], NULL, (uint64_t)time_ns,
        rs_otf2_id(&definitions->metrics, RS_TUPLE(rs_otf2_string(definitions, name))), 1,
        &(OTF2_Type){OTF2_TYPE_DOUBLE}, &(OTF2_MetricValue){.floating_point = value});
}

static enum rs_status otf2_close(struct rs_encoding *encoding, enum rs_status status,
                                 struct rs_error *error)
{
    struct rs_otf2_writing *writing = encoding->state;

    end_rank(writing);
    if (status == RS_OK && is_sound(writing))
        rs_otf2_define(&writing->definitions, &writing->output);
    writing->failed |= !rs_otf2_definitions_free(&writing->definitions);
    if (status == RS_OK && writing->failed && writing->output.status == RS_OK)
        status = rs_fail_memory(error);
    status = rs_otf2_output_close(&writing->output, status, error);
    RS_VEC_FREE(&writing->writers);
    free(writing);
    return status;
}

static enum rs_status otf2_open(struct rs_encoding *encoding, const char *path,
                                struct rs_error *error)
{
    struct rs_otf2_writing *writing = calloc(1, sizeof *writing);

    if (!writing)
        return rs_fail_memory(error);
    encoding->state = writing;
    writing->definitions.origin_ns = encoding->origin_ns;

    enum rs_status status = rs_otf2_output_open(&writing->output, path, error);
    return status == RS_OK ? RS_OK : otf2_close(encoding, status, error);
}

const struct rs_encoder rs_otf2_encoder = {
    .open = otf2_open,
    .close = otf2_close,
    .begin_rank = otf2_begin_rank,
    .add_row = otf2_add_row,
    .begin_slice = otf2_begin_slice,
    .end_slice = otf2_end_slice,
    .add_sample = otf2_add_sample,
    .lacks_launches = true,
};
