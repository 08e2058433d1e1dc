/* read/thapi/process.c: turns one process's rows into totals, traffic and events. */
#include "read/thapi/process.h"

#include "read/names.h"

#include <ctype.h>

enum {
    NAME,
    KIND, /* RS_KIND_DROPPED for traffic */
    METADATA,
    CALLS,
    ERRORS,
    TOTAL,
    MIN,
    MAX
};

static const struct rs_schema sums_schema = {
    "sums",
    (const struct rs_column[]){
        {"name", RS_INT, .fold = RS_KEY},
        {"kind", RS_INT, .fold = RS_KEY},
        {"metadata", RS_INT, .fold = RS_KEY},
        {"calls", RS_INT, .fold = RS_SUM},
        {"errors", RS_INT, .fold = RS_SUM},
        {"total", RS_INT, .fold = RS_SUM},
        {"min", RS_INT, .fold = RS_MIN},
        {"max", RS_INT, .fold = RS_MAX},
        {0},
    },
};

struct rs_thapi_process rs_thapi_process_open(struct rs_sink *sink, const struct rs_thapi_row *row)
{
    struct rs_thapi_process process = {rs_sink_open(sink), sink->options,
                                       .extent = {RS_UNKNOWN, RS_UNKNOWN}};

    if (process.part) {
        process.sums = rs_table_create(&sums_schema);
        process.part->pid = row->numbers[RS_THAPI_PID];
        process.part->host =
            rs_rank_intern(process.part, rs_bytes_of(row->texts[RS_THAPI_HOSTNAME]));
        process.part->computes_between_calls = true;
        process.part->facets = RS_FACET_TOTALS | RS_FACET_LINKS;
    }
    return process;
}

/* ---- Names ---- */

static bool is_api_name(const char *name)
{
    static const char *const prefixes[] = {"ze", "cl", "cu", "hip"};

    for (size_t i = 0; i < RS_COUNT(prefixes); i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0 &&
            isupper((unsigned char)name[strlen(prefixes[i])]))
            return true;
    return false;
}

/* A kernel has its own name; any other command has that of the call that made it. */
static enum rs_kind kind_on_device(const char *name, const struct rs_read_options *options)
{
    static const struct {
        const char *mark;
        enum rs_kind kind;
    } marks[] = {
        {"Fill", RS_KIND_MEMSET},         {"Memset", RS_KIND_MEMSET},
        {"Copy", RS_KIND_COPY},           {"Memcpy", RS_KIND_COPY},
        {"EnqueueRead", RS_KIND_COPY},    {"EnqueueWrite", RS_KIND_COPY},
        {"Migrate", RS_KIND_COPY},        {"Prefetch", RS_KIND_COPY},
        {"Barrier", RS_KIND_DEVICE_MARK}, {"Marker", RS_KIND_DEVICE_MARK},
        {"Event", RS_KIND_DEVICE_MARK},   {"Timestamp", RS_KIND_DEVICE_MARK},
        {"Map", RS_KIND_DEVICE_MARK},     {"Unmap", RS_KIND_DEVICE_MARK},
    };
    enum rs_op op;

    for (size_t i = 0; i < RS_COUNT(marks) && is_api_name(name); i++)
        if (strstr(name, marks[i].mark))
            return marks[i].kind;
    return rs_kernel_is_comm(name, options, &op) ? RS_KIND_COMM_KERNEL : RS_KIND_KERNEL;
}

static enum rs_kind kind_of(struct rs_thapi_process *process, const struct rs_thapi_row *row,
                            uint32_t name)
{
    const char *backend = rs_thapi_backend_name(row->numbers[RS_THAPI_BACKEND]);

    if (row->section == RS_THAPI_TRAFFIC)
        return RS_KIND_DROPPED;
    if (row->section == RS_THAPI_HOST && backend && strcmp(backend, "mpi") == 0) {
        if (!process->part->backend)
            process->part->backend = rs_rank_intern(process->part, rs_bytes_of(backend));
        return RS_KIND_COMM_API;
    }
    if (row->section == RS_THAPI_HOST)
        return backend && strcmp(backend, "itt") == 0 ? RS_KIND_ANNOTATION : RS_KIND_API;
    while (process->device_kinds.count <= name)
        if (!RS_PUSH(&process->device_kinds, 0))
            return RS_KIND_KERNEL;

    uint8_t *known = &process->device_kinds.items[name];
    if (!*known)
        *known = (uint8_t)(1 + kind_on_device(row->texts[RS_THAPI_NAME], process->options));
    return (enum rs_kind)(*known - 1);
}

