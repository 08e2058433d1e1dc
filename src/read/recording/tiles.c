/* read/recording/tiles.c: says when a process made how many calls, and finds those of one tile. */
#include "read/names.h"
#include "read/recording/items.h"
#include "read/recording/recording.h"

/* Goes through the calls of one trace. */
struct cursor {
    const struct rs_recording_trace *trace;
    size_t at;
    uint64_t start_ticks, end_ticks;
};

static bool next_call(struct cursor *cursor)
{
    const struct rs_recording_trace *trace = cursor->trace;

    while (cursor->at < trace->count) {
        const uint64_t *item = &trace->words[cursor->at];
        size_t words = rs_item_words(*item);

        if (words == 0 || words > trace->count - cursor->at)
            break;
        cursor->at += words;
        if (!rs_item_is_call(*item))
            continue;

        struct rs_item_call call = rs_item_call(item, words, cursor->end_ticks);
        cursor->start_ticks = call.start_ticks;
        cursor->end_ticks = call.start_ticks + call.ticks;
        return true;
    }
    return false;
}

static bool marks_steps(const struct rs_recording *recording)
{
    for (size_t i = 0; i < recording->totals.count; i++) {
        const struct rs_rec_total *row = recording->totals.items[i];
        const char *name = rs_recording_name(recording, row->name);

        if (row->measure == RS_REC_RANGE_TICKS && name && rs_range_step(rs_bytes_of(name)) >= 0)
            return true;
    }
    return false;
}

static void add_density(struct rs_conversion *conversion, uint64_t first_ticks, uint64_t last_ticks,
                        int64_t calls)
{
    int64_t start_ns = rs_recording_time_ns(conversion->recording, first_ticks);
    struct rs_time_window part = rs_time_window_within(
        (struct rs_time_window){
            RS_NONE, start_ns,
            rs_max(rs_recording_time_ns(conversion->recording, last_ticks), start_ns + 1),
            .count = calls},
        conversion->chosen);

    if (part.end_ns > part.start_ns)
        RS_PUSH(&conversion->part->densities,
                (struct rs_density){part.start_ns, part.end_ns, part.count});
}

void rs_convert_densities(struct rs_conversion *conversion)
{
    enum {
        FEWEST_CALLS = 256,
        MOST_ROWS = 16384
    };
    const struct rs_recording *recording = conversion->recording;
    int64_t a_row = rs_max(conversion->part->richness / MOST_ROWS, FEWEST_CALLS);
    bool has_device = conversion->has_device_work || recording->seats.count > 0;

    /* A device's work is stored long after it ran, and a step may be longer than a tile. */
    if (has_device || marks_steps(recording))
        RS_PUSH(&conversion->part->densities, (struct rs_density){.forbids_tiles = true});
    for (size_t i = 0; !has_device && i < recording->traces.count; i++) {
        struct cursor cursor = {&recording->traces.items[i]};

        while (next_call(&cursor)) {
            uint64_t first_ticks = cursor.start_ticks;
            int64_t calls = 1;

            while (calls < a_row && next_call(&cursor))
                calls++;
            add_density(conversion, first_ticks, cursor.start_ticks, calls);
        }
        rs_recording_release(recording);
    }
}

/* The starts of the last call before a time and of the first from then on; or unknown. */
static struct rs_interval calls_around(const struct rs_conversion *conversion, int64_t time_ns)
{
    const struct rs_recording *recording = conversion->recording;
    const int64_t *starts_ns = conversion->trace_starts_ns;
    struct rs_interval around = {RS_UNKNOWN, RS_UNKNOWN};

    for (size_t i = 0; i < recording->traces.count; i++) {
        struct cursor cursor = {&recording->traces.items[i]};
        int64_t start_ns = starts_ns[i];

        if (rs_trace_follows(recording, i + 1) && starts_ns[i + 1] != RS_UNKNOWN &&
            starts_ns[i + 1] < time_ns)
            continue;
        while (start_ns < time_ns && next_call(&cursor)) {
            start_ns = rs_recording_time_ns(recording, cursor.start_ticks);
            if (start_ns < time_ns)
                around.start_ns = rs_max(around.start_ns, start_ns);
        }
        if (start_ns >= time_ns)
            around.end_ns = rs_min(around.end_ns, start_ns);
    }
    return around;
}

void rs_conversion_keep_tile(struct rs_conversion *conversion)
{
    const struct rs_excerpt *excerpt = &conversion->options->excerpt;
    struct rs_interval tile = rs_conversion_wall_time(conversion, excerpt->tile);
    struct rs_interval wanted = rs_conversion_wall_time(conversion, excerpt->with_margins);
    rs_intervals *traced = &conversion->traced;
    size_t kept = 0;

    RS_PUSH(&conversion->part->tiles, (struct rs_tile){tile.start_ns, tile.end_ns});

    /* With the calls just beyond, the work across either edge is whole. */
    struct rs_interval widened = {
        rs_min(calls_around(conversion, wanted.start_ns).start_ns, wanted.start_ns),
        rs_max(rs_add(calls_around(conversion, wanted.end_ns).end_ns, 1), wanted.end_ns)};
    for (size_t i = 0; i < traced->count; i++) {
        struct rs_interval whole = traced->items[i];

        if (rs_common_ns(whole, wanted) == 0)
            continue;
        traced->items[kept] = (struct rs_interval){rs_max(whole.start_ns, widened.start_ns),
                                                   rs_min(whole.end_ns, widened.end_ns)};
        if (kept++ == 0)
            conversion->before_tile = (struct rs_interval){whole.start_ns, traced->items->start_ns};
    }
    traced->count = kept;
}
