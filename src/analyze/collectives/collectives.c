/* analyze/collectives/collectives.c: each collective's waiting, transfer and bandwidth. */
#include "analyze/analysis.h"
#include "analyze/collectives/instances.h"
#include "analyze/collectives/kept_waits.h"
#include "analyze/collectives/sums.h"
#include "analyze/collectives/waits.h"
#include "base/units.h"

/* clang-format off */
#define SUM_COLUMNS \
    {"calls", RS_COUNTED, "calls"}, \
    {"bytes", RS_SIZE, "bytes"}, \
    {"total_ns", RS_DURATION, "total"}, \
    {"wait_ns", RS_DURATION, "wait"}, \
    {"transfer_ns", RS_DURATION, "transfer"}, \
    {"algbw_gbps", RS_REAL, "alg GB/s"}, \
    {"busbw_gbps", RS_REAL, "bus GB/s"}, \
    {"least_busbw_gbps", RS_REAL, "bus at least"}, \
    {"matched", RS_COUNTED}, \
    {"exposed_ns", RS_DURATION}, \
    {"mean_skew_ns", RS_DURATION}, \
    {"max_skew_ns", RS_DURATION}
/* clang-format on */

static const struct rs_schema by_rank = {
    "collectives",
    (const struct rs_column[]){{"rank", RS_INT, "rank"},
                               {"op", RS_TEXT, "op"},
                               {"group", RS_TEXT, "group"},
                               {"host", RS_TEXT},
                               SUM_COLUMNS,
                               {"description", RS_TEXT},
                               {0}},
    "By rank (wait: until the last member came)",
};

static const struct rs_schema by_group = {
    "operations",
    (const struct rs_column[]){{"op", RS_TEXT, "op"},
                               {"group", RS_TEXT, "group"},
                               {"kind", RS_TEXT, "kind"},
                               {"group_size", RS_COUNTED, "size"},
                               SUM_COLUMNS,
                               {"description", RS_TEXT},
                               {0}},
    "By operation and group, summed over ranks (skew: last arrival minus first, on average)",
};

static const struct rs_schema by_size = {
    "sizes",
    (const struct rs_column[]){{"op", RS_TEXT, "op"},
                               {"kind", RS_TEXT, "kind"},
                               {"min_bytes", RS_SIZE, "from"},
                               {"max_bytes", RS_SIZE, "to"},
                               SUM_COLUMNS,
                               {"description", RS_TEXT},
                               {0}},
    "By a rank's input size",
};

/* What inputs without single calls state. */
static const struct rs_schema stated = {
    "stated",
    (const struct rs_column[]){{"rank", RS_INT, .fold = RS_KEY},
                               {"op", RS_INT, .fold = RS_KEY},
                               {"group", RS_TEXT, .fold = RS_KEY},
                               {"group_size", RS_INT, .fold = RS_KEY},
                               {"calls", RS_COUNTED, .fold = RS_SUM},
                               {"bytes", RS_SIZE, .fold = RS_SUM},
                               {"total_ns", RS_DURATION, .fold = RS_SUM},
                               {0}},
};

static const struct rs_schema benchmarks = {
    "benchmarks",
    (const struct rs_column[]){{"rank", RS_INT},
                               {"op", RS_INT},
                               {"variant", RS_TEXT},
                               {"group_size", RS_INT},
                               {"calls", RS_COUNTED},
                               {"in_bytes", RS_SIZE},
                               {"time_ns", RS_DURATION},
                               {0}},
};

/* Each group's name for people, or else its members. */
static const struct rs_schema descriptions = {
    "descriptions",
    (const struct rs_column[]){{"group", RS_TEXT, .fold = RS_KEY}, {"description", RS_TEXT}, {0}},
};