/* ---- Rows ---- */

static uint32_t number_pair(struct rs_strings *pool, int64_t first, int64_t second)
{
    int64_t key[] = {first, second};

    return rs_strings_intern(pool, (struct rs_bytes){(const char *)key, sizeof key});
}

static void add_event(struct rs_thapi_process *process, const struct rs_thapi_row *row,
                      uint32_t name, enum rs_kind kind)
{
    struct rs_rank *part = process->part;
    const int64_t *numbers = row->numbers;
    int64_t start_ns = numbers[RS_THAPI_START_NS], dur_ns = numbers[RS_THAPI_TOTAL];
    int32_t device = RS_NONE;

    if (!rs_time_is_possible(start_ns, dur_ns)) {
        process->impossible_times++;
        return;
    }
    part->facets |= RS_FACET_EVENTS;
    process->extent.start_ns = rs_min(process->extent.start_ns, start_ns);
    process->extent.end_ns = rs_max(process->extent.end_ns, start_ns + dur_ns);
    if (!rs_rank_needs(part, RS_FACET_EVENTS))
        return;
    if (row->section == RS_THAPI_DEVICE)
        device = (int32_t)number_pair(&process->devices, numbers[RS_THAPI_DEVICE_HANDLE],
                                      numbers[RS_THAPI_SUBDEVICE_HANDLE]) -
                 1;

    /* Queues are not recorded, so a device has a track for each thread that used it. */
    uint32_t track = number_pair(&process->tracks, device, numbers[RS_THAPI_TID]);
    if (track > part->tracks.count)
        RS_PUSH(&part->tracks, (struct rs_track){0, device, numbers[RS_THAPI_TID]});
    if (track > 0 && track <= part->tracks.count)
        rs_events_add(&part->events, (struct rs_event){start_ns, dur_ns, name, track - 1, kind});
}

void rs_thapi_process_add(struct rs_thapi_process *process, const struct rs_thapi_row *row)
{
    struct rs_rank *part = process->part;
    const int64_t *numbers = row->numbers;
    const char *text = row->texts[RS_THAPI_NAME], *metadata = row->texts[RS_THAPI_METADATA];
    uint32_t name = rs_rank_intern(part, rs_bytes_of(*text ? text : "[unknown]"));
    enum rs_kind kind = kind_of(process, row, name);

    part->richness++;
    if (rs_rank_needs(part, RS_FACET_TOTALS | RS_FACET_LINKS))
        rs_table_add(process->sums,
                     RS_ROW(rs_int(name), rs_int(kind),
                            rs_int(*metadata ? rs_rank_intern(part, rs_bytes_of(metadata)) : 0),
                            rs_int(numbers[RS_THAPI_CALLS]), rs_int(numbers[RS_THAPI_ERRORS]),
                            rs_int(numbers[RS_THAPI_TOTAL]), rs_int(numbers[RS_THAPI_MIN]),
                            rs_int(numbers[RS_THAPI_MAX])));
    if (numbers[RS_THAPI_START_NS] != RS_UNKNOWN && row->section != RS_THAPI_TRAFFIC)
        add_event(process, row, name, kind);
}

/* ---- Sums ---- */

/* Traffic does not say which device it was, and also counts allocations and messages. */
static bool find_ends(const char *name, struct rs_copy *copy)
{
    struct rs_bytes text = rs_bytes_of(name);

    if (kind_on_device(name, &(struct rs_read_options){0}) != RS_KIND_COPY)
        return false;
    if (rs_bytes_contains(text, "("))
        text = rs_bytes_after(text, "(");
    else if (rs_bytes_starts(text, "clEnqueue"))
        text = rs_bytes_of(strstr(name, "Read") ? "D2H" : strstr(name, "Write") ? "H2D" : "");
    rs_copy_ends(text, RS_NONE, copy);
    return true;
}

