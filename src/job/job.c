/* job/job.c: makes the job's model, and tells what could not be matched. */
#include "job/assembly.h"

#include "base/units.h"

const struct rs_schema rs_job_clocks = {
    "clocks",
    (const struct rs_column[]){
        {"rank", RS_INT, "rank"},
        {"offset_ns", RS_DURATION, "offset"},
        {"uncertainty_ns", RS_DURATION, "+/-"},
        {"drift_ppm", RS_REAL, "drift ppm"},
        {"at_ns", RS_INT},
        {"host", RS_TEXT, "host"},
        {0},
    },
    "Each rank's clock minus the lowest rank's, at the start (estimated)",
};

static int compare_rank(const void *rank, const void *member)
{
    return rs_compare(*(const int64_t *)rank, ((const struct rs_member *)member)->rank);
}

uint32_t rs_job_model_member(const struct rs_job_model *job, int64_t rank)
{
    const struct rs_member *member =
        bsearch(&rank, job->members, job->member_count, sizeof *member, compare_rank);

    return member ? (uint32_t)(member - job->members) : RS_NO_BUCKET;
}

static void destroy(void *attachment)
{
    struct rs_job_model *job = attachment;

    rs_table_destroy(job->pipeline.chunks);
    rs_table_destroy(job->pipeline.slots);
    rs_arena_free(&job->arena);
    free(job);
}

static void tell_clocks(const struct rs_job_model *job, bool have_moved, struct rs_result *result)
{
    struct rs_table *table = rs_result_add(result, &rs_job_clocks);
    int64_t farthest_ns = 0, worst_ns = 0, untied = 0;

    for (size_t i = 0; i < job->member_count; i++) {
        const struct rs_member *member = &job->members[i];
        bool is_tied = member->uncertainty_ns != RS_UNKNOWN;
        bool is_placed = is_tied || member->clock.offset_ns != 0;

        rs_table_add(table, RS_ROW(rs_int(member->rank),
                                   rs_int(is_placed ? member->clock.offset_ns : RS_UNKNOWN),
                                   rs_int(member->uncertainty_ns),
                                   rs_real(is_placed ? 1e6 * member->clock.drift : NAN),
                                   rs_int(member->clock.at_ns), rs_text(member->host)));
        farthest_ns = rs_max(farthest_ns, is_tied ? llabs(member->clock.offset_ns) : 0);
        worst_ns = rs_max(worst_ns, member->uncertainty_ns);
        untied += !is_tied;
    }
    if (table)
        table->only_on_request = true;
    if (have_moved && farthest_ns > 0)
        rs_messages_add(&result->notes, NULL,
                        "The ranks' clocks differ by up to %s, and are aligned to within about %s.",
                        rs_human_time(farthest_ns).text, rs_human_time(worst_ns).text);
    if (job->clock_jump.size_ns > 0)
        rs_messages_add(&result->notes, NULL,
                        "The clocks of ranks %d and %d jump apart by %s, so waiting and step times "
                        "may be wrong.",
                        job->clock_jump.ranks[0], job->clock_jump.ranks[1],
                        rs_human_time(job->clock_jump.size_ns).text);
    if (untied > 0 && job->matched > 0)
        rs_messages_add(&result->notes, NULL,
                        "Nothing pairs the clock%s of %s rank%s to the lowest rank's.",
                        rs_plural(untied), rs_human_count(untied).text, rs_plural(untied));
}

/* Where calls are left out, the ranks' first ones differ anyway. */
static bool is_excerpt(const struct rs_job_model *job)
{
    for (size_t i = 0; i < job->member_count; i++)
        if (job->members[i].untraced_ns > 0)
            return true;
    return false;
}

static bool lacks_partners(const struct rs_job_model *job)
{
    return job->unmatched > 0 && job->member_count > 1 && !is_excerpt(job);
}

static bool lacks_members(const struct rs_job_model *job)
{
    return job->incomplete > 0 &&
           (job->world_size != (int64_t)job->member_count || !is_excerpt(job));
}

