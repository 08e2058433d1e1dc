/* read/recording/system.c: what a process asked of its files, and got of its processors. */
#include "read/recording/recording.h"

bool rs_conversion_is_posix(const struct rs_conversion *conversion, uint32_t backend)
{
    const char *name = rs_recording_name(conversion->recording, backend);

    return name && strcmp(name, "io") == 0;
}

void rs_convert_files(struct rs_conversion *conversion)
{
    const struct rs_recording *recording = conversion->recording;
    struct rs_rank *part = conversion->part;

    for (size_t i = 0; i < recording->files.count; i++) {
        const struct rs_rec_file *file = recording->files.items[i];
        const struct rs_rec_accesses *accesses = file->accesses;
        const char *interface =
            rs_conversion_is_posix(conversion, file->backend) ? "POSIX" : "MPI-IO";
        int64_t calls = 0;

        for (size_t kind = 0; kind < RS_REC_ACCESSES; kind++)
            calls = rs_add(calls, rs_stored_amount(accesses[kind].count));
        RS_PUSH(&part->file_totals,
                (struct rs_file_total){
                    rs_conversion_name(conversion, file->path),
                    rs_rank_intern(part, rs_bytes_of(interface)), calls,
                    rs_recording_duration_ns(recording, accesses[RS_REC_READS].ticks),
                    rs_recording_duration_ns(recording, accesses[RS_REC_WRITES].ticks),
                    rs_recording_duration_ns(recording, accesses[RS_REC_OTHER_ACCESS].ticks),
                    rs_stored_amount(accesses[RS_REC_READS].bytes),
                    rs_stored_amount(accesses[RS_REC_WRITES].bytes)});
    }
}

static uint32_t allowed_processors(struct rs_rank *part, const struct rs_rec_usage *usage)
{
    rs_ranges processors = {0};

    for (size_t i = 0; i < 64 * RS_COUNT(usage->allowed); i++)
        if (usage->allowed[i / 64] >> i % 64 & 1)
            rs_ranges_append(&processors, (int64_t)i);

    uint32_t id = rs_rank_intern_members(part, &processors);
    RS_VEC_FREE(&processors);
    return id;
}

/* The thread that spent the longest in calls stands for the process. */
static const struct rs_rec_usage *main_usage(struct rs_conversion *conversion)
{
    const struct rs_recording *recording = conversion->recording;
    size_t count = recording->threads.count + 1;
    double *ticks = RS_NEW(&conversion->arena, double, count);
    const struct rs_rec_usage *found = NULL;

    for (size_t i = 0; ticks && i < recording->totals.count; i++) {
        const struct rs_rec_total *row = recording->totals.items[i];

        if (row->measure == RS_REC_CALL_TICKS && !row->detail && row->head.thread < count)
            ticks[row->head.thread] += (double)row->total;
    }
    for (size_t i = 0; ticks && i < recording->usages.count; i++) {
        const struct rs_rec_usage *usage = recording->usages.items[i];

        if (usage->head.thread < count && usage->span_ns > 0 &&
            (!found || ticks[usage->head.thread] > ticks[found->head.thread]))
            found = usage;
    }
    return found;
}

/* Every thread of a team passes its barriers, where it also runs tasks. */
static void add_openmp(const struct rs_recording *recording, struct rs_processor_use *use)
{
    int64_t task_ns = 0;

    for (size_t i = 0; i < recording->totals.count; i++) {
        const struct rs_rec_total *row = recording->totals.items[i];
        const char *text = rs_recording_name(recording, row->name);
        struct rs_bytes name = rs_bytes_of(text ? text : "");
        int64_t row_ns = rs_recording_duration_ns(recording, row->total);

        if (row->measure != RS_REC_CALL_TICKS || row->detail || !rs_bytes_starts(name, "omp "))
            continue;
        use->threads += rs_bytes_is(name, "omp barrier");
        if (rs_bytes_is(name, "omp parallel"))
            use->parallel_ns = rs_max(use->parallel_ns, row_ns);
        else if (rs_bytes_is(name, "omp task"))
            task_ns = rs_add(task_ns, row_ns);
        else if (rs_bytes_is(name, "omp barrier") || rs_bytes_is(name, "omp taskgroup") ||
                 rs_bytes_ends(name, "wait"))
            use->thread_wait_ns = rs_add(use->thread_wait_ns, row_ns);
    }
    use->thread_wait_ns = rs_max(use->thread_wait_ns - task_ns, 0);
}

void rs_convert_usage(struct rs_conversion *conversion)
{
    const struct rs_recording *recording = conversion->recording;
    const struct rs_rec_usage *usage = main_usage(conversion);

    if (!usage || rs_recording_is_bystander(recording))
        return;

    struct rs_processor_use use = {
        allowed_processors(conversion->part, usage),
        rs_stored_number((int32_t)usage->processors),
        rs_stored_amount(usage->span_ns),
        rs_stored_amount(usage->cpu_ns),
        rs_max(rs_stored_amount(usage->process_cpu_ns), rs_stored_amount(usage->cpu_ns)),
        rs_stored_amount(usage->voluntary_switches),
        rs_stored_amount(usage->involuntary_switches),
        usage->knows_preemption ? rs_stored_amount(usage->preempted_in_calls_ns) : RS_UNKNOWN,
        usage->knows_preemption ? rs_stored_amount(usage->preempted_between_ns) : RS_UNKNOWN,
        recording->header.flags & RS_REC_FLAG_SILENT_OPENMP,
    };
    add_openmp(recording, &use);
    RS_PUSH(&conversion->part->processor_uses, use);
}
