/* read/nvidia/nvprof_sums.c: the rows of nvprof's summaries, and of its metric and event modes. */
#include "read/nvidia/nvprof_csv.h"

static const struct rs_endpoint HOST = {RS_PLACE_HOST, RS_NONE};

static int64_t count_in(const struct rs_nvprof *file, enum rs_nvprof_column column)
{
    return rs_whole_field(&file->csv, file->position[column], INT64_MAX);
}

static void add_link(struct rs_rank *part, struct rs_link link)
{
    part->facets |= RS_FACET_LINKS;
    if (rs_rank_needs(part, RS_FACET_LINKS))
        RS_PUSH(&part->links, link);
}

/* RS_KIND_DROPPED for a row that is no total of its own. */
static enum rs_kind kind_of_total(const struct rs_nvprof *file, struct rs_bytes name)
{
    struct rs_bytes type = rs_nvprof_field(file, RS_NVPROF_TYPE);

    if (rs_bytes_is_nocase(type, "Range:"))
        return RS_KIND_ANNOTATION;
    /* Under each range come the kernels and calls in it, which the first table has counted. */
    if (file->section == RS_NVPROF_NVTX)
        return RS_KIND_DROPPED;
    if (type.size == 0 ? file->section == RS_NVPROF_API
                       : !rs_bytes_is_nocase(type, "GPU activities"))
        return RS_KIND_API;
    return rs_nvprof_kind(name);
}

const char *rs_nvprof_take_total(struct rs_nvprof *file)
{
    struct rs_rank *part = file->process->part;
    struct rs_bytes name = rs_nvprof_field(file, RS_NVPROF_NAME);
    struct rs_total total = {
        kind_of_total(file, name),
        rs_rank_intern(part, name),
        count_in(file, RS_NVPROF_CALLS),
        rs_nvprof_ns(file, file->position[RS_NVPROF_TIME]),
        rs_nvprof_ns(file, file->position[RS_NVPROF_MIN]),
        rs_nvprof_ns(file, file->position[RS_NVPROF_MAX]),
        RS_UNKNOWN,
        RS_UNKNOWN,
    };
    enum rs_op op;

    if (total.calls == RS_UNKNOWN || name.size == 0)
        return "Calls is no whole number, or Name is empty";
    if (total.total_ns == RS_UNKNOWN)
        return "Time is no time like 1.234567, or the row of units is missing";
    if (rs_kind_domain(total.kind) == RS_DOMAIN_NONE)
        return NULL;
    if (total.kind == RS_KIND_KERNEL)
        total.kind = rs_cuda_kernel_kind(&file->cuda, file->process, total.name, &op);
    if (total.kind == RS_KIND_COPY) {
        struct rs_copy copy = rs_cuda_copy(name, file->section_device, RS_NONE, RS_NONE);

        add_link(part, (struct rs_link){copy.traffic, copy.source, copy.target, RS_UNKNOWN,
                                        total.calls, total.total_ns});
    }
    part->facets |= RS_FACET_TOTALS;
    part->richness++;
    if (rs_rank_needs(part, RS_FACET_TOTALS))
        RS_PUSH(&part->totals, total);
    return NULL;
}

