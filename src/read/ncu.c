/* read/ncu.c: Nsight Compute's CSV: the details page, the raw page, and the transposed export. */
#include "base/csv.h"
#include "read/counter_feed.h"
#include "read/reader.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    WARP_SIZE = 32,
    SECTOR_BYTES = 32,
    NAME_SIZE = 512
};

enum column {
    ID,
    PID,
    KERNEL,
    BLOCK,
    GRID,
    DEVICE,
    SECTION,
    METRIC,
    UNIT,
    VALUE,
    COLUMNS
};

struct launch {
    struct rs_dispatch dispatch;
    int64_t grid[3], block[3];
};

/* A column of the raw page, or a row of the transposed one. */
struct metric {
    uint32_t name, unit;
};

struct page {
    struct rs_csv csv;
    struct rs_counter_feed feed;
    int position[COLUMNS];
    struct launch launch;
    struct {
        bool is_stated;
        int64_t sectors;
    } system[2]; /* what the open launch read from and wrote to the host's memory */
    bool is_open;
    int64_t skipped, first_skipped;
    int64_t ambiguous, first_ambiguous;
};

static bool is_transposed(const struct rs_bytes *fields, size_t count)
{
    return count >= 2 && rs_bytes_is_nocase(fields[0], "ID") && rs_parse_int(fields[1]) >= 0;
}

static bool is_header(const struct rs_bytes *fields, size_t count)
{
    return is_transposed(fields, count) || (rs_csv_find(fields, count, "ID") >= 0 &&
                                            rs_csv_find(fields, count, "Process ID") >= 0 &&
                                            rs_csv_find(fields, count, "Kernel Name") >= 0);
}

/* Takes a prefix such as the K of Kbyte off a unit, and returns its power of ten. Times become
 * nanoseconds. */
static int to_base(struct rs_bytes *unit)
{
    static const struct {
        const char *unit, *base;
        int shift;
    } units[] = {
        {"byte", "bytes", 0},  {"Kbyte", "bytes", 3},  {"Mbyte", "bytes", 6},
        {"Gbyte", "bytes", 9}, {"Tbyte", "bytes", 12}, {"nsecond", "ns", 0},
        {"ns", "ns", 0},       {"usecond", "ns", 3},   {"us", "ns", 3},
        {"msecond", "ns", 6},  {"ms", "ns", 6},        {"second", "ns", 9},
        {"s", "ns", 9},        {"Khz", "hz", 3},       {"Mhz", "hz", 6},
        {"Ghz", "hz", 9},      {"cycle", "cycles", 0}, {"inst", "instructions", 0},
        {"warp", "warps", 0},
    };

    for (size_t i = 0; i < RS_COUNT(units); i++) {
        if (rs_bytes_is(*unit, units[i].unit)) {
            *unit = rs_bytes_of(units[i].base);
            return units[i].shift;
        }
    }
    return 0;
}

/* The profiler scales each value's unit by itself, so one metric comes in several. */
static int normalise_unit(struct rs_bytes unit, char base[NAME_SIZE])
{
    struct rs_bytes over = rs_bytes_after(unit, "/");

    unit.size -= over.size > 0 ? over.size + 1 : 0;

    int shift = to_base(&unit) - to_base(&over);
    if (rs_bytes_is(over, "ns")) {
        over = rs_bytes_of("s");
        shift += 9;
    }
    snprintf(base, NAME_SIZE, "%.*s%s%.*s", (int)unit.size, unit.data, over.size > 0 ? "/" : "",
             (int)over.size, over.data);
    return shift;
}

/* Sections give metrics names in words, of which only totals may be summed. */
static bool is_summed_label(struct rs_bytes label)
{
    return rs_bytes_is(label, "Duration") || rs_bytes_is(label, "Elapsed Cycles") ||
           rs_bytes_starts(label, "Total ") || rs_bytes_ends(label, "Instructions");
}

static void note_system_memory(struct page *page, struct rs_bytes name, int64_t sectors)
{
    static const char *const names[] = {"lts__t_sectors_aperture_sysmem_op_read.sum",
                                        "lts__t_sectors_aperture_sysmem_op_write.sum"};

    for (size_t i = 0; i < RS_COUNT(names); i++) {
        if (rs_bytes_is(name, names[i]) && sectors >= 0) {
            page->system[i].is_stated = true;
            page->system[i].sectors = sectors;
        }
    }
}

