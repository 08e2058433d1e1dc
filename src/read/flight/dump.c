/* read/flight/dump.c: makes groups and entries of a decoded dump. */
#include "read/flight/dump.h"

#include "base/sort.h"
#include "read/names.h"

enum {
    NAME_MAX_BYTES = 256
};

/* Shared containers let a small pickle stand for endless data. */
static bool spend(struct rs_flight_dump *dump, size_t work)
{
    dump->work_left -= (int64_t)work + 1;
    return dump->work_left >= 0;
}

static struct rs_bytes name_in(struct rs_datum datum)
{
    struct rs_bytes text = rs_datum_text(datum);

    text.size = text.size < NAME_MAX_BYTES ? text.size : NAME_MAX_BYTES;
    return text;
}

static int64_t amount_in(struct rs_datum map, const char *key)
{
    int64_t number = rs_datum_int(rs_datum_member(map, key));

    return number >= 0 && number <= RS_TIME_MAX_NS ? number : RS_UNKNOWN;
}

/* ---- Groups ---- */

/* NULL if memory has run out. */
static struct rs_flight_group *find_group(struct rs_flight_dump *dump, struct rs_bytes name,
                                          struct rs_bytes description)
{
    uint32_t id = rs_rank_intern(dump->part, name);

    for (struct rs_probe probe = rs_index_probe(&dump->group_index, rs_hash_int(0, id));
         rs_index_next(&dump->group_index, &probe);)
        if (dump->groups.items[probe.item].name == id)
            return &dump->groups.items[probe.item];

    struct rs_flight_group group = {
        id,
        rs_bytes_is(description, "undefined") ? 0 : rs_rank_intern(dump->part, description),
        .size = RS_NONE,
        .is_world = rs_bytes_is(description, "default_pg"),
        .local_id = RS_UNKNOWN,
        .last_enqueued = RS_UNKNOWN,
    };
    if (!RS_PUSH(&dump->groups, group) ||
        !rs_index_add(&dump->group_index, rs_hash_int(0, id), dump->groups.count - 1)) {
        dump->part->failed = true;
        return NULL;
    }
    return &dump->groups.items[dump->groups.count - 1];
}

static void add_member(struct rs_rank *part, int64_t rank, rs_ranges *ranks)
{
    if (rank < 0 || rank > RS_RANK_MAX)
        return;
    rs_ranges_append(ranks, rank);
    part->world_size = (int32_t)rs_max(part->world_size, rank + 1);
}

/* They are a list, or its spelling. */
static rs_ranges members_in(struct rs_flight_dump *dump, struct rs_datum list)
{
    struct rs_bytes text = rs_datum_text(list);
    rs_ranges ranks = {0};

    if (!spend(dump, text.size + rs_datum_count(list)))
        return ranks;
    for (size_t i = 0; i < rs_datum_count(list); i++)
        add_member(dump->part, rs_datum_int(rs_datum_item(list, i)), &ranks);
    while (text.size > 0) {
        if (rs_is_digit(text.data[0]))
            add_member(dump->part, rs_take_int(&text), &ranks);
        if (text.size > 0)
            text = (struct rs_bytes){text.data + 1, text.size - 1};
    }
    return ranks;
}

static void load_groups(struct rs_flight_dump *dump, struct rs_datum config)
{
    for (size_t i = 0; config.type == RS_DATUM_MAP && i < rs_datum_count(config); i += 2) {
        struct rs_bytes name = name_in(rs_datum_item(config, i));
        struct rs_datum facts = rs_datum_item(config, i + 1);
        rs_ranges ranks = members_in(dump, rs_datum_member(facts, "ranks"));
        /* gloo writes every group under an empty name, so that tells only of the job's size. */
        struct rs_flight_group *group =
            name.size ? find_group(dump, name, name_in(rs_datum_member(facts, "desc"))) : NULL;

        if (!group || group->is_configured) {
            RS_VEC_FREE(&ranks);
            continue;
        }
        group->is_configured = true;
        group->ranks = ranks;
        if (ranks.count > 0) {
            group->members = rs_rank_intern_members(dump->part, &ranks);
            group->size = (int32_t)rs_ranges_length(&ranks);
        }
    }
}

/* pg_status goes by ids that only entries tie to names. But both count up as groups are made, so
 * lists of equal length pair off in order, which the entries that there are can refute. */
