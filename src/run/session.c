/* run/session.c: keeps each source's parts as its reader gave them, and hands out copies. */
#include "run/session.h"

#include "base/shortage.h"
#include "model/copy.h"
#include "read/loops.h"
#include "run/internal.h"

struct kept_source {
    bool is_kept;
    struct rs_sink sink;
    struct rs_messages warnings;
    struct rs_excerpt excerpt; /* that it was read with */
    enum rs_status status;
    const char *failure;
};

struct rs_kept {
    atomic_int_fast64_t left_bytes;
    struct kept_source sources[]; /* as in the job */
};

enum rs_status rs_job_keep(struct rs_job *job, int64_t limit_bytes, struct rs_error *error)
{
    job->kept = calloc(1, sizeof *job->kept + job->sources.count * sizeof *job->kept->sources);
    if (!job->kept)
        return rs_fail_memory(error);
    job->kept->left_bytes = limit_bytes;
    return RS_OK;
}

static int64_t size_of(const struct kept_source *kept)
{
    int64_t size_bytes = 0;

    for (size_t i = 0; i < kept->sink.parts.count; i++)
        size_bytes += rs_rank_size_bytes(kept->sink.parts.items[i]);
    return size_bytes;
}

static void drop(struct rs_job *job, struct kept_source *kept)
{
    job->kept->left_bytes += kept->is_kept ? size_of(kept) : 0;
    rs_sink_free(&kept->sink);
    rs_messages_free(&kept->warnings);
    *kept = (struct kept_source){0};
}

void rs_job_forget(struct rs_job *job)
{
    for (size_t i = 0; job->kept && i < job->sources.count; i++)
        drop(job, &job->kept->sources[i]);
    free(job->kept);
}

static void read_whole(struct rs_job *job, const struct rs_job_source *source, unsigned needs,
                       struct kept_source *kept)
{
    unsigned long shortages = rs_shortage_count();
    struct rs_error error;

    drop(job, kept);
    kept->sink = (struct rs_sink){(needs | RS_NEED_EVERYTHING | RS_FACET_WINDOWS) &
                                      ~(RS_NEED_PYTHON | RS_NEED_LOOPS),
                                  &job->read_options, &kept->warnings};
    kept->excerpt = job->read_options.excerpt;
    kept->status = source->reader->read(&source->source, &kept->sink, &error);
    if (kept->status != RS_OK)
        kept->failure = rs_arena_copy(&kept->warnings.arena, rs_bytes_of(error.message));
    /* A failure of the system may pass, and an interrupted read looks like a cut file. */
    kept->is_kept = kept->status != RS_IO_ERROR && kept->status != RS_NO_MEMORY &&
                    rs_shortage_count() == shortages && !job->is_interrupted;
    if (kept->is_kept)
        job->kept->left_bytes -= size_of(kept);
}

static enum rs_status hand_out(const struct kept_source *kept, struct rs_sink *sink,
                               struct rs_error *error)
{
    if (kept->status != RS_OK)
        return rs_fail(error, kept->status, "%s", kept->failure);
    for (size_t i = 0; i < kept->warnings.list.count; i++) {
        struct rs_message warning = kept->warnings.list.items[i];

        if (!warning.topics || warning.topics & sink->needs)
            rs_messages_add(sink->warnings, warning.file, "%s", warning.text);
    }
    for (size_t i = 0; i < kept->sink.parts.count; i++) {
        struct rs_rank *copy = rs_rank_copy(kept->sink.parts.items[i], sink->needs);

        if (!copy || !RS_PUSH(&sink->parts, copy)) {
            rs_rank_destroy(copy);
            return rs_fail_memory(error);
        }
        /* A recording states its totals, so a tally of all its time is read without events. */
        if (copy->computes_between_calls && copy->facets & RS_FACET_TOTALS &&
            !rs_sink_wants_events(sink) && !sink->options->excerpt.has_time &&
            copy->events.count > 0) {
            memset(copy->events.kind, RS_KIND_DROPPED, copy->events.count);
            rs_rank_compact(copy);
        }
        /* Only some questions take a loop's turns for steps. */
        if (sink->needs & RS_NEED_LOOPS)
            rs_loops_add_steps_later(copy);
    }
    return RS_OK;
}

static bool is_same_excerpt(const struct rs_excerpt *a, const struct rs_excerpt *b)
{
    return a->has_time == b->has_time && a->most_calls == b->most_calls &&
           a->sampled_calls == b->sampled_calls;
}

enum rs_status rs_job_read_source(struct rs_job *job, const struct rs_job_source *source,
                                  struct rs_sink *sink, struct rs_error *error)
{
    /* All Python frames would often be most of what is kept, and few questions need them. */
    /* Where calls are missing, the needs decide whether the rest of them or the sums are read. */
    bool depends_on_needs = job->read_options.excerpt.has_gaps || sink->needs & RS_FACET_DENSITIES;
    struct kept_source *kept = job->kept && !depends_on_needs && !(sink->needs & RS_NEED_PYTHON)
                                   ? &job->kept->sources[source - job->sources.items]
                                   : NULL;
    bool is_at_hand = kept && kept->is_kept &&
                      !(sink->needs & ~(kept->sink.needs | RS_NEED_LOOPS)) &&
                      is_same_excerpt(&kept->excerpt, &job->read_options.excerpt);

    if (is_at_hand)
        job->done_bytes += source->size_bytes;
    else if (kept && job->kept->left_bytes > 0)
        read_whole(job, source, sink->needs, kept);
    else
        return source->reader->read(&source->source, sink, error);

    enum rs_status status = hand_out(kept, sink, error);
    if (!kept->is_kept)
        drop(job, kept);
    return status;
}

void rs_job_set_interrupted(struct rs_job *job, bool is_interrupted)
{
    job->is_interrupted = is_interrupted;
    /* A stream fails once its count of bytes is below zero. */
    job->done_bytes = is_interrupted ? INT64_MIN / 2 : 0;
}

bool rs_job_is_interrupted(const struct rs_job *job)
{
    return job->is_interrupted;
}

void rs_job_progress(const struct rs_job *job, int64_t *done_bytes, int64_t *total_bytes)
{
    *total_bytes = job->total_bytes;
    *done_bytes = rs_min(rs_max(job->done_bytes, 0), *total_bytes);
}

const char *rs_job_label(const struct rs_job *job)
{
    return job->typed.same_ranks;
}
