/* read/chrome/unitrace.c: the device commands in the JSON of Intel's unitrace.
 *
 * Its processes are named `RANK 3 HOST<node>` and `RANK 3 DEVICE<node>0:29:0:0 #1.0`, at the file's
 * end in older versions. A command's kind, size and grid are all in its name. */
#include "base/tuples.h"
#include "read/chrome/part.h"
#include "read/names.h"

enum {
    TILES_A_DEVICE = 2,
    DEVICES_MAX = 1 << 10
};

struct command {
    uint32_t name; /* without the details in brackets; 0 until it is looked at */
    enum rs_kind kind;
    bool is_first_tile;
    enum rs_op op;
    uint32_t blocks;
    int64_t bytes;
    struct rs_bytes direction;
};

static int32_t rank_in(struct rs_bytes process)
{
    struct rs_bytes rest = rs_bytes_after(process, "RANK ");

    return rs_chrome_small(rs_take_int(&rest));
}

/* #1.0 is the first tile of device 1. OpenCL's devices have no number. */
static int32_t device_in(struct rs_bytes process, size_t position)
{
    struct rs_bytes rest = rs_bytes_after(rs_bytes_after(process, ">"), "#");
    int64_t device = rs_take_int(&rest);

    rest = rs_bytes_after(rest, ".");

    int64_t tile = rs_take_int(&rest);
    if (device < 0 || device >= DEVICES_MAX || tile >= TILES_A_DEVICE)
        return (int32_t)(position % DEVICES_MAX);
    return (int32_t)(tile >= 0 ? device * TILES_A_DEVICE + tile : device);
}

/* Gives each track its device, and `ranks` each track's rank. In a file merged from several ranks,
 * a rank is one device, and the devices are then split as those of one process are. */
static void place_tracks(struct rs_chrome_part *part, int32_t *ranks)
{
    struct rs_rank *rank = part->rank;
    struct rs_tuples devices = {0};
    bool is_merged = false;

    for (size_t i = 0; i < part->rows.count; i++) {
        struct rs_chrome_row row = part->rows.items[i];

        if (row.track == RS_NO_TRACK)
            continue;

        struct rs_bytes process = rs_chrome_process_name(part, row.pid);
        struct rs_bytes rest = rs_bytes_after(process, "<"), host;
        int32_t number = ranks[row.track] = rank_in(process);
        if (row.device != RS_NONE) {
            int64_t *position = rs_tuples_at(&devices, RS_TUPLE(row.pid));

            *position = *position ? *position : (int64_t)devices.entries.count;
            rank->tracks.items[row.track].device = device_in(process, (size_t)*position - 1);
        }
        if (rs_bytes_split(&rest, '>', &host))
            rank->host = rs_rank_intern(rank, host);
        is_merged |= number != RS_NONE && rank->number != RS_NONE && number != rank->number;
        rank->number = number != RS_NONE ? number : rank->number;
    }
    for (size_t i = 0; is_merged && i < rank->tracks.count; i++)
        if (rank->tracks.items[i].device != RS_NONE)
            rank->tracks.items[i].device = (int32_t)rs_max(ranks[i], 0);
    if (is_merged) {
        rank->number = RS_NONE;
        rank->host = 0;
        part->has_device_ranks = true;
    }
    rank->failed |= !rs_tuples_free(&devices);
}

/* From `SIMD16 {24; 1; 1} {128; 4; 1}`. */
static uint32_t blocks_in(struct rs_bytes details)
{
    int64_t blocks = 1;

    for (int axis = 0; axis < 3; axis++) {
        details = rs_bytes_after(details, axis == 0 ? "{" : "; ");
        blocks = rs_multiply(blocks, rs_take_int(&details));
    }
    return (uint32_t)rs_min(rs_max(blocks, 0), UINT32_MAX);
}

static enum rs_kind kind_of_call(struct rs_bytes name, struct rs_bytes *direction)
{
    *direction = rs_bytes_after(name, "(");
    if (rs_bytes_contains(name, "Fill") || rs_bytes_contains(name, "Memset"))
        return RS_KIND_MEMSET;
    if (rs_bytes_starts(name, "clEnqueueRead"))
        *direction = rs_bytes_of("D2H");
    else if (rs_bytes_starts(name, "clEnqueueWrite"))
        *direction = rs_bytes_of("H2D");
    else if (!rs_bytes_contains(name, "Copy") && !rs_bytes_contains(name, "Memcpy"))
        return RS_KIND_DEVICE_MARK; /* barriers, and waits for events */
    return RS_KIND_COPY;
}

static struct command describe(struct rs_chrome_part *part, uint32_t id)
{
    struct rs_bytes name = rs_strings_get(&part->rank->strings, id), details = rs_bytes_of("");
    const char *bracket = rs_bytes_ends(name, "]") ? memrchr(name.data, '[', name.size) : NULL;
    struct command command = {.bytes = RS_UNKNOWN, .is_first_tile = true};

