/* run/roster.c: the tables of files and ranks, and what to say of those that are absent. */
#include "run/roster.h"

#include "base/sort.h"

#include <inttypes.h>

enum {
    RANGES_SHOWN = 8
};

static const struct rs_schema files_schema = {
    "info",
    (const struct rs_column[]){
        {"file", RS_TEXT, "file"},
        {"status", RS_TEXT, "status"},
        {"format", RS_TEXT, "format"},
        {"compression", RS_TEXT, "packed"},
        {"size_bytes", RS_SIZE, "size"},
        {"ranks", RS_TEXT, "ranks"},
        {"reason", RS_TEXT, "reason"},
        {"role", RS_TEXT, "used for"},
        {0},
    },
    "Files",
};

static const struct rs_schema ranks_schema = {
    "ranks",
    (const struct rs_column[]){
        {"rank", RS_INT, "rank"},
        {"world_size", RS_COUNTED, "of"},
        {"host", RS_TEXT, "host"},
        {"pid", RS_INT, "pid"},
        {"backend", RS_TEXT, "backend"},
        {"events", RS_COUNTED, "events"},
        {"captures", RS_COUNTED, "captures"},
        {"recorded_ns", RS_DURATION, "recorded"},
        {"start_ns", RS_INT},
        {"steps", RS_COUNTED, "steps"},
        {"first_step", RS_INT, "first"},
        {"last_step", RS_INT, "last"},
        {"cut_off", RS_BOOL, "cut off"},
        {0},
    },
    "Ranks",
};

struct rs_table *rs_roster_create(void)
{
    return rs_table_create(&ranks_schema);
}

/* The numbers of a rank's steps, sorted, with repeats. */
static rs_keys step_numbers(const struct rs_rank *rank)
{
    rs_keys numbers = {0};

    for (size_t i = 0; i < rank->steps.count; i++)
        RS_PUSH(&numbers, (struct rs_key){rank->steps.items[i].number});
    for (size_t i = 0; i < rank->step_totals.count; i++)
        if (rank->step_totals.items[i].step != RS_NO_STEP)
            RS_PUSH(&numbers, (struct rs_key){rank->step_totals.items[i].step});
    rs_keys_sort(&numbers);
    return numbers;
}

struct rs_roster_entry rs_roster_describe(const struct rs_rank *rank)
{
    struct rs_roster_entry entry = {RS_UNKNOWN, RS_UNKNOWN};
    rs_keys numbers = step_numbers(rank);

    if (numbers.count > 0)
        entry = (struct rs_roster_entry){numbers.items[0].major,
                                         numbers.items[numbers.count - 1].major};
    RS_VEC_FREE(&numbers);
    return entry;
}

void rs_roster_add(struct rs_table *ranks, const struct rs_rank *rank, struct rs_roster_entry entry)
{
    rs_keys numbers = step_numbers(rank);
    int64_t steps = 0, recorded_ns = RS_UNKNOWN;

    for (size_t i = 0; i < numbers.count; i++)
        steps += i == 0 || numbers.items[i].major != numbers.items[i - 1].major;
    for (size_t i = 0; i < rank->captures.count; i++)
        recorded_ns =
            rs_add(recorded_ns, rank->captures.items[i].end_ns - rank->captures.items[i].start_ns);
    rs_table_add(
        ranks, RS_ROW(rs_int(rank->number), rs_id(rank->world_size),
                      rs_text(rs_rank_text(rank, rank->host)), rs_int(rank->pid),
                      rs_text(rs_rank_text(rank, rank->backend)), rs_int(rank->richness),
                      rs_int((int64_t)rank->captures.count), rs_int(recorded_ns),
                      rs_int(rank->captures.count ? rank->captures.items[0].start_ns : RS_UNKNOWN),
                      rs_int(steps), rs_int(entry.first_step), rs_int(entry.last_step),
                      rs_int(rank->is_cut)));
    if (ranks)
        ranks->failed |= numbers.failed;
    RS_VEC_FREE(&numbers);
}

/* Adds the ranks that a source holds, or states without having been read. */
static void list_ranks(const struct rs_job_source *source, rs_keys *ranks)
{
    for (size_t i = 0; i < source->parts.count; i++)
        if (rs_source_rank(source, i) != RS_NONE)
            RS_PUSH(ranks, (struct rs_key){rs_source_rank(source, i)});
    if (!source->is_surveyed && source->source.inputs[0]->probe.states_rank)
        RS_PUSH(ranks, (struct rs_key){source->source.inputs[0]->probe.rank});
}