/* Rows of the three tables, with all of struct rs_call_sums. */
static const struct rs_schema summed = {
    "sums",
    (const struct rs_column[]){{"table", .fold = RS_KEY},
                               {"key", .fold = RS_KEY},
                               {"rank"},
                               {"op", RS_TEXT},
                               {"group", RS_TEXT},
                               {"kind", RS_TEXT},
                               {"host", RS_TEXT},
                               {"group_size"},
                               {"min_bytes", .fold = RS_MIN},
                               {"max_bytes"},
                               {"calls", .fold = RS_SUM},
                               {"matched", .fold = RS_SUM},
                               {"bytes", .fold = RS_SUM},
                               {"total_ns", .fold = RS_SUM},
                               {"wait_ns", .fold = RS_SUM},
                               {"transfer_ns", .fold = RS_SUM},
                               {"exposed_ns", .fold = RS_SUM},
                               {"skew_ns", .fold = RS_SUM},
                               {"most_skew_ns"},
                               {"moving_bytes", RS_REAL, .fold = RS_SUM},
                               {"moving_bus_bytes", RS_REAL, .fold = RS_SUM},
                               {"moving_ns", RS_REAL, .fold = RS_SUM},
                               {"all_bus_bytes", RS_REAL, .fold = RS_SUM},
                               {"all_ns", RS_REAL, .fold = RS_SUM},
                               {0}},
};

enum {
    STATED,
    BENCHMARKS,
    DESCRIPTIONS,
    SUMS,
    WAITS,
    INSTANCES,
    CLOCKS
};

static const struct rs_schema *const tables[] = {&by_rank, &by_group, &by_size};

enum {
    BY_RANK,
    BY_GROUP,
    BY_SIZE,
    HEAD_COLUMNS = 4
};

/* A row in the making. Its first cells say which calls it holds. */
struct row {
    uint64_t key;
    union rs_cell head[HEAD_COLUMNS];
    struct rs_call_sums sums;
};

struct rows {
    RS_VEC(struct row) list;
    struct rs_numbering keys;
    struct row spare; /* takes the sums once memory has run out */
};

struct study {
    const struct rs_job_model *job;
    struct rows ranks, groups, sizes;
};

/* Where one call, or one stated sum, belongs. */
struct subject {
    uint32_t member;
    enum rs_op op;
    const char *group, *kind;
    uint64_t group_key;
    int64_t group_size;
};

static struct row *row_of(struct rows *rows, uint64_t key, struct rs_row head)
{
    uint32_t number = rs_numbering_take(&rows->keys, key);

    if (number == rows->list.count &&
        RS_PUSH(&rows->list, (struct row){key, .sums = rs_call_sums_none()}))
        memcpy(rows->list.items[number].head, head.cells, sizeof rows->spare.head);
    return number < rows->list.count ? &rows->list.items[number] : &rows->spare;
}

static uint64_t hash_text(const char *text)
{
    return text ? rs_hash_text(text) : 1;
}

static struct row *rank_row(struct study *study, struct subject subject)
{
    const struct rs_member *member = &study->job->members[subject.member];

    return row_of(&study->ranks,
                  rs_key_join(rs_key_join(subject.group_key, subject.op), member->rank),
                  RS_ROW(rs_int(member->rank), rs_text(rs_op_name(subject.op)),
                         rs_text(subject.group), rs_text(member->host)));
}

static struct row *group_row(struct study *study, struct subject subject)
{
    return row_of(&study->groups,
                  rs_key_join(rs_key_join(subject.group_key, subject.op), subject.group_size),
                  RS_ROW(rs_text(rs_op_name(subject.op)), rs_text(subject.group),
                         rs_text(subject.kind), rs_int(subject.group_size)));
}

/* A row for each power of two. */
static struct row *size_row(struct study *study, const struct rs_call *call,
                            enum rs_group_kind kind)
{
    int power = call->bytes ? __builtin_clzll((uint64_t)call->bytes) : 64;
    struct row *row =
        row_of(&study->sizes, (uint64_t)(power << 16 | call->op << 8) | kind,
               RS_ROW(rs_text(rs_op_name(call->op)), rs_text(rs_group_kind_name(kind)),
                      rs_int(call->bytes), rs_int(call->bytes)));

    row->head[2].number = rs_min(row->head[2].number, call->bytes);
    row->head[3].number = rs_max(row->head[3].number, call->bytes);
    return row;
}