static void add_system_memory(struct page *page)
{
    struct rs_rank *part = page->feed.part;
    int32_t device = page->launch.dispatch.device;

    for (size_t i = 0; i < RS_COUNT(page->system); i++) {
        int64_t sectors = page->system[i].sectors;

        if (page->system[i].is_stated && device != RS_NONE) {
            part->facets |= RS_FACET_LINKS;
            if (rs_rank_needs(part, RS_FACET_LINKS))
                RS_PUSH(&part->remote_accesses,
                        (struct rs_remote_access){device, RS_MEMORY_SYSTEM, i == 1,
                                                  rs_multiply(sectors, SECTOR_BYTES), sectors > 0});
        }
        page->system[i].is_stated = false;
    }
}

static void take_metric(struct page *page, struct rs_bytes section, struct rs_bytes name,
                        struct rs_bytes unit, struct rs_bytes text)
{
    char base[NAME_SIZE], qualified[NAME_SIZE];
    const char *instances = memchr(text.data, '{', text.size);

    if (instances)
        text = rs_bytes_trim(rs_bytes_between(text.data, instances));

    struct rs_amount value =
        rs_amount_from_field(text, page->csv.separator, normalise_unit(unit, base));
    bool is_label = !rs_bytes_contains(name, "__");

    if (rs_field_is_ambiguous(text, page->csv.separator) && page->ambiguous++ == 0)
        page->first_ambiguous = page->csv.line;
    /* Settings in words, like PolicySpread, are no counters. */
    if (isnan(value.real) && (text.size == 0 || !rs_field_is_blank(text)))
        return;
    if (rs_field_is_rounded(text))
        value.exact = RS_UNKNOWN;
    if (rs_bytes_is(name, "gpu__time_duration.sum") || rs_bytes_is(name, "Duration"))
        page->launch.dispatch.dur_ns = value.exact;
    note_system_memory(page, name, value.exact);

    bool is_level = is_label ? !is_summed_label(name) || rs_bytes_starts(name, "Avg.")
                             : !rs_bytes_ends(name, ".sum");
    if (is_label && section.size > 0) {
        snprintf(qualified, sizeof qualified, "%.*s (%.*s)", (int)name.size, name.data,
                 (int)section.size, section.data);
        name = rs_bytes_of(qualified);
    }

    uint32_t counter = rs_feed_counter(&page->feed, name, rs_bytes_of(base), is_level);
    /* Two sections may show one metric. */
    if (counter < page->feed.counters.count && !page->feed.counters.items[counter].is_pending)
        rs_feed_value(&page->feed, counter, value);
}

/* "(128, 1, 1)", with or without its brackets. */
static void read_sizes(struct rs_bytes text, int64_t sizes[3])
{
    for (size_t axis = 0; axis < 3; axis++) {
        while (text.size > 0 && !rs_is_digit(*text.data))
            text = rs_bytes_between(text.data + 1, rs_bytes_end(text));
        sizes[axis] = rs_take_int(&text);
    }
}

static int32_t device_of(struct rs_bytes text)
{
    int64_t device = rs_amount_parse(text, 0).exact;

    return device >= 0 && device <= INT32_MAX ? (int32_t)device : RS_NONE;
}

static void close_launch(struct page *page)
{
    struct launch *launch = &page->launch;
    int64_t threads[3];

    if (!page->is_open)
        return;
    for (size_t axis = 0; axis < 3; axis++)
        threads[axis] = rs_multiply(launch->grid[axis], launch->block[axis]);
    rs_dispatch_set_geometry(&launch->dispatch, threads, launch->block, WARP_SIZE);
    rs_feed_dispatch(&page->feed, &launch->dispatch);
    add_system_memory(page);
    page->feed.part->richness++;
    page->is_open = false;
}

static struct rs_bytes field(const struct page *page, enum column column)
{
    return rs_csv_field(&page->csv, page->position[column]);
}

static void skip_row(struct page *page)
{
    if (page->skipped++ == 0)
        page->first_skipped = page->csv.line;
}

