/* sql/event_table.c: shows the event store to SQLite, and narrows scans by id, launch, rank, time,
 * domain and name. SQLite tests each constraint again, so a scan may give too much but never too
 * little. */
#include "sql/events.h"

enum column {
    ID,
    RANK,
    DEVICE,
    TRACK,
    TRACK_ID,
    DOMAIN,
    IS_COMM,
    NAME,
    START,
    DURATION,
    END,
    STEP,
    LAUNCH,
    BYTES,
    SHAPES,
    TYPES,
    COLUMNS
};

static const char declaration[] =
    "CREATE TABLE events(id INTEGER, rank INTEGER, device INTEGER, track TEXT, track_id INTEGER, "
    "domain TEXT, is_comm INTEGER, name TEXT, start_ns INTEGER, dur_ns INTEGER, end_ns INTEGER, "
    "step INTEGER, launch_id INTEGER, bytes INTEGER, shapes TEXT, types TEXT)";

static const unsigned column_needs[COLUMNS] = {
    [STEP] = RS_NEED_STEPS,    [LAUNCH] = RS_NEED_LAUNCHES, [BYTES] = RS_NEED_BYTES,
    [SHAPES] = RS_NEED_SHAPES, [TYPES] = RS_NEED_SHAPES,
};

/* A plan is a bit for each of these; their values reach `filter` in this order. */
enum limit {
    BY_ID,
    BY_LAUNCH,
    BY_RANK,
    FROM_TIME,
    UNTIL_TIME,
    BY_DOMAIN,
    BY_NAME,
    LIMITS
};

struct table {
    sqlite3_vtab base;
    struct rs_event_store *store;
};

struct cursor {
    sqlite3_vtab_cursor base;
    struct rs_event_store *store;

    int64_t id, launch, rank, from_ns, until_ns; /* unknown if not limited */
    unsigned kinds;                              /* a bit for each that may show */
    uint32_t name;                               /* 0 for any */

    size_t block, end_block;
    const struct rs_key *order; /* positions are places in this; without it, events */
    size_t position, end;
    size_t event;
};

/* ---- Plans ---- */

static unsigned limits_of(const struct sqlite3_index_constraint *constraint)
{
    int column = constraint->iColumn, op = constraint->op;

    if (!constraint->usable)
        return 0;
    if (column == START && (op == SQLITE_INDEX_CONSTRAINT_GT || op == SQLITE_INDEX_CONSTRAINT_GE))
        return 1u << FROM_TIME;
    /* No event starts after its end. */
    if ((column == START || column == END) &&
        (op == SQLITE_INDEX_CONSTRAINT_LT || op == SQLITE_INDEX_CONSTRAINT_LE))
        return 1u << UNTIL_TIME;
    if (op != SQLITE_INDEX_CONSTRAINT_EQ)
        return 0;
    return column <= ID       ? 1u << BY_ID
           : column == LAUNCH ? 1u << BY_LAUNCH
           : column == RANK   ? 1u << BY_RANK
           : column == DOMAIN ? 1u << BY_DOMAIN
           : column == NAME   ? 1u << BY_NAME
                              : 0;
}

static int best_index(sqlite3_vtab *table, sqlite3_index_info *plan)
{
    /* Guesses at the part of the rows that each limit leaves. */
    static const double parts[LIMITS] = {1e-7, 2e-7, 0.02, 0.03, 0.03, 0.5, 0.3};
    struct rs_event_store *store = ((struct table *)table)->store;
    double rows = 1e7;
    int count = 0;

    store->is_wanted = true;
    store->wants_times |= (plan->colUsed & (1u << START | 1u << END)) != 0;
    for (enum column column = 0; column < COLUMNS; column++)
        store->wanted_needs |= plan->colUsed >> column & 1 ? column_needs[column] : 0;
    for (enum limit limit = 0; limit < LIMITS; limit++) {
        for (int i = 0; i < plan->nConstraint; i++) {
            if (limits_of(&plan->aConstraint[i]) != 1u << limit ||
                sqlite3_stricmp(sqlite3_vtab_collation(plan, i), "BINARY") != 0)
                continue;
            plan->aConstraintUsage[i].argvIndex = ++count;
            plan->idxNum |= 1 << limit;
            rows *= parts[limit];
            break;
        }
    }
    /* A window between two times is far narrower than either of its bounds suggests. */
    if (plan->idxNum >> FROM_TIME & plan->idxNum >> UNTIL_TIME & 1)
        rows *= 0.05;
    plan->estimatedCost = rows + 1;
    plan->estimatedRows = (sqlite3_int64)rows + 1;
    return SQLITE_OK;
}

/* ---- Scans ---- */

static const char *domain_name(enum rs_kind kind)
{
    return rs_domain_name(rs_kind_domain(kind));
}

