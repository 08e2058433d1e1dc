/* read/chrome/part.c: what a file says of its rank, and the work left once all events are in. */
#include "read/chrome/part.h"

#include "read/devices.h"

#include <inttypes.h>

/* Kineto states versions, and those of the profiler's options that are on. */
static void take_setup_item(struct rs_chrome_part *part, struct rs_bytes key,
                            struct rs_json_value value)
{
    if (rs_bytes_ends(key, "_version") || rs_bytes_is(key, "with_stack") ||
        rs_bytes_is(key, "record_shapes") || rs_bytes_is(key, "profile_memory"))
        RS_PUSH(&part->rank->setup,
                (struct rs_setup_item){rs_rank_intern(part->rank, key),
                                       rs_rank_intern(part->rank, rs_json_bytes(value))});
}

static void take_distributed_info(struct rs_chrome_part *part, struct rs_json_value info)
{
    struct rs_rank *rank = part->rank;
    struct rs_json_cursor cursor = rs_json_enter(info);
    struct rs_json_value config = RS_JSON_NONE;

    for (struct rs_json_value key, value; rs_json_next_member(&cursor, &key, &value);) {
        if (rs_bytes_is(rs_json_bytes(key), "rank"))
            rank->number = rs_chrome_small(rs_json_int(value));
        else if (rs_bytes_is(rs_json_bytes(key), "world_size"))
            rank->world_size = rs_chrome_small(rs_json_int(value));
        else if (rs_bytes_is(rs_json_bytes(key), "backend"))
            rank->backend = rs_chrome_intern(part, value);
        else if (rs_bytes_is(rs_json_bytes(key), "pg_config"))
            config = value;
        else
            take_setup_item(part, rs_json_bytes(key), value);
    }
    rs_chrome_take_group_config(part, config);
}

static void take_devices(struct rs_chrome_part *part, struct rs_json_value list)
{
    struct rs_json_cursor cursor = rs_json_enter(list);

    for (struct rs_json_value entry; rs_json_next_item(&cursor, &entry);) {
        struct rs_device device = {
            .number = rs_chrome_small(rs_json_int(rs_json_member(entry, "id"))),
            .name = rs_chrome_intern(part, rs_json_member(entry, "name")),
            .memory_bytes = rs_json_int(rs_json_member(entry, "totalGlobalMem")),
            .processors =
                (int32_t)rs_max(rs_chrome_small(rs_json_int(rs_json_member(entry, "numSms"))), 0),
        };

        if (device.number != RS_NONE)
            RS_PUSH(&part->rank->devices, device);
    }
}

void rs_chrome_take_member(struct rs_chrome_part *part, struct rs_bytes key,
                           struct rs_json_value value)
{
    if (rs_bytes_is(key, "distributedInfo"))
        take_distributed_info(part, value);
    else if (rs_bytes_is(key, "deviceProperties") || rs_bytes_is(key, "computeProperties"))
        take_devices(part, value);
    else if (rs_bytes_is(key, "host_name"))
        part->rank->host = rs_chrome_intern(part, value);
    else
        take_setup_item(part, key, value);
}

/* What our own timelines say of each rank. */
void rs_chrome_take_rank_facts(struct rs_chrome_part *part, const struct rs_json_record *record)
{
    struct rs_rank *rank = part->rank;
    struct rs_json_value args = rs_chrome_args(record);
    struct rs_json_cursor starts = rs_json_enter(rs_json_member(args, "later_captures_ns"));

    rank->host = rs_chrome_intern(part, rs_json_member(args, "host"));
    rank->pid = rs_json_int(rs_json_member(args, "pid"));
    rank->world_size = rs_chrome_small(rs_json_int(rs_json_member(args, "world_size")));
    rank->computes_between_calls = rs_json_int(rs_json_member(args, "computes_between_calls")) == 1;
    for (struct rs_json_value start; rs_json_next_item(&starts, &start);)
        RS_PUSH(&part->later_captures, rs_json_int(start));
}

/* From the first event to the last, cut where a timeline says that a later capture began. */
static void add_captures(struct rs_chrome_part *part)
{
    int64_t start_ns = part->first_ns;

    for (size_t i = 0; i < part->later_captures.count; i++) {
        int64_t next_ns = part->later_captures.items[i];

        if (next_ns > start_ns && next_ns <= part->last_ns) {
            RS_PUSH(&part->rank->captures, (struct rs_capture){start_ns, next_ns - 1});
            start_ns = next_ns;
        }
    }
    if (start_ns <= part->last_ns)
        RS_PUSH(&part->rank->captures, (struct rs_capture){start_ns, part->last_ns});
}

/* An end closes the latest open beginning of its row. */
static void pair_begins_and_ends(struct rs_chrome_part *part)
{
    struct rs_events *events = &part->rank->events;
    struct rs_key *marks = part->begins_and_ends.items;
    size_t open = 0; /* the stack of open beginnings overwrites the marks already seen */

    rs_keys_sort(&part->begins_and_ends);
    for (size_t i = 0; i < part->begins_and_ends.count; i++) {
        if (marks[i].item != RS_CHROME_END) {
            marks[open++] = marks[i];
        } else if (open == 0 || marks[open - 1].major != marks[i].major) {
            part->unpaired++;
        } else if (marks[--open].item != RS_NO_EVENT) {
            events->dur_ns[marks[open].item] = marks[i].minor - marks[open].minor;
        }
    }
    part->unpaired += (int64_t)open;
    for (size_t i = 0; i < open; i++)
        if (marks[i].item != RS_NO_EVENT)
            events->kind[marks[i].item] = RS_KIND_DROPPED;
}