static const char *direction_of(struct rs_copy copy)
{
    static const char *const names[2][2] = {{"host to host", "host to device"},
                                            {"device to host", "device to device"}};

    if (copy.source.place == RS_PLACE_UNKNOWN || copy.target.place == RS_PLACE_UNKNOWN)
        return "unknown";
    return names[copy.source.place == RS_PLACE_DEVICE][copy.target.place == RS_PLACE_DEVICE];
}

/* `owner` is the total that the bytes belong to, or NULL. */
static void add_traffic(struct rs_rank *part, const union rs_cell *cells, struct rs_total *owner)
{
    uint32_t name = (uint32_t)cells[NAME].number;
    struct rs_copy copy = {0};
    bool is_copy = name && find_ends(rs_rank_text(part, name), &copy);

    if (owner)
        owner->bytes = rs_add(owner->bytes, cells[TOTAL].number);
    RS_PUSH(&part->volumes,
            (struct rs_volume){name, rs_rank_intern(part, rs_bytes_of(direction_of(copy))),
                               cells[CALLS].number, cells[TOTAL].number, cells[MIN].number,
                               cells[MAX].number});
    if (is_copy)
        RS_PUSH(&part->links,
                (struct rs_link){RS_TRAFFIC_EXPLICIT, copy.source, copy.target, cells[TOTAL].number,
                                 cells[CALLS].number, RS_UNKNOWN});
}

static void add_total(struct rs_rank *part, const union rs_cell *cells)
{
    struct rs_total more = {(enum rs_kind)cells[KIND].number,
                            (uint32_t)cells[NAME].number,
                            cells[CALLS].number,
                            cells[TOTAL].number,
                            cells[MIN].number,
                            cells[MAX].number,
                            cells[ERRORS].number,
                            RS_UNKNOWN};
    size_t count = part->totals.count;

    if (cells[METADATA].number)
        RS_PUSH(&part->details,
                (struct rs_detail){more.kind, more.name, (uint32_t)cells[METADATA].number,
                                   more.calls, more.total_ns, more.min_ns, more.max_ns, more.errors,
                                   RS_UNKNOWN});
    if (count == 0 || part->totals.items[count - 1].name != more.name ||
        part->totals.items[count - 1].kind != more.kind) {
        RS_PUSH(&part->totals, more);
        return;
    }

    struct rs_total *last = &part->totals.items[count - 1];
    last->calls = rs_add(last->calls, more.calls);
    last->total_ns = rs_add(last->total_ns, more.total_ns);
    last->min_ns = rs_min(last->min_ns, more.min_ns);
    last->max_ns = rs_max(last->max_ns, more.max_ns);
    last->errors = rs_add(last->errors, more.errors);
}

/* A name's device work sorts before its calls, and both before its traffic. */
static void add_sums(struct rs_rank *part, struct rs_table *sums)
{
    size_t first_of_name = 0;

    rs_table_sort(sums, "name,kind");
    for (size_t row = 0; row < sums->row_count; row++) {
        const union rs_cell *cells = rs_table_row(sums, row);

        if (row > 0 && cells[NAME].number != rs_table_row(sums, row - 1)[NAME].number)
            first_of_name = part->totals.count;
        if (cells[KIND].number == RS_KIND_DROPPED)
            add_traffic(part, cells,
                        first_of_name < part->totals.count ? &part->totals.items[first_of_name]
                                                           : NULL);
        else if (rs_kind_domain((enum rs_kind)cells[KIND].number) != RS_DOMAIN_NONE)
            add_total(part, cells);
    }
}

void rs_thapi_process_close(struct rs_thapi_process *process)
{
    struct rs_rank *part = process->part;

    if (process->sums)
        add_sums(part, process->sums);
    if (process->extent.start_ns != RS_UNKNOWN)
        RS_PUSH(&part->captures, process->extent);
    part->failed |= rs_table_failed(process->sums) || process->devices.failed ||
                    process->tracks.failed || process->device_kinds.failed;
    rs_table_destroy(process->sums);
    rs_strings_free(&process->devices);
    rs_strings_free(&process->tracks);
    RS_VEC_FREE(&process->device_kinds);
}
