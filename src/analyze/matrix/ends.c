/* analyze/matrix/ends.c: tells apart and names the ends of links. */
#include "analyze/matrix/ends.h"

#include <stdio.h>

/* An end is a packed endpoint, with a host's id above it and ranks above all hosts. */
enum {
    HOST_SHIFT = 34,
    RANK_SHIFT = 62
};

static const struct rs_schema host_names = {
    "hosts",
    (const struct rs_column[]){{"host", RS_TEXT, .fold = RS_KEY}, {0}},
};

static const struct rs_schema device_owners = {
    "owners",
    (const struct rs_column[]){
        {"host", RS_TEXT, .fold = RS_KEY},
        {"device", RS_INT, .fold = RS_KEY},
        {"first", RS_INT, .fold = RS_MIN},
        {"last", RS_INT, .fold = RS_MAX},
        {0},
    },
};

static const char *host_in_row(const struct rs_ends *ends, const union rs_cell *row,
                               struct rs_human *buffer)
{
    if (row[RS_CELL_HOST].text || row[RS_CELL_OWNER].number == RS_UNKNOWN || !ends->splits_owners)
        return row[RS_CELL_HOST].text;
    snprintf(buffer->text, sizeof buffer->text, "host of rank%d", (int)row[RS_CELL_OWNER].number);
    return buffer->text;
}

static uint32_t host_id(struct rs_ends *ends, const char *host)
{
    return host ? rs_strings_intern(&ends->hosts, rs_bytes_of(host)) : 0;
}

/* Two ranks that state no host and use one device number are most likely on two hosts. On one
 * host they may or may not share a device. A copy to a peer is no such use. */
static bool find_shared_numbers(struct rs_ends *ends, const struct rs_table *cells)
{
    struct rs_table *owners = rs_table_create(&device_owners);

    for (size_t i = 0; i < cells->row_count; i++) {
        const union rs_cell *cell = rs_table_row(cells, i);
        int64_t low = rs_min(cell[RS_CELL_SOURCE].number, cell[RS_CELL_TARGET].number);
        int64_t high = rs_max(cell[RS_CELL_SOURCE].number, cell[RS_CELL_TARGET].number);

        if (cell[RS_CELL_OWNER].number != RS_UNKNOWN && rs_end_place(high) == RS_PLACE_DEVICE &&
            (low == high || rs_end_place(low) == RS_PLACE_HOST))
            rs_table_add(owners, RS_ROW(cell[RS_CELL_HOST], rs_int(high), cell[RS_CELL_OWNER],
                                        cell[RS_CELL_OWNER]));
    }

    bool is_whole = !rs_table_failed(owners);
    for (size_t i = 0; is_whole && i < owners->row_count; i++) {
        const union rs_cell *owner = rs_table_row(owners, i);

        if (owner[2].number != owner[3].number)
            *(owner[0].text ? &ends->merges_owners : &ends->splits_owners) = true;
    }
    rs_table_destroy(owners);
    return is_whole;
}

static void add_name(struct rs_table *names, const char *host)
{
    if (host)
        rs_table_add(names, RS_ROW(rs_text(host)));
}

/* Ids in the order of names keep the result the same for any number of threads. */
static bool number_hosts(struct rs_ends *ends, const struct rs_finishing *finishing)
{
    const struct rs_table *placed[] = {finishing->partials[RS_MATRIX_CELLS],
                                       finishing->partials[RS_MATRIX_ACCESSES]};
    const struct rs_table *seats = finishing->partials[RS_MATRIX_SEATS];
    struct rs_table *names = rs_table_create(&host_names);
    struct rs_human buffer;

    if (!names)
        return false;
    for (size_t i = 0; i < RS_COUNT(placed); i++)
        for (size_t row = 0; row < placed[i]->row_count; row++)
            add_name(names, host_in_row(ends, rs_table_row(placed[i], row), &buffer));
    ends->memory_hosts = names->row_count;
    for (size_t row = 0; row < seats->row_count; row++)
        add_name(names, rs_table_row(seats, row)[RS_SEAT_HOST].text);
    for (size_t row = 0; row < finishing->ranks->row_count; row++)
        add_name(names, rs_table_get(finishing->ranks, row, "host").text);
    rs_table_sort(names, "host");
    for (size_t row = 0; row < names->row_count; row++)
        host_id(ends, rs_table_row(names, row)[0].text);

    bool is_whole = !rs_table_failed(names) && !ends->hosts.failed;
    rs_table_destroy(names);
    return is_whole;
}

static const struct rs_key *find_rank(const struct rs_ends *ends, int64_t rank)
{
    /* In a whole job, each rank is at its own position. */
    if (rank >= 0 && (size_t)rank + 1 < ends->ranks.count &&
        ends->ranks.items[rank].major == rank && ends->ranks.items[rank + 1].major != rank)
        return &ends->ranks.items[rank];
    return rs_keys_last_up_to(&ends->ranks, rank, INT64_MAX);
}