static void tell_matches(const struct rs_job_model *job, struct rs_messages *notes)
{
    if (job->hidden_comm_options)
        rs_messages_add(notes, NULL,
                        "A kernel begins apart on the ranks and ends together, as a collective "
                        "does, but counts as computation. If it communicates, add%s",
                        job->hidden_comm_options);
    if (job->rounding_ns > 0)
        rs_messages_add(
            notes, NULL,
            "The start times are rounded, so waiting, steps and any pipeline are unknown.");
    else if (lacks_partners(job))
        rs_messages_add(notes, NULL,
                        "%s of %s communications are not matched: their partners are absent or in "
                        "doubt, so their waiting is unknown.",
                        rs_human_count(job->unmatched).text,
                        rs_human_count(job->unmatched + job->matched).text);
    if (job->has_inferred_groups)
        rs_messages_add(notes, NULL,
                        "Collectives name no group, so ranks whose calls end together are taken "
                        "for one. Waiting for any other member counts as transfer.");
    if (lacks_members(job))
        rs_messages_add(
            notes, NULL,
            "%s matched call%s lack%s members of the group, so waiting cannot be told from "
            "transfer there.",
            rs_human_count(job->incomplete).text, rs_plural(job->incomplete),
            job->incomplete == 1 ? "s" : "");
}

/* Without numbers, so that all tiles say the same. */
static void tell_matches_of_tile(const struct rs_job_model *job, struct rs_messages *notes)
{
    if (lacks_partners(job))
        rs_messages_add(notes, NULL,
                        "Some communications are not matched: their partners are absent, in doubt "
                        "or far off in time, so their waiting is unknown.");
    if (lacks_members(job))
        rs_messages_add(notes, NULL,
                        "Some matched calls lack members of the group, so waiting cannot be told "
                        "from transfer there.");
}

static enum rs_status job_prepare(const struct rs_settings *settings, struct rs_error *error,
                                  unsigned *needs)
{
    (void)needs;
    return rs_layout_check(settings, error);
}

static enum rs_status job_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    struct rs_result *result = finishing->result;
    struct rs_job_model *job = calloc(1, sizeof *job);
    bool have_moved = false;

    if (!job)
        return rs_fail_memory(error);
    result->attachment = job;
    result->destroy_attachment = destroy;
    job->workers = finishing->workers;
    rs_job_model_gather_members(job, finishing);
    if (!job->arena.failed)
        rs_job_model_find_pipeline(job, finishing);
    if (!job->arena.failed && job->member_count > 0)
        rs_job_model_gather_calls(job, finishing);
    if (!job->arena.failed && job->member_count > 0) {
        enum rs_status status = rs_job_model_lay_out(job, finishing, error);

        if (status != RS_OK)
            return status;
        rs_job_model_match(job);
    }
    if (!job->arena.failed)
        have_moved = rs_job_model_align_clocks(job);
    if (!job->arena.failed)
        rs_job_model_find_waits(job);
    if (!job->arena.failed)
        rs_job_model_find_steps(job);
    if (!job->arena.failed)
        rs_job_model_find_hidden_comms(job, finishing->partials[RS_JOB_KERNELS]);
    if (job->arena.failed)
        return rs_fail_memory(error);
    if (finishing->section <= 1)
        tell_clocks(job, have_moved, result);
    (finishing->section ? tell_matches_of_tile : tell_matches)(job, &result->notes);
    return RS_OK;
}

const struct rs_analysis rs_analysis_job = {
    .name = "job",
    .partials = {&rs_pipeline_members, &rs_pipeline_steps, &rs_pipeline_chunks, &rs_pipeline_slots,
                 &rs_job_model_ends, &rs_job_model_members, &rs_job_model_kernels,
                 &rs_blocks_schema, &rs_blocks_schema},
    .needs = RS_OUTLINE_NEEDS,
    .prepare = job_prepare,
    .map = rs_job_model_map,
    .finish = job_finish,
};
