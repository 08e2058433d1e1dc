/* render/timeline/timeline.c: orders a rank's events into rows of nested slices. */
#include "render/timeline/encoder.h"
#include "render/timeline/otf2/output.h"

struct rs_timeline {
    const struct rs_encoder *encoder;
    struct rs_encoding encoding;
    struct rs_timeline_counts counts;
    int64_t launches;
};

/* One of the rows of a track. Slices that overlap without nesting need several. */
struct lane {
    int64_t row;
    RS_VEC(struct rs_slice) open;
};

struct drawing {
    struct rs_timeline *timeline;
    const struct rs_rank *rank;
    rs_keys flows;
    struct detail {
        uint32_t comm, phase, flow; /* positions plus one; 0 for none */
    } * details;                    /* by event */
    RS_VEC(struct lane) lanes;
    int64_t rows;
    bool failed;
};

static const struct rs_encoder *encoder_for(const char *path)
{
    static const char *const protobuf[] = {".pftrace", ".perfetto-trace", ".perfetto", ".pb"};
    struct rs_bytes name = rs_bytes_of(path);

    if (rs_bytes_ends(name, RS_OTF2_SUFFIX))
        return &rs_otf2_encoder;
    if (rs_bytes_ends(name, ".gz") || rs_bytes_ends(name, ".zst"))
        name = rs_bytes_between(path, strrchr(path, '.'));

    const char *dot = memrchr(name.data, '.', name.size);
    struct rs_bytes extension =
        rs_bytes_between(dot ? dot : rs_bytes_end(name), rs_bytes_end(name));
    for (size_t i = 0; i < RS_COUNT(protobuf); i++)
        if (rs_bytes_is_nocase(extension, protobuf[i]))
            return &rs_perfetto_encoder;
    return rs_bytes_is_nocase(extension, ".json") ? &rs_chrome_encoder : NULL;
}

enum rs_status rs_timeline_check(const char *path, struct rs_error *error)
{
    if (encoder_for(path) == &rs_otf2_encoder)
        return rs_otf2_output_check(path, error);
    if (encoder_for(path))
        return RS_OK;
    return rs_fail(error, RS_BAD_USAGE,
                   "a timeline's name must end in .pftrace (Perfetto) or .json (Chrome), then .gz "
                   "or .zst if you like, or in .otf2; not '%s'",
                   path);
}

enum rs_status rs_timeline_open(const char *path, int64_t origin_ns, struct rs_error *error,
                                struct rs_timeline **timeline)
{
    struct rs_timeline *opened = calloc(1, sizeof *opened);

    if (!opened)
        return rs_fail_memory(error);
    opened->encoder = encoder_for(path);
    opened->encoding.origin_ns = origin_ns;

    enum rs_status status = rs_timeline_check(path, error);
    if (status == RS_OK && opened->encoder)
        status = opened->encoder->open ? opened->encoder->open(&opened->encoding, path, error)
                                       : rs_output_create(path, error, &opened->encoding.out);
    if (status != RS_OK || !opened->encoder) {
        free(opened);
        return status;
    }
    if (opened->encoder->begin)
        opened->encoder->begin(&opened->encoding);
    *timeline = opened;
    return RS_OK;
}

/* Ids are small, since viewers in JavaScript round large ones: even for launches, odd for messages.
 */
static void gather_flows(struct drawing *drawing, const struct rs_timeline_rank *view)
{
    const struct rs_events *events = &drawing->rank->events;
    bool has_launches = events->launch && !drawing->timeline->encoder->lacks_launches;

    for (uint32_t i = 0; has_launches && i < events->count; i++) {
        uint32_t launch = events->launch[i];

        if (launch == RS_NO_EVENT || !view->is_shown[i] || !view->is_shown[launch] ||
            events->start_ns[i] < events->start_ns[launch])
            continue;

        int64_t id = 2 * ++drawing->timeline->launches;
        RS_PUSH(&drawing->flows, (struct rs_key){launch, id, RS_FLOW_LAUNCHES});
        RS_PUSH(&drawing->flows, (struct rs_key){i, id, RS_FLOW_IS_LAUNCHED});
        drawing->timeline->counts.flows++;
    }
    for (size_t i = 0; i < view->message_count; i++) {
        struct rs_timeline_message message = view->messages[i];

        RS_PUSH(&drawing->flows, (struct rs_key){message.event, 2 * message.id + 1,
                                                 message.sends ? RS_FLOW_SENDS : RS_FLOW_RECEIVES});
        drawing->timeline->counts.flows += message.sends;
    }
    rs_keys_sort(&drawing->flows);
}

