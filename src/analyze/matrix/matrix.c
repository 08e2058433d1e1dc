/* analyze/matrix/matrix.c: who sent how much to whom: the options, the totals and the notes. */
#include "analyze/matrix/links.h"

const char *const rs_traffic_names[] = {"explicit", "unified",    "zero-copy",
                                        "p2p",      "collective", NULL};

enum {
    KINDS = RS_TRAFFIC_COLLECTIVE + 1
};

static const struct rs_schema totals_schema = {
    "totals",
    (const struct rs_column[]){
        {"kind", RS_TEXT, "kind"},
        {"bytes", RS_SIZE, "bytes"},
        {"count", RS_COUNTED, "transfers"},
        {"links", RS_COUNTED, "links"},
        {0},
    },
};

/* How the heat map is to be drawn. */
static const struct rs_schema view_schema = {
    "view",
    (const struct rs_column[]){{"measure", RS_TEXT, "measure"}, {"scale", RS_TEXT, "scale"}, {0}},
};

/* ---- Options ---- */

const struct rs_option rs_matrix_options[] = {
    {"kind", "KIND,...", "only explicit, unified, zero-copy, p2p or collective traffic"},
    {"op", "OP,...", "only these collectives, such as all_reduce or all_to_all"},
    {"counts", NULL, "rank and colour links by their transfers, not their bytes"},
    {"by", "host", "fold the ranks and devices of each host into one"},
    {"scale", "SCALE", "linear or log colours (default: log if values span 1000 times)"},
    {0},
};

/* A bit for each of `choices` that a repeated option lists; 0 if it was not given. */
static enum rs_status choose_several(const struct rs_settings *settings, const char *name,
                                     const char *const *choices, struct rs_error *error,
                                     unsigned *chosen)
{
    enum rs_status status = RS_OK;
    size_t position = 0, choice;

    *chosen = 0;
    for (const char *list;
         status == RS_OK && (list = rs_settings_next(settings, name, &position));) {
        struct rs_bytes rest = rs_bytes_of(list), word = rest;

        do {
            rs_bytes_split(&rest, ',', &word);
            status = rs_settings_choose(name, rs_bytes_trim(word), choices, error, &choice);
            *chosen |= status == RS_OK ? 1u << choice : 0;
        } while (status == RS_OK && rest.size > 0);
    }
    return status;
}

static enum rs_status choose_one(const struct rs_settings *settings, const char *name,
                                 const char *const *choices, struct rs_error *error,
                                 const char **chosen)
{
    const char *word = rs_settings_text(settings, name);
    size_t choice = 0;
    enum rs_status status =
        word ? rs_settings_choose(name, rs_bytes_of(word), choices, error, &choice) : RS_OK;

    *chosen = word && status == RS_OK ? choices[choice] : NULL;
    return status;
}

enum rs_status rs_matrix_choose(const struct rs_settings *settings, struct rs_error *error,
                                struct rs_matrix_choice *choice)
{
    static const char *const scales[] = {"linear", "log", NULL}, *const units[] = {"host", NULL};
    const char *ops[RS_OP_SCATTER + 1] = {0}, *unit = NULL;

    for (enum rs_op op = RS_OP_ALL_REDUCE; op <= RS_OP_SCATTER; op++)
        ops[op - RS_OP_ALL_REDUCE] = rs_op_name(op);
    *choice = (struct rs_matrix_choice){.counts = rs_settings_has(settings, "counts")};

    enum rs_status status =
        choose_several(settings, "kind", rs_traffic_names, error, &choice->kinds);
    if (status == RS_OK)
        status = choose_several(settings, "op", ops, error, &choice->ops);
    if (status == RS_OK)
        status = choose_one(settings, "by", units, error, &unit);
    if (status == RS_OK)
        status = choose_one(settings, "scale", scales, error, &choice->scale);
    choice->by_host = unit != NULL;
    choice->has_ops = choice->ops != 0;
    choice->ops = choice->has_ops ? choice->ops << RS_OP_ALL_REDUCE : ~0u;
    if (choice->kinds == 0)
        choice->kinds = choice->has_ops ? 1u << RS_TRAFFIC_COLLECTIVE : ~0u;
    return status;
}

static enum rs_status matrix_prepare(const struct rs_settings *settings, struct rs_error *error,
                                     unsigned *needs)
{
    struct rs_matrix_choice choice;
    enum rs_status status = rs_matrix_choose(settings, error, &choice);

    if (choice.kinds & (1u << RS_TRAFFIC_EXPLICIT | 1u << RS_TRAFFIC_UNIFIED))
        *needs |= RS_FACET_COPIES;
    if (choice.kinds & (1u << RS_TRAFFIC_P2P | 1u << RS_TRAFFIC_COLLECTIVE))
        *needs |= RS_FACET_COMMS | RS_FACET_GROUPS;
    return status;
}