static void load_statuses(struct rs_flight_dump *dump, struct rs_datum statuses)
{
    rs_keys by_id = {0}, by_name = {0};

    for (uint32_t i = 0; statuses.type == RS_DATUM_MAP && i < rs_datum_count(statuses); i += 2)
        RS_PUSH(&by_id, (struct rs_key){rs_datum_int(rs_datum_item(statuses, i)), 0, i + 1});
    for (uint32_t i = 0; i < dump->groups.count; i++) {
        struct rs_bytes name = rs_strings_get(&dump->part->strings, dump->groups.items[i].name);

        RS_PUSH(&by_name, (struct rs_key){rs_parse_int(name), 0, i});
    }
    rs_keys_sort(&by_id);
    rs_keys_sort(&by_name);

    bool pair_off = by_id.count == by_name.count;
    for (size_t i = 0; pair_off && i < by_id.count; i++) {
        int64_t id = dump->groups.items[by_name.items[i].item].local_id;

        pair_off = by_name.items[i].major >= 0 && (id == RS_UNKNOWN || id == by_id.items[i].major);
    }
    for (size_t i = 0; pair_off && i < by_id.count; i++)
        dump->groups.items[by_name.items[i].item].last_enqueued =
            amount_in(rs_datum_item(statuses, by_id.items[i].item), "last_enqueued_collective");
    dump->part->failed |= by_id.failed || by_name.failed;
    RS_VEC_FREE(&by_id);
    RS_VEC_FREE(&by_name);
}

/* ---- Entries ---- */

/* Entries mostly repeat one type, and looking one up is slow. */
static int64_t element_bytes(struct rs_flight_dump *dump, struct rs_bytes dtype)
{
    if (!dump->last_dtype.data || !rs_bytes_equal(dtype, dump->last_dtype)) {
        dump->last_dtype = dtype;
        dump->last_dtype_bytes = rs_dtype_bytes(dtype);
    }
    return dump->last_dtype_bytes;
}

static void measure_tensors(struct rs_flight_dump *dump, struct rs_datum shapes,
                            struct rs_datum dtypes, int64_t *elements, int64_t *bytes)
{
    bool has_sizes = shapes.type == RS_DATUM_LIST, has_types = has_sizes;

    *elements = *bytes = 0;
    for (size_t i = 0; has_sizes && i < rs_datum_count(shapes); i++) {
        struct rs_datum shape = rs_datum_item(shapes, i);
        int64_t count = spend(dump, rs_datum_count(shape)) ? 1 : RS_UNKNOWN;

        for (size_t j = 0; count >= 0 && j < rs_datum_count(shape); j++)
            count = rs_multiply(count, rs_datum_int(rs_datum_item(shape, j)));

        int64_t size = rs_multiply(count, element_bytes(dump, name_in(rs_datum_item(dtypes, i))));
        has_sizes = count >= 0;
        has_types = has_types && size >= 0;
        *elements = rs_add(*elements, count);
        *bytes = rs_add(*bytes, size);
    }
    *elements = has_sizes ? *elements : RS_UNKNOWN;
    *bytes = has_types ? *bytes : RS_UNKNOWN;
}

/* "send 0->3" and "recv 0<-3" name positions in the group. */
static int32_t peer_in(struct rs_flight_dump *dump, struct rs_bytes name,
                       const struct rs_flight_group *group)
{
    struct rs_bytes rest = rs_bytes_after(name, rs_bytes_contains(name, "->") ? "->" : "<-");
    int64_t position = rs_take_int(&rest);

    if (position < 0 || position > RS_RANK_MAX || !spend(dump, group->ranks.count / 16))
        return RS_NONE;
    if (group->ranks.count == 0)
        return group->is_world ? (int32_t)position : RS_NONE;
    return (int32_t)rs_ranges_at(&group->ranks, position);
}

static struct rs_flight_group *group_of(struct rs_flight_dump *dump, struct rs_datum item)
{
    struct rs_datum names = rs_datum_member(item, "process_group");
    struct rs_bytes name = name_in(rs_datum_item(names, 0));
    int64_t local_id = amount_in(item, "pg_id");
    char number[RS_INT_TEXT_MAX];

    /* The first versions have only the id. */
    if (name.size == 0 && local_id != RS_UNKNOWN)
        name = rs_bytes_between(number, rs_print_int(number, local_id));

    struct rs_flight_group *group =
        name.size ? find_group(dump, name, name_in(rs_datum_item(names, 1))) : NULL;
    if (group)
        group->local_id = local_id;
    return group;
}

static int64_t duration_in(struct rs_datum item)
{
    struct rs_datum ms = rs_datum_member(item, "duration_ms");
    double ns = 1e6 * (ms.type == RS_DATUM_REAL ? ms.real : (double)rs_datum_int(ms));

    return ns >= 0 && ns < 1e18 ? (int64_t)(ns + 0.5) : RS_UNKNOWN;
}