static void gather_details(struct drawing *drawing)
{
    const struct rs_rank *rank = drawing->rank;

    for (uint32_t i = (uint32_t)drawing->flows.count; i > 0; i--)
        drawing->details[drawing->flows.items[i - 1].major].flow = i;
    for (uint32_t i = 0; i < rank->phases.count; i++)
        if (rank->phases.items[i].microbatch >= 0)
            drawing->details[rank->phases.items[i].event].phase = i + 1;
    /* Of a batch, a receive tells most. */
    for (uint32_t i = 0; i < rank->comms.count; i++) {
        const struct rs_comm *comm = &rank->comms.items[i];

        if (comm->event != RS_NO_EVENT &&
            (!drawing->details[comm->event].comm || comm->op == RS_OP_RECV))
            drawing->details[comm->event].comm = i + 1;
    }
}

static struct rs_slice slice_of(const struct drawing *drawing, uint32_t event)
{
    const struct rs_rank *rank = drawing->rank;
    struct detail detail = drawing->details[event];
    int64_t start_ns = rank->events.start_ns[event] - drawing->timeline->encoding.origin_ns;
    struct rs_slice slice = {
        .event = event,
        .start_ns = start_ns,
        .end_ns = start_ns + rank->events.dur_ns[event],
        .comm = detail.comm ? &rank->comms.items[detail.comm - 1] : NULL,
        .phase = detail.phase ? &rank->phases.items[detail.phase - 1] : NULL,
        .flows = detail.flow ? &drawing->flows.items[detail.flow - 1] : NULL,
    };

    for (size_t i = detail.flow;
         i > 0 && i <= drawing->flows.count && drawing->flows.items[i - 1].major == event; i++)
        slice.flow_count++;
    return slice;
}

static void close_until(const struct drawing *drawing, struct lane *lane, int64_t time_ns)
{
    struct rs_timeline *timeline = drawing->timeline;

    while (lane->open.count > 0 && lane->open.items[lane->open.count - 1].end_ns <= time_ns) {
        lane->open.count--;
        if (timeline->encoder->end_slice)
            timeline->encoder->end_slice(&timeline->encoding, &lane->open.items[lane->open.count]);
    }
}

/* The first lane in which the slice nests, or a new one. NULL if memory has run out. */
static struct lane *lane_for(struct drawing *drawing, const struct rs_slice *slice,
                             const char *name)
{
    struct rs_encoding *encoding = &drawing->timeline->encoding;

    for (size_t i = 0; i < drawing->lanes.count; i++) {
        struct lane *lane = &drawing->lanes.items[i];

        close_until(drawing, lane, slice->start_ns);
        if (lane->open.count == 0 || slice->end_ns <= lane->open.items[lane->open.count - 1].end_ns)
            return lane;
    }
    if (!RS_PUSH(&drawing->lanes, (struct lane){++encoding->last_row}))
        return NULL;
    drawing->timeline->encoder->add_row(encoding, encoding->last_row, name, drawing->rows, false);
    return &drawing->lanes.items[drawing->lanes.count - 1];
}

/* `order` is (start, -duration, event), sorted. */
static void draw_track(struct drawing *drawing, const rs_keys *order, const char *name)
{
    struct rs_timeline *timeline = drawing->timeline;

    for (size_t i = 0; i < order->count && !drawing->failed; i++) {
        struct rs_slice slice = slice_of(drawing, order->items[i].item);
        struct lane *lane = lane_for(drawing, &slice, name);

        slice.row = lane ? lane->row : 0;
        drawing->failed |= !lane || !RS_PUSH(&lane->open, slice);
        timeline->encoder->begin_slice(&timeline->encoding, &slice);
    }
    for (size_t i = 0; i < drawing->lanes.count; i++) {
        close_until(drawing, &drawing->lanes.items[i], INT64_MAX);
        RS_VEC_FREE(&drawing->lanes.items[i].open);
    }
    drawing->lanes.count = 0;
    drawing->rows++;
    timeline->counts.slices += (int64_t)order->count;
}

static const char *on_device(int32_t device, const char *name, struct rs_arena *arena)
{
    return device == RS_NONE ? name : rs_arena_printf(arena, "device %d: %s", device, name);
}

/* The host's threads, then each device's streams. */
static void draw_tracks(struct drawing *drawing, const struct rs_timeline_rank *view,
                        struct rs_arena *arena)
{
    const struct rs_rank *rank = drawing->rank;
    rs_keys *by_track = RS_NEW(arena, rs_keys, rank->tracks.count);
    rs_keys tracks = {0};

