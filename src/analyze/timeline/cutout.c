/* analyze/timeline/cutout.c: keeps a rank's busiest tracks and their outer levels, and joins runs
 * of events that are too short to see until the slices are few enough. */
#include "analyze/timeline/cutout.h"

#include "base/intervals.h"
#include "base/lookup.h"
#include "base/sort.h"

enum {
    SLICES,
    TEXTS
};

enum {
    SLICES_MAX = 1500, /* of one rank in one moment */
    TRACKS_MAX = 3,    /* on the host, and as many on devices */
    DEPTH_MAX = 4,     /* of the busiest thread; the others get half */
    TINY = 100         /* a track that is busy for less than this part of the moment is left out */
};

static const struct rs_schema slices_schema = {
    "slices",
    (const struct rs_column[]){{"moment"},
                               {"track"},
                               {"depth"},
                               {"kind", RS_TEXT},
                               {"name"},
                               {"start_ns"},
                               {"dur_ns"},
                               {"events"},
                               {"busy_ns"},
                               {0}},
};

static const struct rs_schema texts_schema = {"texts",
                                              (const struct rs_column[]){{"text", RS_SYMBOL}, {0}}};

/* Events of one level of one track, which do not overlap. */
struct lane {
    uint32_t track;
    int depth;
    RS_VEC(uint32_t) events;
};

struct cutting {
    const struct rs_rank *rank;
    struct rs_result *cutouts;
    int64_t moment;
    struct rs_interval window;
    struct lane lanes[2 * TRACKS_MAX * DEPTH_MAX];
    size_t lane_count;
    bool failed;
};

bool rs_cutouts_begin(struct rs_result *cutouts)
{
    return rs_result_add(cutouts, &slices_schema) && rs_result_add(cutouts, &texts_schema);
}

/* Each row brings one new string, so a string's id tells its row. */
static union rs_cell number_text(struct rs_table *texts, const char *text)
{
    struct rs_bytes shown = rs_bytes_of(text && *text ? text : "unnamed");

    if (!rs_strings_find(&texts->strings, shown))
        rs_table_add(texts, RS_ROW(rs_text(shown.data)));
    return rs_id((int64_t)rs_strings_find(&texts->strings, shown) - 1);
}

static const char *look_of(enum rs_kind kind)
{
    if (rs_kind_is_comm(kind))
        return "comm";
    return kind == RS_KIND_COPY || kind == RS_KIND_MEMSET ? "copy"
                                                          : rs_domain_name(rs_kind_domain(kind));
}

static struct rs_interval part_in_window(const struct cutting *cutting, uint32_t event)
{
    const struct rs_events *events = &cutting->rank->events;

    return (struct rs_interval){rs_max(events->start_ns[event], cutting->window.start_ns),
                                rs_min(rs_events_end_ns(events, event), cutting->window.end_ns)};
}

static void add_slice(const struct cutting *cutting, const struct lane *lane, uint32_t first,
                      uint32_t last, int64_t count, int64_t busy_ns)
{
    const struct rs_rank *rank = cutting->rank;
    struct rs_table *texts = cutting->cutouts->tables.items[TEXTS];
    struct rs_track track = rank->tracks.items[lane->track];
    struct rs_arena arena = {0};
    const char *label = rs_strings_get(&rank->strings, track.name).data;
    int64_t start_ns = rank->events.start_ns[first];

    if (track.device != RS_NONE)
        label = rs_arena_printf(&arena, "device %d: %s", track.device, label);

    union rs_cell track_cell = number_text(texts, label);
    rs_table_add(cutting->cutouts->tables.items[SLICES],
                 RS_ROW(rs_int(cutting->moment), track_cell, rs_int(lane->depth),
                        rs_text(look_of(rank->events.kind[first])),
                        count > 1
                            ? rs_int(RS_UNKNOWN)
                            : number_text(texts, rs_rank_text(rank, rank->events.name[first])),
                        rs_int(start_ns - cutting->window.start_ns),
                        rs_int(rs_events_end_ns(&rank->events, last) - start_ns), rs_int(count),
                        rs_int(busy_ns)));
    rs_arena_free(&arena);
}

/* Events shorter than `grain_ns` are joined across gaps that are too. Returns the slices. */
static size_t slice_lanes(const struct cutting *cutting, int64_t grain_ns, bool adds)
{
    const struct rs_events *events = &cutting->rank->events;
    size_t count = 0;

    for (const struct lane *lane = cutting->lanes; lane < cutting->lanes + cutting->lane_count;
         lane++) {
        const uint32_t *items = lane->events.items;

        for (size_t first = 0, last = 0; first < lane->events.count; first = ++last, count++) {
            int64_t busy_ns = events->dur_ns[items[first]];

            while (last + 1 < lane->events.count && events->dur_ns[items[last]] < grain_ns &&
                   events->dur_ns[items[last + 1]] < grain_ns &&
                   events->start_ns[items[last + 1]] - rs_events_end_ns(events, items[last]) <
                       grain_ns)
                busy_ns += events->dur_ns[items[++last]];
            if (adds)
                add_slice(cutting, lane, items[first], items[last], (int64_t)(last - first + 1),
                          busy_ns);
        }
    }
    return count;
}