/* ---- Words ---- */

struct total {
    int64_t bytes, count, links;
};

static struct rs_human amount_of(struct total total, bool counts)
{
    if ((counts ? total.count : total.bytes) == RS_UNKNOWN)
        return (struct rs_human){"unknown"};
    return counts ? rs_human_count(total.count) : rs_human_bytes(total.bytes);
}

static bool add_totals(const struct rs_links *links, bool counts, struct rs_finishing *finishing)
{
    struct rs_table *table = rs_result_add(finishing->result, &totals_schema);
    struct total totals[KINDS + 1], *all = &totals[KINDS];
    const char *kinds = NULL;

    if (!table)
        return false;
    for (size_t kind = 0; kind <= KINDS; kind++)
        totals[kind] = (struct total){RS_UNKNOWN, RS_UNKNOWN};
    for (size_t i = 0; i < links->cells->row_count; i++) {
        const union rs_cell *cell = rs_table_row(links->cells, i);
        struct total *sums[] = {&totals[cell[RS_CELL_KIND].number], all};

        for (size_t j = 0; j < RS_COUNT(sums); j++)
            *sums[j] = (struct total){rs_add(sums[j]->bytes, cell[RS_CELL_BYTES].number),
                                      rs_add(sums[j]->count, cell[RS_CELL_COUNT].number),
                                      sums[j]->links + 1};
    }
    for (size_t kind = 0; kind <= KINDS; kind++) {
        if (totals[kind].links == 0)
            continue;
        rs_table_add(table, RS_ROW(rs_text(kind < KINDS ? rs_traffic_names[kind] : "all"),
                                   rs_int(totals[kind].bytes), rs_int(totals[kind].count),
                                   rs_int(totals[kind].links)));
        if (kind < KINDS)
            kinds = rs_arena_printf(finishing->scratch, "%s%s%s %s", kinds ? kinds : "",
                                    kinds ? ", " : "", rs_traffic_names[kind],
                                    amount_of(totals[kind], counts).text);
    }
    if (kinds && table->row_count > 2)
        kinds = rs_arena_printf(finishing->scratch, "%s; in all %s", kinds,
                                amount_of(*all, counts).text);
    if (kinds)
        rs_messages_add(&finishing->result->headlines, NULL, "%s: %s.",
                        counts ? "Transfers" : "Bytes", kinds);
    table->only_on_request = true;
    return true;
}

static void add_remarks(const struct rs_table *remarks, struct rs_messages *notes)
{
    static const char *const texts[] = {
        [RS_REMARK_STATED_ROUTE] = "Collectives are spread over the rings and trees that the input "
                                   "states, with an equal part on each channel",
        [RS_REMARK_ASSUMED_RING] = "Where the input states no route that can be followed, "
                                   "collectives are spread over an assumed ring",
        [RS_REMARK_EQUAL_PIECES] = "All-to-all, gather and scatter are taken to move equal pieces "
                                   "straight between the members",
        [RS_REMARK_ASSUMED_WORLD] = "Collectives that name no group are taken to span all ranks",
        [RS_REMARK_NO_GROUP] = "Collectives whose members the input does not state have no "
                               "destination",
        [RS_REMARK_NO_MODEL] = "Left out are scans, and communication kernels that do not say what "
                               "they do; NCCL's log has the traffic of its own",
        [RS_REMARK_NO_OP] = "--op leaves out the sums of collectives that name no operation",
        [RS_REMARK_NO_SIZE] = "Transfers without a size add to the counts but not to the bytes; "
                              "PyTorch states sizes with record_shapes=True",
    };

    for (size_t i = 0; i < remarks->row_count; i++) {
        int64_t calls = rs_table_row(remarks, i)[1].number;
        const char *text = texts[rs_table_row(remarks, i)[0].number];

        if (calls > 0 && calls != RS_OVERFLOW)
            rs_messages_add(notes, NULL, "%s (%s call%s).", text, rs_human_count(calls).text,
                            rs_plural((uint64_t)calls));
        else
            rs_messages_add(notes, NULL, "%s.", text);
    }
}

static bool has_end_without_host(const struct rs_table *cells)
{
    for (size_t i = 0; i < cells->row_count; i++)
        if (rs_end_place(rs_table_row(cells, i)[RS_CELL_SOURCE].number) != RS_PLACE_UNKNOWN ||
            rs_end_place(rs_table_row(cells, i)[RS_CELL_TARGET].number) != RS_PLACE_UNKNOWN)
            return true;
    return false;
}