static void add_calls(struct study *study, struct rs_arena *scratch)
{
    const struct rs_job_model *job = study->job;
    uint64_t *group_keys = RS_NEW(scratch, uint64_t, job->channel_count);

    for (size_t i = 0; group_keys && i < job->channel_count; i++)
        group_keys[i] = hash_text(job->channels[i].group);
    for (size_t i = 0; group_keys && i < job->call_count; i++) {
        const struct rs_call *call = &job->calls[i];

        if (call->channel == RS_NO_BUCKET || call->flags & RS_CALL_IN_MARGIN)
            continue;

        const struct rs_channel *channel = &job->channels[call->channel];
        struct subject subject = {call->member,
                                  call->op,
                                  channel->group,
                                  rs_group_kind_name(channel->kind),
                                  group_keys[call->channel],
                                  channel->size};

        rs_call_sums_add_call(&rank_row(study, subject)->sums, job, call);
        rs_call_sums_add_call(&group_row(study, subject)->sums, job, call);
        if (call->bytes >= 0)
            rs_call_sums_add_call(&size_row(study, call, channel->kind)->sums, job, call);
    }
}

static void add_stated(struct study *study, struct rs_table *table)
{
    rs_table_sort(table, "rank");
    for (size_t row = 0; row < table->row_count; row++) {
        const union rs_cell *cells = rs_table_row(table, row);
        struct subject subject = {rs_job_model_member(study->job, cells[0].number),
                                  (enum rs_op)cells[1].number,
                                  cells[2].text,
                                  NULL,
                                  hash_text(cells[2].text),
                                  cells[3].number};

        for (int i = 0; i < 2; i++)
            rs_call_sums_add_total(&(i ? group_row : rank_row)(study, subject)->sums, subject.op,
                                   subject.group_size, cells[4].number, cells[5].number,
                                   cells[6].number);
    }
}

/* A benchmark has no groups, so its variants stand in their place. Each size keeps its own row. */
static void add_benchmarks(struct study *study, struct rs_table *table)
{
    rs_table_sort(table, "rank");
    for (size_t row = 0; row < table->row_count; row++) {
        const union rs_cell *cells = rs_table_row(table, row);
        struct rs_benchmark timed = {(enum rs_op)cells[1].number,
                                     0,
                                     (int32_t)cells[3].number,
                                     cells[4].number,
                                     cells[5].number,
                                     cells[6].number};
        struct subject subject = {rs_job_model_member(study->job, cells[0].number),
                                  timed.op,
                                  cells[2].text,
                                  NULL,
                                  hash_text(cells[2].text),
                                  timed.group_size};
        uint64_t key = rs_key_join(rs_key_join(subject.group_key, timed.op), timed.in_bytes);

        rs_call_sums_add_benchmark(&rank_row(study, subject)->sums, &timed);
        rs_call_sums_add_benchmark(&group_row(study, subject)->sums, &timed);
        rs_call_sums_add_benchmark(
            &row_of(&study->sizes, key,
                    RS_ROW(rs_text(rs_op_name(timed.op)), cells[2], cells[5], cells[5]))
                 ->sums,
            &timed);
    }
}

/* Moves the rows into the partial table. */
static void keep_rows(struct rs_finishing *finishing, int which, struct rows *rows)
{
    struct rs_table *table = finishing->partials[SUMS];
    const union rs_cell none = rs_int(RS_UNKNOWN), no_text = rs_text(NULL);

    for (size_t i = 0; i < rows->list.count; i++) {
        const struct row *row = &rows->list.items[i];
        struct rs_call_sums sums = row->sums;
        struct rs_row whole = RS_ROW(
            rs_int(which), rs_int((int64_t)row->key), none, no_text, no_text, no_text, no_text,
            none, none, none, rs_int(sums.calls), rs_int(sums.matched), rs_int(sums.bytes),
            rs_int(sums.total_ns), rs_int(sums.wait_ns), rs_int(sums.transfer_ns),
            rs_int(sums.exposed_ns), rs_int(sums.skew_ns), rs_int(sums.most_skew_ns),
            rs_real(sums.moving.algorithm_bytes), rs_real(sums.moving.bus_bytes),
            rs_real(sums.moving.time_ns), rs_real(sums.all.bus_bytes), rs_real(sums.all.time_ns));
        union rs_cell cells[RS_COLUMNS_MAX];

        memcpy(cells, whole.cells, whole.count * sizeof *cells);
        for (size_t j = 0; j < HEAD_COLUMNS; j++)
            cells[rs_table_column(table, tables[which]->columns[j].name)] = row->head[j];
        rs_table_add(table, (struct rs_row){cells, whole.count});
    }
    finishing->scratch->failed |= rows->list.failed;
    RS_VEC_FREE(&rows->list);
    rs_numbering_free(&rows->keys, finishing->scratch);
}