/* `order` is (start, -duration, event), sorted. An event takes the first level that is free. */
static void add_lanes(struct cutting *cutting, uint32_t track, const rs_keys *order, int depths)
{
    const struct rs_events *events = &cutting->rank->events;
    struct lane *lanes = &cutting->lanes[cutting->lane_count];
    int64_t free_from_ns[DEPTH_MAX];

    for (int depth = 0; depth < depths; depth++) {
        lanes[depth] = (struct lane){track, depth};
        free_from_ns[depth] = INT64_MIN;
    }
    cutting->lane_count += (size_t)depths;
    for (size_t i = 0; i < order->count; i++) {
        uint32_t event = order->items[i].item;
        int depth = 0;

        while (depth < depths && free_from_ns[depth] > events->start_ns[event])
            depth++;
        if (depth == depths)
            continue;
        cutting->failed |= !RS_PUSH(&lanes[depth].events, event);
        free_from_ns[depth] = rs_events_end_ns(events, event);
    }
}

static int64_t covered_ns(const struct cutting *cutting, const rs_keys *order)
{
    int64_t total_ns = 0, reached_ns = cutting->window.start_ns;

    for (size_t i = 0; i < order->count; i++) {
        struct rs_interval part = part_in_window(cutting, order->items[i].item);

        total_ns += rs_max(part.end_ns - rs_max(part.start_ns, reached_ns), 0);
        reached_ns = rs_max(reached_ns, part.end_ns);
    }
    return total_ns;
}

/* Leaves only those Python frames that hold no other kind of event: they name the blank time. */
static void drop_enclosing_frames(const struct rs_events *events, rs_keys *order)
{
    int64_t next_other_ns = INT64_MAX;
    size_t kept = 0;

    for (size_t i = order->count; i-- > 0;) {
        uint32_t event = order->items[i].item;

        if (events->kind[event] != RS_KIND_PYTHON)
            next_other_ns = events->start_ns[event];
        else if (next_other_ns < rs_events_end_ns(events, event))
            order->items[i].item = RS_NO_EVENT;
    }
    for (size_t i = 0; i < order->count; i++)
        if (order->items[i].item != RS_NO_EVENT)
            order->items[kept++] = order->items[i];
    order->count = kept;
}

static void choose_lanes(struct cutting *cutting, rs_keys *by_track)
{
    const struct rs_rank *rank = cutting->rank;
    rs_keys tracks = {0}; /* (is on a device, -time covered, track) */
    int taken[2] = {0};

    for (uint32_t i = 0; i < rank->events.count; i++) {
        struct rs_interval part = part_in_window(cutting, i);

        if (part.end_ns > part.start_ns && rs_kind_domain(rank->events.kind[i]) <= RS_DOMAIN_PYTHON)
            RS_PUSH(&by_track[rank->events.track[i]],
                    (struct rs_key){rank->events.start_ns[i], -rank->events.dur_ns[i], i});
    }
    for (uint32_t i = 0; i < rank->tracks.count; i++) {
        rs_keys_sort(&by_track[i]);
        drop_enclosing_frames(&rank->events, &by_track[i]);
        RS_PUSH(&tracks, (struct rs_key){rank->tracks.items[i].device != RS_NONE,
                                         -covered_ns(cutting, &by_track[i]), i});
    }
    rs_keys_sort(&tracks);
    for (size_t i = 0; i < tracks.count; i++) {
        struct rs_key track = tracks.items[i];
        bool is_first = taken[track.major] == 0;
        bool is_tiny = -track.minor < (cutting->window.end_ns - cutting->window.start_ns) / TINY;

        if (taken[track.major]++ < TRACKS_MAX && (is_first || !is_tiny))
            add_lanes(cutting, track.item, &by_track[track.item],
                      is_first ? DEPTH_MAX : DEPTH_MAX / 2);
    }
    for (size_t i = 0; i < rank->tracks.count; i++) {
        cutting->failed |= by_track[i].failed;
        RS_VEC_FREE(&by_track[i]);
    }
    cutting->failed |= tracks.failed;
    RS_VEC_FREE(&tracks);
}

void rs_cutouts_add(struct rs_result *cutouts, const struct rs_rank *rank,
                    const struct rs_table *moments)
{
    for (size_t row = 0; row < moments->row_count; row++) {
        if (rs_table_get(moments, row, "rank").number != rank->number)
            continue;

        int64_t from_ns = rs_table_get(moments, row, "from_ns").number;
        int64_t length_ns = rs_table_get(moments, row, "length_ns").number, grain_ns = 0;
        struct cutting cutting = {
            rank, cutouts, (int64_t)row, {from_ns, rs_add(from_ns, length_ns)}};
        rs_keys *by_track = calloc(rank->tracks.count + 1, sizeof *by_track);

        if (by_track)
            choose_lanes(&cutting, by_track);
        while (grain_ns < length_ns && slice_lanes(&cutting, grain_ns, false) > SLICES_MAX)
            grain_ns += grain_ns / 2 + length_ns / 100000 + 1;
        slice_lanes(&cutting, grain_ns, true);
        cutouts->tables.items[SLICES]->failed |= !by_track || cutting.failed;
        for (size_t i = 0; i < cutting.lane_count; i++)
            RS_VEC_FREE(&cutting.lanes[i].events);
        free(by_track);
    }
}