/* Empties `ranks`. NULL if there are none. */
static const char *describe(rs_keys *ranks, size_t most, struct rs_arena *arena)
{
    rs_ranges ranges = {0};

    rs_keys_sort(ranks);
    for (size_t i = 0; i < ranks->count; i++)
        if (i == 0 || ranks->items[i].major != ranks->items[i - 1].major)
            rs_ranges_append(&ranges, ranks->items[i].major);

    const char *text = ranges.count ? rs_ranges_describe(&ranges, most, arena) : NULL;
    arena->failed |= ranges.failed || ranks->failed;
    RS_VEC_FREE(&ranges);
    RS_VEC_FREE(ranks);
    return text;
}

static bool is_passed_over(const struct rs_job_source *source)
{
    return source->status == RS_NOT_A_TRACE && !rs_source_file(source)->is_named;
}

static const char *cause_of(const struct rs_job_source *source)
{
    return source->status == RS_OK ? NULL : source->messages.list.items[0].text;
}

static const char *status_of(const struct rs_job *job, const struct rs_job_source *source)
{
    bool is_chosen = false, is_used = false, is_of_other_run = false;

    if (rs_source_file(source)->is_read_in_part)
        return "read in part";
    if (source->status != RS_OK)
        return is_passed_over(source) ? "passed over" : "unreadable";
    for (size_t i = 0; i < source->parts.count; i++) {
        is_of_other_run |= rs_source_placement(source, i).is_of_other_run;
        if (rs_job_takes(job, source, i)) {
            is_chosen = true;
            is_used |= !source->parts.items[i].is_duplicate;
        }
    }
    return is_used           ? "used"
           : is_chosen       ? "duplicate"
           : is_of_other_run ? "other run"
                             : "not chosen";
}

struct rs_table *rs_roster_files(const struct rs_job *job)
{
    struct rs_table *table = rs_table_create(&files_schema);
    struct rs_arena arena = {0};

    for (size_t i = 0; table && i < job->files.count; i++) {
        const struct rs_job_file *file = &job->files.items[i];
        const struct rs_job_source *source =
            file->source == SIZE_MAX ? NULL : &job->sources.items[file->source];
        bool has_format = file->reader && !(source && source->status == RS_NOT_A_TRACE);
        rs_keys ranks = {0};

        if (source)
            list_ranks(source, &ranks);
        rs_table_add(table, RS_ROW(rs_text(file->input.file.path),
                                   rs_text(source ? status_of(job, source) : "passed over"),
                                   rs_text(has_format ? file->reader->name : NULL),
                                   rs_text(file->compression), rs_int(file->input.file.size_bytes),
                                   rs_text(describe(&ranks, SIZE_MAX, &arena)),
                                   rs_text(source ? cause_of(source) : file->input.passed_over),
                                   rs_text(source ? file->input.role : NULL)));
        table->failed |= arena.failed;
    }
    rs_arena_free(&arena);
    return table;
}

static enum rs_status explain_emptiness(const struct rs_job *job, struct rs_arena *arena,
                                        struct rs_error *error)
{
    const struct rs_job_source *failed = NULL;
    size_t failures = 0;
    rs_keys ranks = {0};

    for (size_t i = job->sources.count; i-- > 0;) {
        const struct rs_job_source *source = &job->sources.items[i];

        list_ranks(source, &ranks);
        if (source->status != RS_OK && !is_passed_over(source)) {
            failed = source;
            failures++;
        }
    }

    const char *present = describe(&ranks, RANGES_SHOWN, arena);
    if (present)
        return rs_fail(error, RS_BAD_INPUT, "--ranks %s chooses nothing: the readable ranks are %s",
                       rs_ranges_describe(&job->ranks, RANGES_SHOWN, arena), present);
    if (failed) {
        rs_fail(error, RS_OK, "%s%s", cause_of(failed),
                failures > 1 ? rs_arena_printf(arena, " (none of %zu files can be read)", failures)
                             : "");
        rs_error_prefix(error, rs_source_path(failed));
        return failed->status == RS_IO_ERROR ? RS_IO_ERROR : RS_BAD_INPUT;
    }
    if (job->files.count == 0)
        return rs_fail(error, RS_BAD_INPUT, "%.200s: no trace found: there are no files",
                       job->typed.paths);

    const struct rs_job_file *first = &job->files.items[0];
    const char *reason = first->source == SIZE_MAX ? first->input.passed_over
                                                   : cause_of(&job->sources.items[first->source]);
    return rs_fail(error, RS_BAD_INPUT, "%.200s: no trace found among %zu file%s (%s: %s)",
                   job->typed.paths, job->files.count, rs_plural(job->files.count),
                   first->input.file.path, reason ? reason : "it holds no rank");
}

static enum rs_status check_steps(const struct rs_job *job, const struct rs_table *ranks,
                                  struct rs_arena *arena, struct rs_error *error)
{
    int64_t first = RS_UNKNOWN, last = RS_UNKNOWN;