static enum rs_status collectives_sum(struct rs_finishing *finishing, struct rs_error *error)
{
    struct study study = {rs_job_model_of(finishing->used[0])};
    const struct rs_table *clocks = rs_result_find(finishing->used[0], "clocks");

    (void)error;
    add_calls(&study, finishing->scratch);
    add_stated(&study, finishing->partials[STATED]);
    add_benchmarks(&study, finishing->partials[BENCHMARKS]);
    keep_rows(finishing, BY_RANK, &study.ranks);
    keep_rows(finishing, BY_GROUP, &study.groups);
    keep_rows(finishing, BY_SIZE, &study.sizes);
    rs_waits_sum(rs_job_places_of(finishing->used[1]), finishing->partials[WAITS]);
    rs_instances_sum(study.job, finishing->partials[INSTANCES]);
    if (clocks)
        rs_table_merge(finishing->partials[CLOCKS], clocks);
    if (study.job->member_count == 1 && study.job->unmatched > 0 &&
        finishing->partials[STATED]->row_count == 0)
        rs_messages_add(&finishing->result->notes, NULL,
                        "With one rank, waiting cannot be told from transfer. Give the traces of "
                        "all ranks.");
    return RS_OK;
}

static bool collectives_add_up(const struct rs_settings *settings, bool has_gaps)
{
    (void)settings;
    (void)has_gaps;
    return true;
}

static int compare_group(const void *group, const void *row)
{
    return rs_compare_natural(group, ((const union rs_cell *)row)->text);
}

static const char *description_of(const struct rs_table *known, const char *group)
{
    const union rs_cell *row = group && known->row_count > 0
                                   ? bsearch(group, known->cells.items, known->row_count,
                                             known->column_count * sizeof *row, compare_group)
                                   : NULL;

    return row ? row[1].text : NULL;
}

static void show_descriptions(struct rs_table *table)
{
    table->columns[rs_table_column(table, "group")].label = NULL;
    table->columns[rs_table_column(table, "description")].label = "group";
}

static struct rs_table *add_instances(struct rs_finishing *finishing)
{
    struct rs_table *worst = finishing->partials[INSTANCES];
    struct rs_table *table = rs_result_add(finishing->result, &rs_instances_schema);
    bool is_described = true;

    rs_instances_finish(worst);
    for (size_t row = 0; table && row < worst->row_count; row++) {
        const char *name = rs_table_get(worst, row, "group").text;
        const char *description = description_of(finishing->partials[DESCRIPTIONS], name);
        union rs_cell cells[RS_COLUMNS_MAX];

        memcpy(cells, rs_table_row(worst, row), worst->column_count * sizeof *cells);
        cells[rs_table_column(table, "description")] = rs_text(description);
        rs_table_add(table, (struct rs_row){cells, worst->column_count});
        is_described &= description || !name;
    }
    if (table && is_described && table->row_count > 0)
        show_descriptions(table);
    return rs_table_failed(worst) ? NULL : table;
}

static struct rs_table *add_table(struct rs_finishing *finishing, int which, const char *order)
{
    const struct rs_table *sums = finishing->partials[SUMS];
    struct rs_table *table = rs_result_add(finishing->result, tables[which]);
    int group = table ? rs_table_column(table, "group") : -1;
    bool is_described = group >= 0;