/* A rank's seat sorts after its line of the roster, and so is the one that is found. */
static void list_ranks(struct rs_ends *ends, const struct rs_finishing *finishing)
{
    const struct rs_table *seats = finishing->partials[RS_MATRIX_SEATS];

    for (size_t row = 0; row < finishing->ranks->row_count; row++)
        RS_PUSH(&ends->ranks,
                (struct rs_key){rs_table_get(finishing->ranks, row, "rank").number, RS_NONE,
                                host_id(ends, rs_table_get(finishing->ranks, row, "host").text)});
    for (size_t row = 0; row < seats->row_count; row++) {
        const union rs_cell *seat = rs_table_row(seats, row);
        bool has_device = seat[RS_SEAT_DEVICE].number != RS_UNKNOWN;

        ends->lacks_devices |= !has_device;
        RS_PUSH(&ends->ranks,
                (struct rs_key){seat[RS_SEAT_RANK].number,
                                seat[has_device ? RS_SEAT_DEVICE : RS_SEAT_RANK].number,
                                host_id(ends, seat[RS_SEAT_HOST].text)});
    }
    rs_keys_sort(&ends->ranks);
}

static bool is_seated(const struct rs_ends *ends, int64_t packed)
{
    if (rs_end_place(packed) != RS_PLACE_RANK)
        return true;

    const struct rs_key *rank = find_rank(ends, rs_endpoint_unpack(packed).number);
    return rank && rank->minor != RS_NONE;
}

/* Whether every rank is a GPU of its own, and all are on one host. */
static bool are_gpus_of_one_host(struct rs_ends *ends, const struct rs_table *cells)
{
    rs_keys devices = {0};

    for (size_t i = 0; i < ends->ranks.count; i++)
        if (ends->ranks.items[i].minor != RS_NONE)
            RS_PUSH(&devices, (struct rs_key){ends->ranks.items[i].minor});
    rs_keys_sort(&devices);

    bool are = devices.count > 0 && ends->hosts.entries.count <= 1;
    for (size_t i = 1; are && i < devices.count; i++)
        are = devices.items[i].major != devices.items[i - 1].major;
    for (size_t i = 0; are && i < cells->row_count; i++)
        are = is_seated(ends, rs_table_row(cells, i)[RS_CELL_SOURCE].number) &&
              is_seated(ends, rs_table_row(cells, i)[RS_CELL_TARGET].number);
    ends->ranks.failed |= devices.failed;
    RS_VEC_FREE(&devices);
    return are;
}

bool rs_ends_survey(struct rs_ends *ends, const struct rs_finishing *finishing, bool by_host)
{
    const struct rs_table *cells = finishing->partials[RS_MATRIX_CELLS];

    *ends = (struct rs_ends){.by_host = by_host};
    if (!find_shared_numbers(ends, cells) || !number_hosts(ends, finishing))
        return false;
    list_ranks(ends, finishing);
    ends->by_device = are_gpus_of_one_host(ends, cells);
    return !ends->ranks.failed;
}

void rs_ends_free(struct rs_ends *ends)
{
    rs_strings_free(&ends->hosts);
    RS_VEC_FREE(&ends->ranks);
}

static int64_t end_on_host(const struct rs_ends *ends, uint32_t host, int64_t packed)
{
    if (ends->by_device)
        host = (uint32_t)ends->hosts.entries.count;
    return (int64_t)host << HOST_SHIFT | (ends->by_host && host ? 0 : packed);
}

int64_t rs_end_of_rank(const struct rs_ends *ends, int64_t rank)
{
    const struct rs_key *known = ends->by_host || ends->by_device ? find_rank(ends, rank) : NULL;

    if (known && ends->by_device && known->minor != RS_NONE)
        return end_on_host(
            ends, 0,
            rs_endpoint_pack((struct rs_endpoint){RS_PLACE_DEVICE, (int32_t)known->minor}));
    if (known && ends->by_host && known->item)
        return end_on_host(ends, known->item, 0);
    return (int64_t)1 << RANK_SHIFT |
           rs_endpoint_pack((struct rs_endpoint){RS_PLACE_RANK, (int32_t)rank});
}

int64_t rs_end_in_row(struct rs_ends *ends, const union rs_cell *row, int64_t packed)
{
    struct rs_human buffer;

    if (packed == RS_UNKNOWN)
        return RS_UNKNOWN;
    if (rs_end_place(packed) == RS_PLACE_RANK)
        return rs_end_of_rank(ends, rs_endpoint_unpack(packed).number);
    return end_on_host(ends, host_id(ends, host_in_row(ends, row, &buffer)), packed);
}

enum rs_place rs_end_place(int64_t end)
{
    return rs_endpoint_unpack(end).place;
}

static const char *host_name(const struct rs_ends *ends, uint32_t id)
{
    return id ? rs_strings_get(&ends->hosts, id).data : NULL;
}

const char *rs_end_name(const struct rs_ends *ends, int64_t end, struct rs_human *buffer)
{
    struct rs_endpoint endpoint = rs_endpoint_unpack(end);

    if (end == RS_UNKNOWN)
        return NULL;
    if (endpoint.place == RS_PLACE_UNKNOWN)
        return host_name(ends, (uint32_t)(end >> HOST_SHIFT));
    if (endpoint.place == RS_PLACE_HOST)
        return "host";

    char *digits = stpcpy(buffer->text, endpoint.place == RS_PLACE_DEVICE ? "gpu" : "rank");
    *rs_print_int(digits, endpoint.number) = '\0';
    return buffer->text;
}

const char *rs_end_host(const struct rs_ends *ends, int64_t end)
{
    struct rs_endpoint endpoint = rs_endpoint_unpack(end);

    if (endpoint.place == RS_PLACE_UNKNOWN)
        return NULL;
    if (endpoint.place != RS_PLACE_RANK)
        return host_name(ends, (uint32_t)(end >> HOST_SHIFT));

    const struct rs_key *rank = find_rank(ends, endpoint.number);
    return rank ? host_name(ends, rank->item) : NULL;
}