const char *rs_nvprof_take_migrations(struct rs_nvprof *file)
{
    int named = file->position[RS_NVPROF_NAME];
    struct rs_bytes way =
        rs_csv_field(&file->csv, named >= 0 ? named : file->position[RS_NVPROF_TOTAL_TIME] + 1);
    struct rs_endpoint device =
        rs_cuda_end(rs_nvprof_device(rs_nvprof_field(file, RS_NVPROF_DEVICE)));
    struct rs_link link = {
        RS_TRAFFIC_UNIFIED,
        .bytes = rs_nvprof_bytes(file, file->position[RS_NVPROF_TOTAL_SIZE]),
        .count = count_in(file, RS_NVPROF_COUNT),
        .total_ns = rs_nvprof_ns(file, file->position[RS_NVPROF_TOTAL_TIME]),
    };

    if (link.count == RS_UNKNOWN)
        return "Count is no whole number";
    if (rs_bytes_is_nocase(way, "Host To Device")) {
        link.source = HOST;
        link.target = device;
    } else if (rs_bytes_is_nocase(way, "Device To Host")) {
        link.source = device;
        link.target = HOST;
    } else if (rs_bytes_is_nocase(way, "Transfers to Device")) {
        /* Each is also among some other device's "Transfers from Device", without a peer. */
        link.source = rs_cuda_end(RS_NONE);
        link.target = device;
    } else {
        return NULL;
    }
    file->process->part->richness++;
    add_link(file->process->part, link);
    return NULL;
}

/* Notes the metrics that are zero-copy traffic. `launches` is how many had any, if there was any.
 */
static void note_remote_access(struct rs_rank *part, struct rs_bytes metric, int32_t device,
                               struct rs_amount bytes, int64_t launches)
{
    static const struct {
        const char *name;
        enum rs_remote_memory memory;
        bool is_write;
    } metrics[] = {
        {"sysmem_read_bytes", RS_MEMORY_SYSTEM, false},
        {"sysmem_write_bytes", RS_MEMORY_SYSTEM, true},
        {"nvlink_user_data_received", RS_MEMORY_PEER, false},
        {"nvlink_user_data_transmitted", RS_MEMORY_PEER, true},
    };
    size_t which = 0;

    if (!rs_rank_needs(part, RS_FACET_LINKS) || !(bytes.real >= 0 && bytes.real < 0x1p62))
        return;
    while (which < RS_COUNT(metrics) && !rs_bytes_is_nocase(metric, metrics[which].name))
        which++;
    if (which == RS_COUNT(metrics))
        return;
    launches = bytes.real > 0 ? launches : 0;

    struct rs_remote_access access = {device, metrics[which].memory, metrics[which].is_write,
                                      bytes.exact != RS_UNKNOWN ? bytes.exact : llround(bytes.real),
                                      launches};
    for (size_t i = 0; i < part->remote_accesses.count; i++) {
        struct rs_remote_access *known = &part->remote_accesses.items[i];

        if (known->device == device && known->memory == access.memory &&
            known->is_write == access.is_write) {
            known->bytes = rs_add(known->bytes, access.bytes);
            known->count = known->count == RS_UNKNOWN || launches == RS_UNKNOWN
                               ? RS_UNKNOWN
                               : rs_add(known->count, launches);
            return;
        }
    }
    RS_PUSH(&part->remote_accesses, access);
}

static struct rs_dispatch dispatch_of(struct rs_nvprof *file)
{
    struct rs_bytes kernel = rs_nvprof_field(file, RS_NVPROF_KERNEL);
    int64_t id = rs_max(rs_nvprof_take_id(&kernel), count_in(file, RS_NVPROF_CORRELATION));

    return rs_dispatch_of(rs_rank_intern(file->process->part, kernel),
                          rs_nvprof_device(rs_nvprof_field(file, RS_NVPROF_DEVICE)), id);
}

static uint32_t counter_of(struct rs_nvprof *file, struct rs_bytes name, int position,
                           struct rs_nvprof_unit unit)
{
    bool is_level = rs_bytes_ends(rs_csv_field(&file->csv, position), ")");

    return rs_feed_counter(&file->feed, name, rs_bytes_of(unit.base ? unit.base : ""), is_level);
}

static bool is_metric_column(const struct rs_nvprof *file, int position)
{
    struct rs_bytes name = file->headings.items[position].name;

    return name.size > 0 && position != file->position[RS_NVPROF_DEVICE] &&
           position != file->position[RS_NVPROF_STREAM] &&
           position != file->position[RS_NVPROF_KERNEL] &&
           position != file->position[RS_NVPROF_CORRELATION] &&
           !rs_bytes_is_nocase(name, "Context");
}