/* Whether some traffic goes to a rank that was not read, whose own row then looks empty. */
static bool has_unread_target(const struct rs_table *cells, const struct rs_table *ranks)
{
    rs_ranges read = {0};
    bool found = false;

    for (size_t i = 0; i < ranks->row_count; i++)
        rs_ranges_append(&read, rs_table_get(ranks, i, "rank").number);
    for (size_t i = 0; i < cells->row_count && !found; i++) {
        int64_t target = rs_table_row(cells, i)[RS_CELL_TARGET].number;

        found = rs_end_place(target) == RS_PLACE_RANK &&
                !rs_ranges_hold(&read, rs_endpoint_unpack(target).number);
    }
    RS_VEC_FREE(&read);
    return found;
}

static void add_notes(const struct rs_links *links, const struct rs_matrix_choice *choice,
                      struct rs_finishing *finishing)
{
    struct rs_messages *notes = &finishing->result->notes;

    add_remarks(finishing->partials[RS_MATRIX_REMARKS], notes);
    if (has_unread_target(links->cells, finishing->ranks))
        rs_messages_add(notes, NULL,
                        "Some ranks appear only as peers. What they sent is unknown, so their "
                        "empty rows do not mean none.");
    if (links->widest_unsplit > 0)
        rs_messages_add(notes, NULL,
                        "All-to-all among %s ranks would make too many cells, so each rank's part "
                        "of it is one row without a destination; --ranks%s gives the cells.",
                        rs_human_count(links->widest_unsplit).text,
                        choice->by_host ? "" : " or --by host");
    if (links->ends.splits_owners)
        rs_messages_add(notes, NULL,
                        "Several ranks use the same device number and name no host, so each "
                        "rank's devices are kept apart.");
    if (links->ends.merges_owners && !choice->by_host)
        rs_messages_add(notes, NULL,
                        "Several ranks of one host use the same device number, and are summed "
                        "under it. If each saw only its own GPU, as under CUDA_VISIBLE_DEVICES, "
                        "--ranks shows them apart.");
    if (links->ends.by_device && links->ends.lacks_devices && !choice->by_host)
        rs_messages_add(notes, NULL,
                        "Where the input gives a rank's GPU no number of its own, gpuN is the GPU "
                        "of rank N, and may not be the machine's GPU N.");
    if (choice->by_host && has_end_without_host(links->cells))
        rs_messages_add(&finishing->result->warnings, NULL,
                        "--by host: the input does not name every host, so some ranks or devices "
                        "stay as they are");
    if (links->cells->row_count > 0 || finishing->partials[RS_MATRIX_ACCESSES]->row_count > 0)
        return;
    rs_messages_add(notes, NULL, "%s",
                    choice->kinds != ~0u
                        ? "The input has no traffic of the chosen kind."
                        : "The input states no traffic between ranks or devices. `rankscope "
                          "record` captures it for MPI and GPU programs, and "
                          "NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,GRAPH,COLL,TUNING for NCCL.");
}

static bool add_view(const struct rs_matrix_choice *choice, struct rs_result *result)
{
    struct rs_table *table = rs_result_add(result, &view_schema);

    if (!table)
        return false;
    rs_table_add(table,
                 RS_ROW(rs_text(choice->counts ? "count" : "bytes"), rs_text(choice->scale)));
    table->only_on_request = true;
    return true;
}

static enum rs_status matrix_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    struct rs_result *result = finishing->result;
    struct rs_matrix_choice choice;
    struct rs_links links;
    enum rs_status status = rs_matrix_choose(finishing->settings, error, &choice);

    if (status != RS_OK)
        return status;

    bool is_whole = rs_links_gather(&links, finishing, choice.by_host) &&
                    rs_links_add_matrix(&links, choice.counts, result) &&
                    rs_links_add_busiest(&links, choice.counts, result) &&
                    rs_links_add_slowest(&links, result) &&
                    rs_links_add_accesses(&links, finishing->partials[RS_MATRIX_ACCESSES],
                                          choice.counts, result) &&
                    rs_links_add_ends(&links, result) &&
                    add_totals(&links, choice.counts, finishing) && add_view(&choice, result);
    if (is_whole)
        add_notes(&links, &choice, finishing);
    rs_links_free(&links);
    return is_whole ? RS_OK : rs_fail_memory(error);
}

const struct rs_analysis rs_analysis_matrix = {
    .name = "matrix",
    .summary = "who sent how much to whom",
    .options = rs_matrix_options,
    .partials = {&rs_matrix_cells, &rs_matrix_exchanges, &rs_matrix_accesses, &rs_matrix_seats,
                 &rs_matrix_remarks},
    .needs = RS_FACET_LINKS,
    .prepare = matrix_prepare,
    .map = rs_matrix_map,
    .finish = matrix_finish,
};
