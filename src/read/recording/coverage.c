/* read/recording/coverage.c: the times in which every thread's calls were kept. */
#include "base/sort.h"
#include "read/recording/items.h"
#include "read/recording/recording.h"

/* Of a trace's calls, ranges and commands. With `only_start`, it stops at the first. */
static struct rs_capture extent_of(const struct rs_recording *recording,
                                   const struct rs_recording_trace *trace, bool only_start)
{
    struct rs_capture extent = {RS_UNKNOWN, RS_UNKNOWN};
    uint64_t end_ticks = 0;

    for (size_t at = 0, words; at < trace->count && !(only_start && extent.start_ns != RS_UNKNOWN);
         at += words) {
        uint64_t word = trace->words[at];
        int64_t time_ns = RS_UNKNOWN;

        words = rs_item_words(word);
        if (words == 0 || words > trace->count - at)
            break;
        if (rs_item_is_call(word)) {
            struct rs_item_call call = rs_item_call(&trace->words[at], words, end_ticks);

            if (!end_ticks)
                time_ns = rs_recording_time_ns(recording, call.start_ticks);
            end_ticks = call.start_ticks + call.ticks;
        } else if ((word & 0xff) == RS_REC_ITEM_COMMAND) {
            uint64_t since_ns = (uint64_t)rs_item_load(&trace->words[at], words).command.start_ns -
                                (uint64_t)recording->header.clock[0].host_ns;

            time_ns = since_ns < (uint64_t)RS_TIME_MAX_NS >> 4 ? (int64_t)since_ns : RS_UNKNOWN;
        } else if ((word & 0xff) == RS_REC_ITEM_RANGE) {
            struct rs_rec_range_item range = rs_item_load(&trace->words[at], words).range;

            time_ns = rs_recording_time_ns(recording, range.start_ticks + range.ticks);
        }
        extent =
            (struct rs_capture){rs_min(extent.start_ns, time_ns), rs_max(extent.end_ns, time_ns)};
    }
    extent.end_ns =
        rs_max(extent.end_ns, end_ticks ? rs_recording_time_ns(recording, end_ticks) : RS_UNKNOWN);
    rs_recording_release(recording);
    return extent;
}

/* When a thread's latest call ended; the process's end for one that only adds a device's work. */
static int64_t thread_end_ns(const struct rs_recording *recording, uint32_t number,
                             struct rs_capture extent)
{
    for (size_t i = 0; i < recording->threads.count; i++) {
        const struct rs_rec_thread *thread = recording->threads.items[i];

        if (thread->head.thread == number && thread->name)
            return rs_recording_time_ns(recording, thread->end_ticks ? thread->end_ticks
                                                                     : thread->start_ticks);
    }
    return extent.end_ns;
}

/* As (start, end). A trace that is never reused does not say whether later items were dropped. */
static rs_keys list_gaps(const struct rs_conversion *conversion, struct rs_capture extent)
{
    const struct rs_recording *recording = conversion->recording;
    const struct rs_recording_trace *traces = recording->traces.items;
    bool has_lost = recording->header.losses[RS_REC_LOSS_TRACE] || recording->damage;
    int64_t since_ns = RS_TIME_MIN_NS;
    rs_keys gaps = {0};

    for (size_t i = 0; i < recording->traces.count; i++) {
        bool is_first = i == 0 || traces[i].thread != traces[i - 1].thread;
        bool is_last = i + 1 == recording->traces.count || traces[i].thread != traces[i + 1].thread;

        since_ns = is_first ? RS_TIME_MIN_NS : since_ns;
        if (!rs_trace_follows(recording, i) && traces[i].serial > 0)
            RS_PUSH(&gaps, (struct rs_key){since_ns,
                                           rs_min(conversion->trace_starts_ns[i], extent.end_ns)});
        if (rs_trace_follows(recording, i + 1) ||
            (is_last && !traces[i].is_before_gap && !(has_lost && !traces[i].reused) &&
             !recording->header.copied_wall_ns))
            continue;
        since_ns = rs_max(extent_of(recording, &traces[i], false).end_ns, since_ns);

        int64_t end_ns = is_last ? thread_end_ns(recording, traces[i].thread, extent) : since_ns;
        if (end_ns > since_ns)
            RS_PUSH(&gaps,
                    (struct rs_key){since_ns, end_ns < extent.end_ns ? end_ns : RS_TIME_MAX_NS});
    }
    rs_keys_sort(&gaps);
    return gaps;
}