/* False for a row that belongs to no launch. */
static bool open_launch(struct page *page, size_t fields_needed)
{
    struct rs_rank *part = page->feed.part;
    int64_t id = rs_amount_parse(field(page, ID), 0).exact;

    if (id < 0 || page->csv.is_cut || page->csv.fields.count < fields_needed) {
        if (!rs_bytes_starts(page->csv.fields.items[0], "==") &&
            !is_header(page->csv.fields.items, page->csv.fields.count))
            skip_row(page);
        return false;
    }
    if (page->is_open && page->launch.dispatch.id == id)
        return true;
    close_launch(page);
    page->is_open = true;
    page->launch.dispatch = rs_dispatch_of(rs_rank_intern(part, field(page, KERNEL)),
                                           device_of(field(page, DEVICE)), id);
    read_sizes(field(page, GRID), page->launch.grid);
    read_sizes(field(page, BLOCK), page->launch.block);
    if (part->pid == RS_UNKNOWN)
        part->pid = rs_parse_int(field(page, PID));
    return true;
}

static void read_details(struct page *page)
{
    while (rs_csv_next(&page->csv))
        if (open_launch(page, (size_t)page->position[VALUE] + 1) && field(page, METRIC).size > 0)
            take_metric(page, field(page, SECTION), field(page, METRIC), field(page, UNIT),
                        field(page, VALUE));
}

static struct rs_bytes text_of(const struct page *page, uint32_t id)
{
    return rs_strings_get(&page->feed.part->strings, id);
}

static void read_raw(struct page *page)
{
    struct rs_csv *csv = &page->csv;
    struct rs_rank *part = page->feed.part;
    RS_VEC(struct metric) metrics = {0};

    for (size_t i = 0; i < csv->fields.count; i++)
        RS_PUSH(&metrics, (struct metric){rs_bytes_contains(csv->fields.items[i], "__")
                                              ? rs_rank_intern(part, csv->fields.items[i])
                                              : 0});
    while (rs_csv_next(csv)) {
        bool has_units = field(page, ID).size == 0;

        if (!has_units && !open_launch(page, metrics.count))
            continue;
        for (size_t i = 0; i < metrics.count; i++) {
            struct metric *metric = &metrics.items[i];

            if (has_units)
                metric->unit = rs_rank_intern(part, rs_csv_field(csv, (int)i));
            else if (metric->name)
                take_metric(page, rs_bytes_of(""), text_of(page, metric->name),
                            text_of(page, metric->unit), rs_csv_field(csv, (int)i));
        }
        close_launch(page);
    }
    part->failed |= metrics.failed;
    RS_VEC_FREE(&metrics);
}

static void take_transposed(struct page *page, struct rs_bytes heading, struct rs_bytes text)
{
    struct launch *launch = &page->launch;
    struct rs_bytes unit = rs_bytes_after(heading, " ["), name = heading;

    if (rs_bytes_ends(unit, "]")) {
        name.size -= unit.size + 2;
        unit.size--;
    }
    if (rs_bytes_is_nocase(name, "ID"))
        launch->dispatch.id = rs_parse_int(text);
    else if (rs_bytes_is_nocase(name, "Demangled Name") ||
             (rs_bytes_is_nocase(name, "Function Name") && !launch->dispatch.kernel))
        launch->dispatch.kernel = rs_rank_intern(page->feed.part, text);
    else if (rs_bytes_is_nocase(name, "Grid Size"))
        read_sizes(text, launch->grid);
    else if (rs_bytes_is_nocase(name, "Block Size"))
        read_sizes(text, launch->block);
    else if (rs_bytes_is(name, "launch__device_id"))
        launch->dispatch.device = device_of(text);
    else if (rs_bytes_contains(name, "__") && !rs_bytes_contains(name, ":"))
        take_metric(page, rs_bytes_of(""), name, unit, text);
}

/* A launch is a column here. The export is small, so it is kept and then read column by column. */
static void read_transposed(struct page *page)
{
    struct rs_csv *csv = &page->csv;
    struct rs_arena arena = {0};
    RS_VEC(const char *) cells = {0};
    size_t columns = 1;

    while (columns < csv->fields.count && csv->fields.items[columns].size > 0)
        columns++;
    do {
        if (csv->is_cut || csv->fields.count < columns)
            skip_row(page);
        else
            for (size_t i = 0; i < columns; i++)
                RS_PUSH(&cells, rs_arena_copy(&arena, csv->fields.items[i]));
    } while (rs_csv_next(csv));
    for (size_t column = 1; column < columns && !cells.failed; column++) {
        page->launch = (struct launch){rs_dispatch_of(0, RS_NONE, RS_UNKNOWN)};
        page->is_open = true;
        for (size_t row = 0; row < cells.count; row += columns)
            take_transposed(page, rs_bytes_of(cells.items[row]),
                            rs_bytes_of(cells.items[row + column]));
        close_launch(page);
    }
    page->feed.part->failed |= cells.failed || arena.failed;
    RS_VEC_FREE(&cells);
    rs_arena_free(&arena);
}