    if (bracket && bracket > name.data && (rs_is_digit(bracket[1]) || bracket[1] == 'S')) {
        details = rs_bytes_between(bracket + 1, rs_bytes_end(name));
        name = rs_bytes_between(name.data, bracket);
    }
    command.name = rs_rank_intern(part->rank, name);
    /* A command that is spread over a device's tiles has an event for each. */
    if (rs_bytes_starts(name, "Tile #")) {
        command.is_first_tile = rs_bytes_starts(name, "Tile #0:");
        name = rs_bytes_after(name, ": ");
    }
    if (rs_bytes_starts(name, "zeCommandListAppend") || rs_bytes_starts(name, "clEnqueue")) {
        command.kind = kind_of_call(name, &command.direction);
        command.bytes = command.is_first_tile ? rs_take_int(&details) : RS_UNKNOWN;
    } else {
        command.kind = rs_chrome_kernel_kind(part, command.name, &command.op);
        command.blocks = blocks_in(details);
    }
    return command;
}

static void place_command(struct rs_chrome_part *part, uint32_t event,
                          const struct command *command)
{
    struct rs_rank *rank = part->rank;
    struct rs_copy copy = {.event = event};

    rank->events.name[event] = command->name;
    rank->events.kind[event] = (uint8_t)command->kind;
    if (rank->events.bytes)
        rank->events.bytes[event] = command->bytes;
    if (rank->events.blocks)
        rank->events.blocks[event] = command->blocks;
    if (command->kind == RS_KIND_COMM_KERNEL && command->is_first_tile)
        rs_chrome_take_comm(part, NULL, event, command->op);
    if (command->kind == RS_KIND_COPY && command->is_first_tile &&
        rs_rank_needs(rank, RS_FACET_COPIES)) {
        rs_copy_ends(command->direction, rs_rank_device_of(rank, event), &copy);
        /* M is memory from malloc, and H the driver's. */
        copy.paging =
            rs_bytes_contains(command->direction, "M") ? RS_PAGING_PAGEABLE : RS_PAGING_UNKNOWN;
        RS_PUSH(&rank->copies, copy);
    }
}

/* Ids count within a rank. */
static int64_t correlation_of(int64_t id, int32_t rank)
{
    return (int64_t)((uint64_t)id ^ (uint64_t)(rank + 1) << 40);
}

/* A flow starts inside the call that asked for its command. */
static void correlate_calls(struct rs_chrome_part *part, const int32_t *ranks)
{
    const struct rs_events *events = &part->rank->events;
    rs_keys calls = {0};

    for (uint32_t i = 0; part->submissions.count > 0 && i < events->count; i++)
        if (events->kind[i] == RS_KIND_API)
            RS_PUSH(&calls, (struct rs_key){events->track[i], events->start_ns[i], i});
    rs_keys_sort(&calls);
    for (size_t i = 0; i < part->submissions.count; i++) {
        struct rs_key flow = part->submissions.items[i];
        const struct rs_key *call = rs_keys_last_up_to(&calls, flow.item, flow.minor);

        if (call && flow.minor <= rs_events_end_ns(events, call->item))
            rs_correlations_add(&part->correlations.calls,
                                correlation_of(flow.major, ranks[flow.item]), call->minor,
                                call->item);
    }
    part->rank->failed |= calls.failed;
    RS_VEC_FREE(&calls);
}

static bool is_unitrace(struct rs_chrome_part *part)
{
    return part->commands.count > 0 ||
           (part->rank->pid != RS_UNKNOWN &&
            rs_bytes_contains(rs_chrome_process_name(part, part->rank->pid), "HOST<"));
}

void rs_chrome_place_commands(struct rs_chrome_part *part)
{
    struct rs_rank *rank = part->rank;
    const struct rs_events *events = &rank->events;

    if (!is_unitrace(part))
        return;

    int32_t *ranks = calloc(rank->tracks.count + 1, sizeof *ranks);
    struct command *known = calloc(rs_strings_limit(&rank->strings), sizeof *known);
    rank->failed |= !ranks || !known;
    if (ranks && known) {
        place_tracks(part, ranks);
        correlate_calls(part, ranks);
    }
    for (size_t i = 0; ranks && known && i < part->commands.count; i++) {
        struct rs_key key = part->commands.items[i];
        struct command *command = &known[events->name[key.item]];

        if (events->kind[key.item] == RS_KIND_DROPPED)
            continue;
        if (!command->name)
            *command = describe(part, events->name[key.item]);
        place_command(part, key.item, command);
        if (events->launch && key.major != RS_UNKNOWN && rs_kind_is_device_work(command->kind))
            rs_correlations_add(&part->correlations.work,
                                correlation_of(key.major, ranks[events->track[key.item]]),
                                events->start_ns[key.item], key.item);
    }
    free(ranks);
    free(known);
}