    for (uint32_t i = 0; by_track && i < rank->events.count; i++)
        if (view->is_shown[i])
            RS_PUSH(&by_track[rank->events.track[i]],
                    (struct rs_key){rank->events.start_ns[i], -rank->events.dur_ns[i], i});
    for (uint32_t i = 0; by_track && i < rank->tracks.count; i++)
        RS_PUSH(&tracks,
                (struct rs_key){rank->tracks.items[i].device, rank->tracks.items[i].id, i});
    rs_keys_sort(&tracks);
    for (size_t i = 0; i < tracks.count; i++) {
        const struct rs_track *track = &rank->tracks.items[tracks.items[i].item];
        rs_keys *order = &by_track[tracks.items[i].item];

        rs_keys_sort(order);
        drawing->failed |= order->failed;
        draw_track(
            drawing, order,
            on_device(track->device, rs_strings_get(&rank->strings, track->name).data, arena));
    }
    for (size_t i = 0; by_track && i < rank->tracks.count; i++)
        RS_VEC_FREE(&by_track[i]);
    drawing->failed |= tracks.failed || drawing->lanes.failed;
    RS_VEC_FREE(&tracks);
}

static void draw_samples(struct drawing *drawing, const struct rs_timeline_rank *view,
                         struct rs_arena *arena)
{
    const struct rs_rank *rank = drawing->rank;
    const struct rs_encoder *encoder = drawing->timeline->encoder;
    struct rs_encoding *encoding = &drawing->timeline->encoding;
    const char *name = "";
    rs_keys order = {0};

    for (uint32_t i = 0; i < rank->samples.count; i++) {
        struct rs_sample sample = rank->samples.items[i];

        if (sample.time_ns >= view->samples.start_ns && sample.time_ns <= view->samples.end_ns)
            RS_PUSH(&order, (struct rs_key){sample.device * ((int64_t)1 << 32) + sample.name,
                                            sample.time_ns, i});
    }
    rs_keys_sort(&order);
    for (size_t i = 0; i < order.count; i++) {
        struct rs_sample sample = rank->samples.items[order.items[i].item];

        if (i == 0 || order.items[i].major != order.items[i - 1].major) {
            name =
                on_device(sample.device, rs_strings_get(&rank->strings, sample.name).data, arena);
            encoder->add_row(encoding, ++encoding->last_row, name, drawing->rows++, true);
        }
        encoder->add_sample(encoding, encoding->last_row, name,
                            sample.time_ns - encoding->origin_ns, sample.value);
    }
    drawing->failed |= order.failed;
    RS_VEC_FREE(&order);
}

enum rs_status rs_timeline_add(struct rs_timeline *timeline, const struct rs_timeline_rank *view,
                               struct rs_error *error)
{
    struct rs_encoding *encoding = &timeline->encoding;
    struct drawing drawing = {timeline, view->rank};
    struct rs_arena arena = {0};

    if (!memchr(view->is_shown, true, view->rank->events.count))
        return RS_OK;
    timeline->counts.ranks++;
    encoding->view = view;
    encoding->rank_row = ++encoding->last_row;
    timeline->encoder->begin_rank(encoding);
    gather_flows(&drawing, view);
    drawing.details = RS_NEW(&arena, struct detail, view->rank->events.count);
    if (drawing.details && !encoding->is_defined.failed) {
        gather_details(&drawing);
        draw_tracks(&drawing, view, &arena);
        draw_samples(&drawing, view, &arena);
    }

    bool failed = drawing.failed || drawing.flows.failed || arena.failed ||
                  encoding->scratch.failed || encoding->is_defined.failed;
    RS_VEC_FREE(&drawing.flows);
    RS_VEC_FREE(&drawing.lanes);
    rs_arena_free(&arena);
    return failed ? rs_fail_memory(error) : RS_OK;
}

struct rs_timeline_counts rs_timeline_counts(const struct rs_timeline *timeline)
{
    struct rs_timeline_counts counts = timeline->counts;

    counts.size_bytes = timeline->encoding.out ? rs_output_size(timeline->encoding.out) : 0;
    return counts;
}

enum rs_status rs_timeline_close(struct rs_timeline *timeline, enum rs_status status,
                                 struct rs_error *error)
{
    if (!timeline)
        return status;
    if (timeline->encoder->end)
        timeline->encoder->end(&timeline->encoding);
    status = timeline->encoder->close ? timeline->encoder->close(&timeline->encoding, status, error)
                                      : rs_output_close(timeline->encoding.out, status, error);
    RS_VEC_FREE(&timeline->encoding.scratch);
    RS_VEC_FREE(&timeline->encoding.is_defined);
    free(timeline);
    return status;
}