/* From when on the traces hold about so many words of the time that is wanted. */
static int64_t latest_from_ns(const struct rs_conversion *conversion, int64_t most_words,
                              int64_t words, int64_t end_ns)
{
    const struct rs_recording *recording = conversion->recording;
    struct rs_interval chosen = conversion->chosen;
    int64_t from_ns = RS_TIME_MIN_NS;
    double sum = 0;
    rs_keys starts = {0};

    for (uint32_t i = 0; i < recording->traces.count; i++) {
        int64_t start_ns = conversion->trace_starts_ns[i];

        if (start_ns != RS_UNKNOWN)
            RS_PUSH(&starts, (struct rs_key){start_ns, 0, i});
    }
    rs_keys_sort(&starts);
    for (size_t i = starts.count; i-- > 0 && sum <= (double)most_words;) {
        const struct rs_recording_trace *trace = &recording->traces.items[starts.items[i].item];
        int64_t start_ns = starts.items[i].major;
        int64_t until_ns =
            rs_trace_follows(recording, starts.items[i].item + 1)
                ? rs_min(conversion->trace_starts_ns[starts.items[i].item + 1], end_ns)
                : extent_of(recording, trace, false).end_ns;
        double words_a_ns = (double)trace->count / (double)rs_max(until_ns - start_ns, 1);

        until_ns = rs_min(until_ns, chosen.end_ns);
        start_ns = rs_max(start_ns, chosen.start_ns);
        if (until_ns <= start_ns)
            continue;

        double left = (double)words - sum;
        sum += words_a_ns * (double)(until_ns - start_ns);
        if (left > 0 && sum > (double)words)
            from_ns = until_ns - (int64_t)(left / words_a_ns);
    }
    conversion->part->failed |= starts.failed;
    RS_VEC_FREE(&starts);
    return sum > (double)most_words ? from_ns : RS_TIME_MIN_NS;
}

static void add_traced(struct rs_conversion *conversion, struct rs_interval wanted,
                       int64_t start_ns, int64_t end_ns)
{
    start_ns = rs_max(start_ns, wanted.start_ns);
    end_ns = rs_min(end_ns, wanted.end_ns);
    if (start_ns < end_ns)
        RS_PUSH(&conversion->traced, (struct rs_interval){start_ns, end_ns});
}

void rs_conversion_find_traced(struct rs_conversion *conversion, struct rs_capture extent)
{
    const struct rs_recording *recording = conversion->recording;
    const struct rs_excerpt *excerpt = &conversion->options->excerpt;
    struct rs_interval wanted = conversion->chosen;
    int64_t known_ns = RS_TIME_MIN_NS;

    conversion->trace_starts_ns = RS_NEW(&conversion->arena, int64_t, recording->traces.count);
    if (!conversion->trace_starts_ns)
        return;
    for (size_t i = 0; i < recording->traces.count; i++)
        conversion->trace_starts_ns[i] =
            extent_of(recording, &recording->traces.items[i], true).start_ns;

    rs_keys gaps = list_gaps(conversion, extent);
    /* Most of a device's items are no calls between ranks, so only their reader can count those. */
    if (excerpt->most_calls > 0 && !conversion->has_device_work)
        wanted.start_ns =
            rs_max(wanted.start_ns,
                   latest_from_ns(conversion, excerpt->most_calls * RS_WORDS_A_CALL,
                                  excerpt->sampled_calls * RS_WORDS_A_CALL, extent.end_ns));
    for (size_t i = 0; i < gaps.count; i++) {
        add_traced(conversion, wanted, known_ns, gaps.items[i].major);
        known_ns = rs_max(known_ns, gaps.items[i].minor);
    }
    add_traced(conversion, wanted, known_ns, RS_TIME_MAX_NS);

    int64_t start_ns = rs_max(extent.start_ns, conversion->chosen.start_ns);
    int64_t end_ns = rs_max(rs_min(extent.end_ns, conversion->chosen.end_ns), start_ns);
    conversion->part->untraced_ns =
        end_ns - start_ns - rs_intervals_within_ns(&conversion->traced, start_ns, end_ns);
    conversion->part->failed |= gaps.failed || conversion->traced.failed;
    RS_VEC_FREE(&gaps);
    if (excerpt->is_tile)
        rs_conversion_keep_tile(conversion);
}