/* Whether a spreadsheet has put a thousands separator into it, or may have. nvprof writes whole
 * numbers or six decimals. */
static bool looks_grouped(const struct rs_nvprof *file, int position)
{
    struct rs_bytes text = rs_csv_field(&file->csv, position);

    if (text.size < 5 || !rs_is_digit(text.data[0]) || !rs_is_digit(text.data[text.size - 1]))
        return false;

    char mark = text.data[text.size - 4];
    if (mark == '.' || mark == ',')
        return (mark == '.') == (file->csv.separator == ';');
    return mark == ' ' || mark == '\'' || (unsigned char)mark >= 0x80;
}

#define GROUPED "a value has a thousands separator; save it without"

const char *rs_nvprof_take_launch_metrics(struct rs_nvprof *file)
{
    struct rs_rank *part = file->process->part;
    struct rs_dispatch dispatch = dispatch_of(file);

    if (dispatch.device == RS_NONE)
        return "Device does not end in a number in parentheses";
    for (int i = 0; (size_t)i < file->headings.count; i++)
        if (looks_grouped(file, i) && is_metric_column(file, i))
            return GROUPED;
    for (int i = 0; (size_t)i < file->headings.count; i++) {
        struct rs_bytes name = file->headings.items[i].name;
        struct rs_nvprof_unit unit;

        if (!is_metric_column(file, i))
            continue;

        struct rs_amount amount = rs_nvprof_amount(file, i, &unit);
        note_remote_access(part, name, dispatch.device, amount, 1);
        if (rs_rank_needs(part, RS_FACET_COUNTERS))
            rs_feed_value(&file->feed, counter_of(file, name, i, unit), amount);
    }
    rs_feed_dispatch(&file->feed, &dispatch);
    part->facets |= RS_FACET_COUNTERS;
    part->richness++;
    return NULL;
}

const char *rs_nvprof_take_metric_summary(struct rs_nvprof *file)
{
    const int *position = file->position;
    struct rs_dispatch dispatch = dispatch_of(file);
    int64_t launches = count_in(file, RS_NVPROF_INVOCATIONS);
    struct rs_bytes name =
        rs_nvprof_field(file, position[RS_NVPROF_METRIC] >= 0 ? RS_NVPROF_METRIC : RS_NVPROF_EVENT);
    struct rs_nvprof_unit unit;
    struct rs_amount min = rs_nvprof_amount(file, position[RS_NVPROF_MIN], &unit);
    struct rs_amount max = rs_nvprof_amount(file, position[RS_NVPROF_MAX], &unit);
    struct rs_amount sum = rs_nvprof_amount(file, position[RS_NVPROF_TOTAL], &unit);
    struct rs_amount mean = rs_nvprof_amount(file, position[RS_NVPROF_MEAN], &unit);

    if (dispatch.device == RS_NONE)
        return "Device does not end in a number in parentheses";
    if (launches <= 0 || name.size == 0)
        return "Invocations is no whole number from 1 up, or the metric has no name";
    if (looks_grouped(file, position[RS_NVPROF_MEAN]) ||
        looks_grouped(file, position[RS_NVPROF_TOTAL]))
        return GROUPED;
    if (isnan(sum.real))
        sum = rs_multiply(mean.exact, launches) != RS_UNKNOWN
                  ? rs_amount_of(mean.exact * launches)
                  : rs_amount_of_real(mean.real * (double)launches);
    note_remote_access(file->process->part, name, dispatch.device, sum,
                       min.real > 0 ? launches : RS_UNKNOWN);
    rs_feed_summary(&file->feed, &dispatch, counter_of(file, name, position[RS_NVPROF_MEAN], unit),
                    launches, sum, min, max);
    file->process->part->facets |= RS_FACET_COUNTERS;
    file->process->part->richness++;
    return NULL;
}