static bool sort_by_start(const struct rs_events *events, struct rs_event_block *block)
{
    if (block->by_start.count == 0) {
        for (size_t i = block->first; i < block->end; i++)
            RS_PUSH(&block->by_start,
                    (struct rs_key){rs_clock_to_job(block->clock, events->start_ns[i]), 0,
                                    (uint32_t)i});
        rs_keys_sort(&block->by_start);
    }
    return !block->by_start.failed;
}

static bool sort_by_launch(struct rs_event_store *store)
{
    if (!store->has_launch_order) {
        for (uint32_t i = 0; i < store->events.count; i++)
            if (store->events.launch[i] != RS_NO_EVENT)
                RS_PUSH(&store->by_launch, (struct rs_key){store->events.launch[i], 0, i});
        rs_keys_sort(&store->by_launch);
        store->has_launch_order = true;
    }
    return !store->by_launch.failed;
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
    const struct cursor *cursor = (struct cursor *)base;

    return cursor->block >= cursor->end_block;
}

/* Finds the positions in the current block that the limits leave. */
static int enter_block(struct cursor *cursor)
{
    struct rs_event_store *store = cursor->store;

    if (is_at_end(&cursor->base))
        return SQLITE_OK;

    struct rs_event_block *block = &store->blocks.items[cursor->block];
    if (cursor->id != RS_UNKNOWN) {
        cursor->position = (size_t)cursor->id;
        cursor->end = cursor->position + 1;
    } else if (cursor->launch != RS_UNKNOWN) {
        if (!sort_by_launch(store))
            return SQLITE_NOMEM;
        cursor->order = store->by_launch.items;
        cursor->position = rs_keys_count_up_to(&store->by_launch, cursor->launch, -1);
        cursor->end = rs_keys_count_up_to(&store->by_launch, cursor->launch, 0);
    } else if (cursor->from_ns != RS_UNKNOWN || cursor->until_ns != RS_UNKNOWN) {
        if (!sort_by_start(&store->events, block))
            return SQLITE_NOMEM;
        cursor->order = block->by_start.items;
        cursor->position = rs_keys_count_up_to(&block->by_start, cursor->from_ns, -1);
        cursor->end = cursor->until_ns == RS_UNKNOWN
                          ? block->by_start.count
                          : rs_keys_count_up_to(&block->by_start, cursor->until_ns, 0);
    } else {
        cursor->position = block->first;
        cursor->end = block->end;
    }
    return SQLITE_OK;
}

static int next(sqlite3_vtab_cursor *base)
{
    struct cursor *cursor = (struct cursor *)base;
    const struct rs_event_store *store = cursor->store;
    int code = SQLITE_OK;

    while (code == SQLITE_OK && !is_at_end(base)) {
        while (cursor->position < cursor->end) {
            size_t event = cursor->order ? cursor->order[cursor->position].item : cursor->position;

            cursor->position++;
            if (cursor->kinds >> store->events.kind[event] & 1 &&
                (!cursor->name || store->events.name[event] == cursor->name)) {
                cursor->event = event;
                return SQLITE_OK;
            }
        }
        cursor->block++;
        code = enter_block(cursor);
    }
    return code;
}

/* An id, a launch or a rank leaves one block at most. A launch lies with what it launched. */
static void choose_blocks(struct cursor *cursor)
{
    const struct rs_event_store *store = cursor->store;
    int64_t event = cursor->id != RS_UNKNOWN ? cursor->id : cursor->launch;
    size_t low = 0, high = store->blocks.count;

    cursor->end_block = high;
    if (event == RS_UNKNOWN && cursor->rank == RS_UNKNOWN)
        return;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct rs_event_block *block = &store->blocks.items[middle];

        if (event != RS_UNKNOWN ? block->end <= (size_t)event : block->rank < cursor->rank)
            low = middle + 1;
        else
            high = middle;
    }
    cursor->block = low;
    if (low < store->blocks.count)
        cursor->end_block =
            low + (event != RS_UNKNOWN || store->blocks.items[low].rank == cursor->rank);
}

static int64_t integer_of(sqlite3_value *value)
{
    return sqlite3_value_type(value) == SQLITE_INTEGER ? sqlite3_value_int64(value) : RS_UNKNOWN;
}

static void take_limit(struct cursor *cursor, enum limit limit, sqlite3_value *value)
{
    int64_t *numbers[] = {&cursor->id, &cursor->launch, &cursor->rank, &cursor->from_ns,
                          &cursor->until_ns};

    if (limit < BY_DOMAIN) {
        *numbers[limit] = integer_of(value);
        return;
    }

    const char *text =
        sqlite3_value_type(value) == SQLITE_TEXT ? (const char *)sqlite3_value_text(value) : NULL;
    if (text && limit == BY_NAME)
        cursor->name = rs_strings_intern(&cursor->store->strings, rs_bytes_of(text));
    for (enum rs_kind kind = 0; text && limit == BY_DOMAIN && kind < RS_KIND_DROPPED; kind++)
        if (!domain_name(kind) || strcmp(domain_name(kind), text) != 0)
            cursor->kinds &= ~(1u << kind);
}