    for (size_t row = 0; row < sums->row_count; row++) {
        if (rs_table_row(sums, row)->number != which)
            continue;

#define CELL(name) rs_table_get(sums, row, name)
#define HEAD(i) CELL(tables[which]->columns[i].name)
        const char *name = CELL("group").text;
        const char *description = description_of(finishing->partials[DESCRIPTIONS], name);
        struct rs_throughput moving = {CELL("moving_bytes").real, CELL("moving_bus_bytes").real,
                                       CELL("moving_ns").real};
        struct rs_throughput all = {.bus_bytes = CELL("all_bus_bytes").real, CELL("all_ns").real};
        int64_t matched = CELL("matched").number;

        is_described &= description || !name;
        rs_table_add(
            table,
            RS_ROW(HEAD(0), HEAD(1), HEAD(2), HEAD(3), CELL("calls"), CELL("bytes"),
                   CELL("total_ns"), CELL("wait_ns"), CELL("transfer_ns"),
                   rs_real(rs_algorithm_gbps(moving)), rs_real(rs_bus_gbps(moving)),
                   rs_real(CELL("transfer_ns").number != RS_UNKNOWN ? NAN : rs_bus_gbps(all)),
                   rs_int(matched), CELL("exposed_ns"),
                   rs_int(matched ? CELL("skew_ns").number / matched : RS_UNKNOWN),
                   CELL("most_skew_ns"), rs_text(description)));
#undef HEAD
#undef CELL
    }
    rs_table_sort(table, order);
    if (is_described && table->row_count > 0) {
        show_descriptions(table);
    } else if (table && group < 0) {
        rs_table_remove_column(table, "description");
    }
    return table;
}

static const char *group_with(const struct rs_rank *rank, const struct rs_collective_total *total)
{
    uint32_t name = total->group;

    for (size_t i = 0; !total->group && total->members && i < rank->groups.count; i++) {
        if (rank->groups.items[i].members != total->members)
            continue;
        /* Several groups of the same members were summed as one. */
        if (name)
            return NULL;
        name = rank->groups.items[i].name;
    }
    return rs_rank_text(rank, name);
}

static bool has_timed_calls(const struct rs_rank *rank)
{
    for (size_t i = 0; i < rank->comms.count; i++)
        if (rank->comms.items[i].event != RS_NO_EVENT)
            return true;
    return false;
}

/* MPI's communicators have ids that nobody knows them by. */
static void describe_groups(const struct rs_rank *rank, struct rs_table *table)
{
    enum {
        RANGES_SHOWN = 4
    };
    struct rs_arena arena = {0};

    for (size_t i = 0; rank->computes_between_calls && i < rank->groups.count; i++) {
        const struct rs_group *group = &rank->groups.items[i];
        const char *text = rs_rank_text(rank, group->description);
        rs_ranges members = text ? (rs_ranges){0} : rs_rank_members(rank, group);

        if (members.count > 0)
            text = rs_arena_printf(&arena, "ranks %s",
                                   rs_ranges_describe(&members, RANGES_SHOWN, &arena));
        if (group->name && text)
            rs_table_add(table, RS_ROW(rs_text(rs_rank_text(rank, group->name)), rs_text(text)));
        table->failed |= members.failed || arena.failed;
        RS_VEC_FREE(&members);
    }
    rs_arena_free(&arena);
}

static enum rs_status collectives_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                                      struct rs_error *error)
{
    bool is_timed = has_timed_calls(rank);

    (void)error;
    describe_groups(rank, mapping->partials[DESCRIPTIONS]);
    /* The sums are of the whole run, whose calls other tiles have. */
    if (rank->tiles.count > 0)
        return RS_OK;
    for (size_t i = 0; i < rank->benchmarks.count; i++) {
        const struct rs_benchmark *timed = &rank->benchmarks.items[i];

        rs_table_add(mapping->partials[BENCHMARKS],
                     RS_ROW(rs_int(rank->number), rs_int(timed->op),
                            rs_text(rs_rank_text(rank, timed->variant)), rs_int(timed->group_size),
                            rs_int(timed->calls), rs_int(timed->in_bytes), rs_int(timed->time_ns)));
    }
    /* Calls without times, as in a Flight Recorder dump or in NCCL's ranges without its kernels,
     * can only be counted. */
    for (size_t i = 0; !is_timed && i < rank->comms.count; i++) {
        const struct rs_comm *comm = &rank->comms.items[i];

        rs_table_add(mapping->partials[STATED],
                     RS_ROW(rs_int(rank->number), rs_int(comm->op),
                            rs_text(rs_rank_text(rank, comm->group)), rs_id(comm->group_size),
                            rs_int(1), rs_int(comm->in_bytes), rs_int(RS_UNKNOWN)));
    }
    for (size_t i = 0; rank->comms.count == 0 && i < rank->collective_totals.count; i++) {
        const struct rs_collective_total *total = &rank->collective_totals.items[i];
        rs_ranges members = rs_rank_members(rank, &(struct rs_group){.members = total->members});

        rs_table_add(
            mapping->partials[STATED],
            RS_ROW(rs_int(rank->number), rs_int(total->op), rs_text(group_with(rank, total)),
                   rs_int(members.count ? rs_ranges_length(&members) : RS_UNKNOWN),
                   rs_int(total->calls), rs_int(total->in_bytes), rs_int(total->total_ns)));
        RS_VEC_FREE(&members);
    }
    for (size_t i = 0; rank->comms.count == 0 && i < rank->links.count; i++) {
        const struct rs_link *link = &rank->links.items[i];

        if (link->traffic == RS_TRAFFIC_P2P && link->source.place == RS_PLACE_RANK &&
            link->source.number == rank->number && link->count != RS_UNKNOWN)
            rs_table_add(mapping->partials[STATED],
                         RS_ROW(rs_int(rank->number), rs_int(RS_OP_SEND), rs_text(NULL), rs_int(2),
                                rs_int(link->count), rs_int(link->bytes), rs_int(link->total_ns)));
    }
    return RS_OK;
}