    for (size_t row = 0; row < ranks->row_count; row++) {
        if (job->steps.count == 0 || rs_table_get(ranks, row, "steps").number > 0)
            return RS_OK;
        first = rs_min(first, rs_table_get(ranks, row, "first_step").number);
        last = rs_max(last, rs_table_get(ranks, row, "last_step").number);
    }
    return rs_fail(
        error, RS_BAD_INPUT, "--steps %s chooses nothing: %s",
        rs_ranges_describe(&job->steps, RANGES_SHOWN, arena),
        first == RS_UNKNOWN
            ? "the input has no step marks"
            : rs_arena_printf(arena, "the steps go from %" PRId64 " to %" PRId64, first, last));
}

static void warn_of_sources(const struct rs_job *job, struct rs_messages *warnings)
{
    const struct rs_job_source *first_by_order = NULL;
    size_t by_order = 0, read = 0;
    bool has_other_ranks = false;

    for (size_t i = 0; i < job->sources.count; i++) {
        const struct rs_job_source *source = &job->sources.items[i];
        const struct rs_probe_result *probe = &source->source.inputs[0]->probe;
        int32_t rank = probe->states_rank ? probe->rank : source->path_rank;

        if (source->status == RS_OK && strcmp(status_of(job, source), "other run") == 0)
            continue;
        if (source->status == RS_OK) {
            rs_messages_append(warnings, &source->messages);
            by_order += source->by_order;
            read++;
            if (source->by_order && !first_by_order)
                first_by_order = source;
            has_other_ranks |= !source->by_order || source->fallback_rank != 0;
        } else if (is_passed_over(source) ||
                   (rank != RS_NONE && !rs_ranges_hold(&job->ranks, rank))) {
            continue;
        } else if (rs_source_file(source)->is_read_in_part) {
            rs_messages_add(warnings, rs_source_path(source), "read in part: %s", cause_of(source));
        } else if (rank != RS_NONE) {
            rs_messages_add(warnings, rs_source_path(source), "not read (rank %d): %s", rank,
                            cause_of(source));
        } else {
            rs_messages_add(warnings, rs_source_path(source), "not read: %s", cause_of(source));
        }
    }
    if (first_by_order && has_other_ranks)
        rs_messages_add(
            warnings, rs_source_path(first_by_order),
            "no rank is stated in %zu of %zu files, so they are numbered in file order, "
            "this one as %d; put rank<N> in their names to choose",
            by_order, read, first_by_order->fallback_rank);
}

static void warn_of_missing_ranks(const struct rs_job *job, const struct rs_table *ranks,
                                  struct rs_arena *arena, struct rs_messages *warnings)
{
    enum {
        LISTED_MAX = 1 << 22
    }; /* bounds the work for an absurd world size */
    int64_t world_size = 0;
    rs_ranges missing = {0};
    size_t row = 0;

    for (size_t i = 0; i < ranks->row_count; i++)
        world_size = rs_max(world_size, rs_table_get(ranks, i, "world_size").number);
    for (int64_t rank = 0; rank < world_size && rank < LISTED_MAX; rank++) {
        if (row < ranks->row_count && rs_table_row(ranks, row)[0].number == rank)
            row++;
        else if (rs_ranges_hold(&job->ranks, rank))
            rs_ranges_append(&missing, rank);

        /* Past the last rank that was read, the rest is one run. */
        struct rs_range *run = missing.count > 0 ? &missing.items[missing.count - 1] : NULL;
        if (row == ranks->row_count && job->ranks.count == 0 && run && run->first < rank &&
            run->last == rank && run->stride == 1)
            rank = run->last = rs_min(world_size, LISTED_MAX) - 1;
    }

    int64_t count = rs_ranges_length(&missing);
    if (count > 0)
        rs_messages_add(
            warnings, NULL, "%s%" PRId64 " of the job's %" PRId64 " ranks %s missing: %s",
            world_size > LISTED_MAX ? "at least " : "", count, world_size,
            count == 1 ? "is" : "are", rs_ranges_describe(&missing, RANGES_SHOWN, arena));
    arena->failed |= missing.failed;
    RS_VEC_FREE(&missing);
}

enum rs_status rs_roster_check(const struct rs_job *job, const struct rs_table *ranks,
                               struct rs_error *error, struct rs_messages *warnings)
{
    struct rs_arena arena = {0};
    enum rs_status status = ranks->row_count == 0 ? explain_emptiness(job, &arena, error)
                                                  : check_steps(job, ranks, &arena, error);

    if (status == RS_OK) {
        warn_of_sources(job, warnings);
        warn_of_missing_ranks(job, ranks, &arena, warnings);
    }
    if (arena.failed || rs_messages_failed(warnings))
        status = rs_fail_memory(error);
    rs_arena_free(&arena);
    return status;
}