static void read_page(struct page *page)
{
    static const char *const headings[COLUMNS] = {
        "ID",     "Process ID",   "Kernel Name", "Block Size",  "Grid Size",
        "Device", "Section Name", "Metric Name", "Metric Unit", "Metric Value"};
    const struct rs_csv *csv = &page->csv;

    for (size_t i = 0; i < COLUMNS; i++)
        page->position[i] = rs_csv_find(csv->fields.items, csv->fields.count, headings[i]);
    if (is_transposed(csv->fields.items, csv->fields.count))
        read_transposed(page);
    else if (page->position[METRIC] >= 0 && page->position[VALUE] >= 0)
        read_details(page);
    else
        read_raw(page);
    close_launch(page);
}

/* Whether `text` has these two words, in any letter case. */
static bool mentions(struct rs_bytes text, const char *words)
{
    size_t size = strlen(words), gap = strcspn(words, " ");

    for (size_t at = 0; at + size <= text.size; at++) {
        const char *space = memchr(text.data + at + gap, ' ', text.size - size - at + 1);

        if (!space)
            break;
        at = (size_t)(space - text.data) - gap;
        if ((text.data[at] | 0x20) == (*words | 0x20) &&
            rs_bytes_is_nocase((struct rs_bytes){text.data + at, size}, words))
            return true;
    }
    return false;
}

static struct rs_probe_result ncu_probe(const struct rs_head *head)
{
    struct rs_bytes line;
    char separator;

    if (!mentions(head->bytes, "Kernel Name") &&
        !(mentions(head->bytes, "Function Name") && rs_bytes_contains(head->bytes, "__")))
        return (struct rs_probe_result){0};
    return (struct rs_probe_result){rs_csv_find_header(head->bytes, is_header, &separator, &line)
                                        ? RS_MATCH_CERTAIN
                                        : RS_MATCH_NONE};
}

static enum rs_status ncu_read(const struct rs_source *source, struct rs_sink *sink,
                               struct rs_error *error)
{
    const struct rs_file *file = &source->inputs[0]->file;
    struct rs_rank *part = rs_sink_open(sink);

    if (!part)
        return rs_fail_memory(error);

    struct page page = {.feed = {part}};
    if (rs_csv_open(&page.csv, file, is_header, error) == RS_OK) {
        read_page(&page);
        if (rs_stream_damage(page.csv.window.stream))
            rs_messages_add(sink->warnings, file->path, "%s",
                            rs_stream_damage(page.csv.window.stream));
    }

    enum rs_status status = page.csv.status;
    rs_feed_free(&page.feed);
    rs_csv_close(&page.csv);
    if (status == RS_OK && part->richness == 0)
        return rs_fail(error, RS_BAD_INPUT, "it has a header but no whole row of a launch");
    if (page.ambiguous > 0)
        rs_messages_add(sink->warnings, file->path,
                        "left out %" PRId64 " value%s like 1.234, from line %" PRId64
                        ": between semicolons the point may group thousands; save the file without "
                        "thousands separators",
                        page.ambiguous, rs_plural((uint64_t)page.ambiguous), page.first_ambiguous);
    if (page.skipped > 0)
        rs_messages_add(sink->warnings, file->path,
                        "skipped %" PRId64 " row%s, cut off or of no launch, from line %" PRId64,
                        page.skipped, rs_plural((uint64_t)page.skipped), page.first_skipped);
    if (status == RS_OK)
        rs_sink_close(sink, part, 0, file->path);
    return status;
}

const struct rs_reader rs_reader_ncu = {
    .name = "ncu",
    .summary = "Nsight Compute's CSV pages",
    .probe = ncu_probe,
    .read = ncu_read,
};
