/* bench/timeline/writer.c: times the timeline writer alone, on ranks that are already in memory.
 * Usage: bench_writer TRACE OUTPUT. It prints the slices written, the bytes and the seconds. */
#include "render/timeline/timeline.h"
#include "run/job.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static enum rs_status write_rank(void *path, const struct rs_rank *rank, struct rs_error *error)
{
    bool *is_shown = malloc(rank->events.count + 1);
    struct rs_timeline *timeline = NULL;
    struct rs_timeline_counts counts = {0};

    if (!is_shown)
        return rs_fail_memory(error);
    memset(is_shown, true, rank->events.count);

    double start = now();
    enum rs_status status =
        rs_timeline_open(path, rank->captures.items[0].start_ns, error, &timeline);
    if (status == RS_OK) {
        status =
            rs_timeline_add(timeline, &(struct rs_timeline_rank){rank, "rank", is_shown}, error);
        counts = rs_timeline_counts(timeline);
    }
    status = rs_timeline_close(timeline, status, error);
    printf("%" PRId64 " %" PRId64 " %f\n", counts.slices, counts.size_bytes, now() - start);
    free(is_shown);
    return status;
}

int main(int argc, char **argv)
{
    struct rs_job_request request = {(const char *const *)argv + 1, 1, &(struct rs_settings){0}};
    struct rs_error error = {"usage: bench_writer TRACE OUTPUT"};
    struct rs_messages warnings = {0};
    struct rs_job *job = NULL;
    enum rs_status status = argc == 3 ? rs_job_open(&request, &error, &job) : RS_BAD_USAGE;

    if (status == RS_OK)
        status =
            rs_job_visit(job, &(struct rs_visit){RS_NEED_EVERYTHING, NULL, write_rank, argv[2]},
                         &error, &warnings);
    if (status != RS_OK)
        fprintf(stderr, "%s\n", error.message);
    rs_messages_free(&warnings);
    rs_job_close(job);
    return status != RS_OK;
}