static int filter(sqlite3_vtab_cursor *base, int plan, const char *unused, int count,
                  sqlite3_value **values)
{
    struct cursor *cursor = (struct cursor *)base;

    (void)unused, (void)count;
    *cursor = (struct cursor){*base,      cursor->store, RS_UNKNOWN, RS_UNKNOWN,
                              RS_UNKNOWN, RS_UNKNOWN,    RS_UNKNOWN, ~0u};
    for (enum limit limit = 0; limit < LIMITS; limit++) {
        if (!(plan >> limit & 1))
            continue;
        /* Nothing compares true with null, as when a join meets an event without a launch. */
        if (sqlite3_value_type(*values) == SQLITE_NULL)
            return SQLITE_OK;
        take_limit(cursor, limit, *values++);
    }
    choose_blocks(cursor);

    int code = enter_block(cursor);
    return code == SQLITE_OK ? next(base) : code;
}

/* ---- Values ---- */

static int64_t unless_none(int64_t number)
{
    return number < 0 ? RS_UNKNOWN : number;
}

static int64_t number_of(const struct cursor *cursor, enum column column)
{
    const struct rs_events *events = &cursor->store->events;
    const struct rs_event_block *block = &cursor->store->blocks.items[cursor->block];
    size_t i = cursor->event;

    switch (column) {
    case ID:
        return (int64_t)i;
    case RANK:
        return block->rank;
    case DEVICE:
        return unless_none(cursor->store->tracks.items[events->track[i]].device);
    case TRACK_ID:
        return cursor->store->tracks.items[events->track[i]].id;
    case IS_COMM:
        return rs_kind_is_comm(events->kind[i]);
    case START:
        return rs_clock_to_job(block->clock, events->start_ns[i]);
    case DURATION:
        return events->dur_ns[i];
    case END:
        return rs_clock_to_job(block->clock, rs_events_end_ns(events, i));
    case STEP:
        return events->step ? unless_none(events->step[i]) : RS_UNKNOWN;
    case LAUNCH:
        return events->launch && events->launch[i] != RS_NO_EVENT ? events->launch[i] : RS_UNKNOWN;
    case BYTES:
        return events->bytes ? events->bytes[i] : RS_UNKNOWN;
    default:
        return RS_UNKNOWN;
    }
}

static const char *text_of(const struct cursor *cursor, enum column column)
{
    const struct rs_event_store *store = cursor->store;
    const struct rs_events *events = &store->events;
    size_t i = cursor->event;
    uint32_t id = 0;

    if (column == DOMAIN)
        return domain_name(events->kind[i]);
    if (column == NAME)
        id = events->name[i];
    else if (column == TRACK)
        id = store->tracks.items[events->track[i]].name;
    else if ((column == SHAPES || column == TYPES) && events->shapes)
        id = column == SHAPES ? events->shapes[i] : events->types[i];
    return id ? rs_strings_get(&store->strings, id).data : NULL;
}

static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column)
{
    const struct cursor *cursor = (struct cursor *)base;
    int64_t number = number_of(cursor, (enum column)column);

    if (number != RS_UNKNOWN)
        sqlite3_result_int64(context, number);
    else
        sqlite3_result_text(context, text_of(cursor, (enum column)column), -1, SQLITE_STATIC);
    return SQLITE_OK;
}

static int give_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
    *rowid = (sqlite3_int64)((struct cursor *)base)->event;
    return SQLITE_OK;
}

/* ---- Lifetimes ---- */

static int connect_table(sqlite3 *database, void *store, int count, const char *const *words,
                         sqlite3_vtab **base, char **message)
{
    int code = sqlite3_declare_vtab(database, declaration);
    struct table *table = code == SQLITE_OK ? calloc(1, sizeof *table) : NULL;

    (void)count, (void)words, (void)message;
    if (!table)
        return code == SQLITE_OK ? SQLITE_NOMEM : code;
    table->store = store;
    *base = &table->base;
    return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *table)
{
    free(table);
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **base)
{
    struct cursor *cursor = calloc(1, sizeof *cursor);

    if (!cursor)
        return SQLITE_NOMEM;
    cursor->store = ((struct table *)table)->store;
    *base = &cursor->base;
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *cursor)
{
    free(cursor);
    return SQLITE_OK;
}

int rs_event_table_register(sqlite3 *database, struct rs_event_store *store)
{
    /* Without xCreate, the module is itself the one table. */
    static const sqlite3_module module = {
        .xConnect = connect_table,
        .xBestIndex = best_index,
        .xDisconnect = disconnect_table,
        .xOpen = open_cursor,
        .xClose = close_cursor,
        .xFilter = filter,
        .xNext = next,
        .xEof = is_at_end,
        .xColumn = give_column,
        .xRowid = give_rowid,
    };

    return sqlite3_create_module(database, "events", &module, store);
}
