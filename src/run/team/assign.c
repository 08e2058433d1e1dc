/* run/team/assign.c: shares tasks among processes: largest first, each to the least loaded process
 * among those that see most of its bytes. */
#include "run/team/internal.h"

static void weigh_views(const struct rs_job_source *source, int64_t *seen_bytes)
{
    for (size_t i = 0; i < source->source.count; i++) {
        const struct rs_job_file *file = (const struct rs_job_file *)source->source.inputs[i];

        for (size_t j = 0; j < file->place.view_count; j++)
            seen_bytes[file->place.views[j]] += file->input.file.size_bytes + 1;
    }
}

int *rs_team_assign(const struct rs_job *job, const struct rs_plan *plan)
{
    enum {
        OPENING_BYTES = 32 << 10 /* what opening a source costs, in bytes read */
    };
    size_t processes = (size_t)job->team->seat.processes;
    int *process_of = calloc(plan->tasks.count + 1, sizeof *process_of);
    int64_t *load = calloc(2 * processes, sizeof *load);

    if (!process_of || !load) {
        free(process_of);
        free(load);
        return NULL;
    }

    int64_t *seen_bytes = load + processes; /* by view */
    for (size_t i = 0; i < plan->tasks.count; i++) {
        const struct rs_task *task = &plan->tasks.items[i];
        size_t best = 0;

        memset(seen_bytes, 0, processes * sizeof *seen_bytes);
        for (size_t j = 0; j < task->count; j++)
            weigh_views(&job->sources.items[plan->members.items[task->first + j].item], seen_bytes);
        for (size_t process = 1; process < processes; process++) {
            int64_t more = seen_bytes[job->view_of[process]] - seen_bytes[job->view_of[best]];

            if (more > 0 || (more == 0 && load[process] < load[best]))
                best = process;
        }
        process_of[i] = (int)best;
        load[best] += task->size_bytes + (int64_t)task->count * OPENING_BYTES;
    }
    free(load);
    return process_of;
}