static void add_notes(struct rs_finishing *finishing)
{
    struct rs_result *result = finishing->result;

    if (result->tables.items[0]->row_count == 0)
        rs_messages_add(&result->headlines, NULL, "No communication between ranks was found.");
    else if (finishing->partials[STATED]->row_count > 0)
        rs_messages_add(&result->notes, NULL,
                        "The input has no times of single calls for %s, so waiting is unknown. A "
                        "recording has them with 'record --trace'.",
                        rs_describe_ranks(finishing->partials[STATED], finishing->scratch));
}

static enum rs_status collectives_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    struct rs_table **partials = finishing->partials;
    bool has_kept_calls = false;

    rs_table_sort(partials[DESCRIPTIONS], "group");
    if (finishing->has_gaps && finishing->sum_sections && partials[STATED]->row_count > 0 &&
        partials[WAITS]->row_count == 0) {
        enum rs_status status =
            rs_kept_waits_add(finishing, partials[WAITS], error, &has_kept_calls);

        if (status != RS_OK)
            return status;
    }

    struct rs_table *ranks = add_table(finishing, BY_RANK, "rank,-total_ns");
    struct rs_table *groups = add_table(finishing, BY_GROUP, "-total_ns");
    struct rs_table *waits = rs_waits_add(partials[WAITS], finishing->result);
    struct rs_table *sizes = add_table(finishing, BY_SIZE, "op,kind,min_bytes");
    struct rs_table *instances = add_instances(finishing);
    struct rs_table *clocks = rs_result_adopt(finishing->result, &partials[CLOCKS]);

    if (!ranks || !groups || !waits || !sizes || !instances || !clocks)
        return rs_fail_memory(error);
    groups->columns[rs_table_column(groups, "mean_skew_ns")].label = "skew";
    ranks->top = groups->top = 12;
    instances->top = 5;
    clocks->only_on_request = true;
    if (!has_kept_calls)
        add_notes(finishing);
    return RS_OK;
}

const struct rs_analysis rs_analysis_collectives = {
    .name = "collectives",
    .summary = "each collective's waiting, transfer and bandwidth",
    .help = "Matches each call with those of the group's other members, on one clock:\n"
            "  wait      from a rank's own start until the last member has come\n"
            "  transfer  the rest of the call\n"
            "  alg GB/s  the largest buffer over the transfer time, as in nccl-tests\n"
            "  bus GB/s  the same for what each link carries; compare it with the hardware's peak\n"
            "Calls that cannot be matched count only in calls, bytes and total.\n"
            "The table waits says which call waits, why, and which call of which rank is late.\n"
            "\n"
            "Examples:\n"
            "  rankscope collectives traces/\n"
            "  rankscope collectives traces/ --table sizes --format csv",
    .options = (const struct rs_option[]){RS_LAYOUT_OPTION, {0}},
    .uses = {&rs_analysis_job, &rs_analysis_job_places},
    .partials = {&stated, &benchmarks, &descriptions, &summed, &rs_wait_sums, &rs_instances_schema,
                 &rs_job_clocks},
    .needs = RS_FACET_LINKS | RS_FACET_GROUPS,
    .map = collectives_map,
    .sum = collectives_sum,
    .adds_up = collectives_add_up,
    .finish = collectives_finish,
};
