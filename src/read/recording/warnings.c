/* read/recording/warnings.c: says what a recording lacks, and why. */
#include "base/units.h"
#include "read/recording/recording.h"

#include <inttypes.h>

static int64_t unnamed_calls(const struct rs_recording *recording)
{
    int64_t count = 0;

    for (size_t i = 0; i < recording->totals.count; i++) {
        const struct rs_rec_total *row = recording->totals.items[i];

        if (row->measure == RS_REC_CALL_TICKS && !row->name)
            count = rs_add(count, rs_stored_amount(row->count));
    }
    return count;
}

static void warn_of_losses(const struct rs_recording *recording, const char *path,
                           struct rs_messages *warnings)
{
    static const char *const lost[RS_REC_LOSS_SLOTS] = {
        [RS_REC_LOSS_CALLS] = "calls were not counted",
        [RS_REC_LOSS_TRACE] = "items were dropped from the trace",
        [RS_REC_LOSS_DEVICE] = "device commands had not ended, or gave no time",
        [RS_REC_LOSS_TRAFFIC] = "transfers are missing from the traffic or the matrix",
        [RS_REC_LOSS_REQUESTS] = "requests could not be listed while they were pending",
        [RS_REC_LOSS_GROUPS] = "communicators are not described",
        [RS_REC_LOSS_DETAILS] = "calls or transfers are missing from the details",
        [RS_REC_LOSS_DROPPED] = "records of kernels and copies were dropped by the GPU's profiler",
        [RS_REC_LOSS_SITES] = "times a call site found no room, so some calls count without one",
        [RS_REC_LOSS_SAMPLES] = "samples were dropped",
    };
    const struct rs_rec_header *header = &recording->header;
    char cause[128];

    if (header->disk_errno)
        rs_messages_add(warnings, path, "the file could not grow while it was recorded: %s",
                        strerror_r(header->disk_errno, cause, sizeof cause));
    for (size_t i = 0; i < RS_REC_LOSS_SLOTS; i++) {
        int64_t count = rs_stored_amount(header->losses[i]);
        bool is_capped = i == RS_REC_LOSS_TRACE && !header->disk_errno;

        if (i == RS_REC_LOSS_CALLS)
            count = rs_add(count, unnamed_calls(recording));
        if (count > 0)
            rs_messages_add(warnings, path, "%s %s%s", rs_human_count(count).text,
                            lost[i] ? lost[i] : "things of a kind that is new to us were lost",
                            is_capped ? "; the totals are whole, and --trace-limit keeps more"
                                      : "");
    }
}

void rs_recording_warn_of_ending(const struct rs_recording *recording, const char *path,
                                 struct rs_messages *warnings)
{
    const struct rs_rec_header *header = &recording->header;
    const char *open_call = NULL;

    if (header->flags & RS_REC_FLAG_EXITED)
        return;
    for (size_t i = 0; i < recording->threads.count && !open_call; i++)
        if (!recording->threads.items[i]->end_ticks)
            open_call = rs_recording_name(recording, recording->threads.items[i]->name);
    /* Only a periodic copy says when it was made; a rescued file is whole. */
    rs_messages_add(warnings, path,
                    "the process had not exited%s%s: it is running, was killed, or called exec or "
                    "_exit; %s",
                    open_call ? ", and was inside " : "", open_call ? open_call : "",
                    header->copied_wall_ns ? "calls since the last periodic copy are missing"
                                           : "every call that had returned is counted");
}

void rs_recording_warn(const struct rs_recording *recording, const char *path,
                       struct rs_messages *warnings)
{
    if (recording->damage)
        rs_messages_add(warnings, path, "%s at byte %" PRIu64 ", so calls may be missing",
                        recording->damage, recording->damage_offset);
    if (recording->unknown_records)
        rs_messages_add(warnings, path, "passed over %zu record%s that a newer rankscope wrote",
                        recording->unknown_records, rs_plural(recording->unknown_records));
    if (recording->header.flags & RS_REC_FLAG_SPAWNED)
        rs_messages_add(warnings, path,
                        "this process was spawned by the job, and counts under its rank in its own "
                        "MPI_COMM_WORLD");
    for (size_t i = 0; i < recording->notes.count; i++) {
        const char *text = rs_recording_name(recording, recording->notes.items[i]->text);

        if (text)
            rs_messages_add(warnings, path, "%s", text);
    }
    warn_of_losses(recording, path, warnings);
}