static void add_steps(struct rs_chrome_part *part)
{
    const struct rs_events *events = &part->rank->events;

    for (size_t i = 0; i < part->step_marks.count; i++) {
        struct rs_key mark = part->step_marks.items[i];

        if (events->kind[mark.item] == RS_KIND_DROPPED)
            continue;
        if (rs_rank_device_of(part->rank, mark.item) != RS_NONE)
            events->kind[mark.item] = RS_KIND_DEVICE_MARK;
        else
            RS_PUSH(&part->rank->steps,
                    (struct rs_step){(int32_t)mark.major, events->start_ns[mark.item],
                                     rs_events_end_ns(events, mark.item)});
    }
}

static void size_copies_by_launch(struct rs_chrome_part *part)
{
    struct rs_events *events = &part->rank->events;

    for (size_t i = 0; part->launch_sizes.count > 0 && i < events->count; i++) {
        bool moves_bytes = events->kind[i] == RS_KIND_COPY || events->kind[i] == RS_KIND_MEMSET;

        if (moves_bytes && events->bytes[i] == RS_UNKNOWN) {
            const struct rs_key *size =
                rs_keys_last_up_to(&part->launch_sizes, events->launch[i], INT64_MAX);

            events->bytes[i] = size ? size->minor : RS_UNKNOWN;
        }
    }
}

static void warn_count(struct rs_sink *sink, const char *path, int64_t count, const char *verb,
                       const char *noun, const char *cause)
{
    if (count > 0)
        rs_messages_add(sink->warnings, path, "%s %" PRId64 " %s%s %s", verb, count, noun,
                        rs_plural(count), cause);
}

static bool ran_out_of_memory(struct rs_chrome_part *part)
{
    part->rank->failed |= part->scratch.failed || part->kernel_names.failed ||
                          part->meanings.failed || part->launch_sizes.failed ||
                          part->begins_and_ends.failed || part->uncategorised.failed ||
                          part->step_marks.failed || part->later_captures.failed ||
                          part->commands.failed || part->submissions.failed;
    return rs_rank_failed(part->rank);
}

void rs_chrome_finish(struct rs_chrome_part *part, struct rs_sink *sink, int64_t base_ns,
                      const char *path)
{
    const int64_t year_2001_ns = 1000000000000000000;
    struct rs_rank *rank = part->rank;

    if (ran_out_of_memory(part))
        return;
    pair_begins_and_ends(part);
    rs_chrome_name_tracks(part);
    rs_chrome_place_uncategorised(part);
    rs_chrome_place_commands(part);
    add_steps(part);
    rs_dependencies_link(&part->dependencies, &part->correlations, rank);
    rs_correlations_link(&part->correlations, rank);
    rs_correlations_free(&part->correlations);
    size_copies_by_launch(part);
    rs_chrome_join_comms(part);
    rs_stacks_close(&part->stacks, rank);
    rs_memory_changes_close(&part->memory_changes, rank);
    if (rs_rank_needs(rank, RS_FACET_CLASSES))
        rs_chrome_find_graphs(part);
    ran_out_of_memory(part);

    rank->facets |= RS_FACET_EVENTS;
    rank->is_start_up = part->captures_graphs && !part->runs_graphs;
    add_captures(part);
    /* A converter may have made the times absolute and left the base in place. */
    rs_sink_close(sink, rank, part->first_ns >= year_2001_ns ? 0 : base_ns, path);
    if (part->has_device_ranks && !part->is_merged && rank->world_size == RS_NONE)
        rs_sink_split_devices(sink, rank);

    warn_count(sink, path, part->lost_times, "left out", "event",
               "whose timestamp was lost (start and duration 0)");
    warn_count(sink, path, part->impossible_times, "left out", "event",
               "with a negative duration or an impossible time");
    warn_count(sink, path, part->unpaired, "left out", "B or E event", "without a partner");
    warn_count(sink, path, part->async_events, "left out", "asynchronous event",
               "(ph b or S), a kind that is not read");
    warn_count(sink, path, part->odd_names, "kept", "name",
               "with raw backslashes, control characters or bytes that are not UTF-8");
}

void rs_chrome_part_free(struct rs_chrome_part *part)
{
    RS_VEC_FREE(&part->later_captures);
    RS_VEC_FREE(&part->rows);
    rs_index_free(&part->row_index);
    RS_VEC_FREE(&part->scratch);
    rs_tuples_free(&part->lists);
    RS_VEC_FREE(&part->kernel_names);
    RS_VEC_FREE(&part->meanings);
    rs_correlations_free(&part->correlations);
    RS_VEC_FREE(&part->dependencies);
    rs_stacks_free(&part->stacks);
    RS_VEC_FREE(&part->memory_changes);
    RS_VEC_FREE(&part->launched_kernels);
    RS_VEC_FREE(&part->launch_sizes);
    RS_VEC_FREE(&part->begins_and_ends);
    RS_VEC_FREE(&part->uncategorised);
    RS_VEC_FREE(&part->commands);
    RS_VEC_FREE(&part->submissions);
    RS_VEC_FREE(&part->step_marks);
    for (int role = 0; role < RS_CHROME_ROLES; role++)
        RS_VEC_FREE(&part->host_calls[role]);
    RS_VEC_FREE(&part->comms);
    RS_VEC_FREE(&part->batch_types);
    rs_index_free(&part->group_index);
}