/* A batch is its members, which are never seen to end, and then one entry for all of them. Returns
 * whether there were members, which then stand for it. */
static bool close_batch(struct rs_flight_dump *dump, const struct rs_flight_entry *batch)
{
    size_t first = dump->entries.count;

    for (; first > 0 && spend(dump, 1); first--) {
        struct rs_flight_entry *member = &dump->entries.items[first - 1];

        if (member->group != batch->group || member->sequence != batch->sequence ||
            member->message_sequence != batch->message_sequence)
            break;
        member->is_over = batch->is_over;
        member->created_ns = batch->created_ns;
    }
    return first < dump->entries.count;
}

static void load_entry(struct rs_flight_dump *dump, struct rs_datum item)
{
    struct rs_bytes name = name_in(rs_datum_member(item, "profiling_name"));
    struct rs_bytes state = rs_datum_text(rs_datum_member(item, "state"));
    struct rs_datum in_types = rs_datum_member(item, "input_dtypes");
    const struct rs_flight_group *group = group_of(dump, item);
    bool is_retired = amount_in(item, "retired") > 0;
    struct rs_flight_entry entry = {
        .op = rs_op_from_name(name),
        .peer = RS_NONE,
        .sequence = rs_max(amount_in(item, "collective_seq_id"), amount_in(item, "seq_id")),
        .message_sequence = amount_in(item, "p2p_seq_id"),
        .created_ns = amount_in(item, "time_created_ns"),
        .duration_ns = duration_in(item),
        .is_over = rs_bytes_is(state, "completed"),
        .frames = rs_datum_member(item, "frames"),
    };

    if (!group || name.size == 0 || entry.sequence == RS_UNKNOWN) {
        dump->damaged++;
        return;
    }
    entry.group = (uint32_t)(group - dump->groups.items);
    /* NCCL retires an entry that has not completed only on a timeout. */
    entry.hides_end = is_retired && !entry.is_over && rs_bytes_starts(name, "gloo");
    entry.is_message = entry.op == RS_OP_SEND || entry.op == RS_OP_RECV;
    if (rs_bytes_ends(name, ":coalesced") &&
        (close_batch(dump, &entry) || amount_in(item, "is_p2p") > 0))
        return;
    if (!dump->part->backend && rs_bytes_contains(name, ":"))
        dump->part->backend = rs_rank_intern(
            dump->part, rs_bytes_between(name.data, memchr(name.data, ':', name.size)));
    if (entry.is_message) {
        const char *space = memchr(name.data, ' ', name.size);

        entry.peer = peer_in(dump, name, group);
        name = space ? rs_bytes_between(name.data, space) : name;
    }
    entry.name = rs_rank_intern(dump->part, name);
    entry.dtype = rs_rank_intern(dump->part, name_in(rs_datum_item(in_types, 0)));
    measure_tensors(dump, rs_datum_member(item, "input_sizes"), in_types, &entry.in_elements,
                    &entry.in_bytes);
    measure_tensors(dump, rs_datum_member(item, "output_sizes"),
                    rs_datum_member(item, "output_dtypes"), &entry.out_elements, &entry.out_bytes);
    RS_PUSH(&dump->entries, entry);
}

enum rs_status rs_flight_dump_load(struct rs_flight_dump *dump, struct rs_datum root,
                                   struct rs_error *error)
{
    struct rs_datum entries = rs_datum_member(root, "entries");
    struct rs_datum config = rs_datum_member(root, "pg_config");

    if (entries.type != RS_DATUM_LIST && config.type != RS_DATUM_MAP)
        return rs_fail(error, RS_NOT_A_TRACE, "it has neither entries nor pg_config");
    dump->lacks_oldest = amount_in(rs_datum_item(entries, 0), "record_id") > 0;
    load_groups(dump, config);
    for (size_t i = 0; i < rs_datum_count(entries) && spend(dump, 32); i++)
        load_entry(dump, rs_datum_item(entries, i));
    load_statuses(dump, rs_datum_member(root, "pg_status"));
    if (dump->work_left < 0)
        return rs_fail(error, RS_BAD_INPUT, "it repeats its own parts far more than any dump does");
    return dump->entries.failed || dump->part->failed ? rs_fail_memory(error) : RS_OK;
}

void rs_flight_dump_free(struct rs_flight_dump *dump)
{
    for (size_t i = 0; i < dump->groups.count; i++)
        RS_VEC_FREE(&dump->groups.items[i].ranks);
    RS_VEC_FREE(&dump->groups);
    RS_VEC_FREE(&dump->entries);
    rs_index_free(&dump->group_index);
}
