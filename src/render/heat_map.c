/* render/heat_map.c: sums the sparse rows of `matrix` into grids of a size that can be drawn. */
#include "render/heat_map.h"

enum {
    BAR_GROUPS_MAX = 32
};

/* Finds a row of the table `ends` by its name and host. */
struct directory {
    const struct rs_table *ends;
    struct rs_index index;
    int name, host;
};

/* Where an end is drawn. */
struct place {
    size_t map, line;
};

struct builder {
    struct rs_traffic_figure figure;
    struct directory directory;
    struct place *places; /* for each end */
    struct rs_arena *arena;
    bool counts;
    enum rs_scaling scaling;
};

static uint64_t hash_of(const char *name, const char *host)
{
    uint64_t hash = rs_hash_text(name);

    return host ? rs_hash_int(hash, (int64_t)rs_hash_text(host)) : hash;
}

static bool are_same(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

/* SIZE_MAX for an unknown end. */
static size_t find_end(const struct directory *directory, const char *name, const char *host)
{
    if (!name)
        return SIZE_MAX;
    for (struct rs_probe probe = rs_index_probe(&directory->index, hash_of(name, host));
         rs_index_next(&directory->index, &probe);) {
        const union rs_cell *end = rs_table_row(directory->ends, probe.item);

        if (are_same(end[directory->name].text, name) && are_same(end[directory->host].text, host))
            return probe.item;
    }
    return SIZE_MAX;
}

static bool is_rank(const struct rs_table *ends, size_t row)
{
    return rs_table_get(ends, row, "is_rank").number;
}

static bool has_several_hosts(const struct rs_table *table, size_t first, size_t end)
{
    for (size_t row = first + 1; row < end; row++)
        if (rs_table_get(table, row, "host").text != rs_table_get(table, first, "host").text)
            return true;
    return false;
}

static const char *label_of(const struct rs_table *table, size_t row, bool with_host,
                            struct rs_arena *arena)
{
    const char *name = rs_table_get(table, row, "name").text;
    const char *host = rs_table_get(table, row, "host").text;

    if (with_host && host && name)
        return strcmp(name, "host") == 0 ? host : rs_arena_printf(arena, "%s %s", host, name);
    return name ? name : "?";
}

/* Blocks of a power of two keep the nodes of most jobs whole. */
static size_t block_size(size_t count, size_t most)
{
    size_t size = 1;

    while ((count + size - 1) / size > most)
        size *= 2;
    return size;
}

/* Lays out a map of some ends, with a spare last line for unknown ones. */
static void add_map(struct builder *builder, size_t first, size_t end, size_t most_lines)
{
    const struct rs_table *ends = builder->directory.ends;
    struct rs_heat_map *map = &builder->figure.maps[builder->figure.map_count];
    bool with_hosts = !is_rank(ends, first) && has_several_hosts(ends, first, end);

    map->ends_a_line = block_size(end - first, most_lines);
    map->size = (end - first + map->ends_a_line - 1) / map->ends_a_line + 1;
    map->labels = RS_NEW(builder->arena, const char *, map->size);
    map->values = RS_NEW(builder->arena, int64_t, map->size * map->size);
    if (builder->arena->failed)
        return;
    for (size_t row = first; row < end; row++) {
        size_t line = (row - first) / map->ends_a_line;

        builder->places[row] = (struct place){builder->figure.map_count, line};
        if (!map->labels[line])
            map->labels[line] = label_of(ends, row, with_hosts, builder->arena);
    }
    builder->figure.map_count++;
}

/* A known amount hides an unknown one, but no traffic does not. */
static void add_value(int64_t *sum, int64_t value)
{
    *sum = *sum == 0 ? value : value == 0 ? *sum : rs_add(*sum, value);
}

static void add_kind(struct builder *builder, struct rs_heat_map *map, const char *kind)
{
    if (!map->title)
        map->title = rs_arena_printf(builder->arena, "%s: %s",
                                     builder->counts ? "Transfers" : "Bytes", kind);
    else
        map->title = rs_arena_printf(builder->arena, "%s + %s", map->title, kind);
}

static void fill_maps(struct builder *builder, const struct rs_table *matrix)
{
    const int kind = rs_table_column(matrix, "kind"), source = rs_table_column(matrix, "src"),
              target = rs_table_column(matrix, "dst"),
              source_host = rs_table_column(matrix, "src_host"),
              target_host = rs_table_column(matrix, "dst_host"),
              estimated = rs_table_column(matrix, "estimated"),
              value = rs_table_column(matrix, builder->counts ? "count" : "bytes");
    const char *last_kinds[RS_HEAT_MAPS_MAX] = {0};

    for (size_t i = 0; i < matrix->row_count; i++) {
        const union rs_cell *row = rs_table_row(matrix, i);
        size_t from = find_end(&builder->directory, row[source].text, row[source_host].text);
        size_t to = find_end(&builder->directory, row[target].text, row[target_host].text);
        size_t known = from != SIZE_MAX ? from : to;
        size_t chosen = known != SIZE_MAX ? builder->places[known].map : 0;
        struct rs_heat_map *map = &builder->figure.maps[chosen];
        size_t spare = map->size - 1;

        if (to != SIZE_MAX && builder->places[to].map != chosen)
            to = SIZE_MAX;
        if (from == SIZE_MAX || to == SIZE_MAX)
            map->labels[spare] = "unknown";
        from = from == SIZE_MAX ? spare : builder->places[from].line;
        to = to == SIZE_MAX ? spare : builder->places[to].line;
        add_value(&map->values[from * map->size + to], row[value].number);
        map->is_estimated |= row[estimated].number != 0;
        if (last_kinds[chosen] != row[kind].text)
            add_kind(builder, map, row[kind].text);
        last_kinds[chosen] = row[kind].text;
    }
}

static void drop_spare_line(struct rs_heat_map *map)
{
    size_t size = map->size - 1;

    for (size_t row = 1; row < size; row++)
        memmove(map->values + row * size, map->values + row * map->size,
                size * sizeof *map->values);
    map->size = size;
}

static void build_maps(struct builder *builder, const struct rs_table *matrix, size_t most_lines)
{
    struct directory *directory = &builder->directory;
    const struct rs_table *ends = directory->ends;
    size_t devices = 0, kept = 0;

    for (size_t row = 0; row < ends->row_count; row++) {
        const union rs_cell *end = rs_table_row(ends, row);

        devices += !is_rank(ends, row);
        builder->arena->failed |= !rs_index_add(
            &directory->index, hash_of(end[directory->name].text, end[directory->host].text), row);
    }
    builder->places = RS_NEW(builder->arena, struct place, ends->row_count);
    if (devices > 0)
        add_map(builder, 0, devices, most_lines);
    if (devices < ends->row_count)
        add_map(builder, devices, ends->row_count, most_lines);
    if (!builder->arena->failed)
        fill_maps(builder, matrix);
    for (size_t i = 0; i < builder->figure.map_count; i++) {
        struct rs_heat_map map = builder->figure.maps[i];

        if (!map.title)
            continue;
        if (!map.labels[map.size - 1])
            drop_spare_line(&map);
        map.scale =
            rs_scale_for(map.values, map.size * map.size, builder->counts, builder->scaling);
        builder->figure.maps[kept++] = map;
    }
    builder->figure.map_count = kept;
    rs_index_free(&directory->index);
}

static void build_bars(struct builder *builder, const struct rs_table *accesses)
{
    struct rs_bar_chart bars = {.ends_a_group = block_size(accesses->row_count, BAR_GROUPS_MAX)};
    int first = rs_table_column(accesses, builder->counts ? "peer_reads" : "peer_read_bytes");
    bool with_hosts = has_several_hosts(accesses, 0, accesses->row_count);

    bars.size = (accesses->row_count + bars.ends_a_group - 1) / bars.ends_a_group;
    bars.labels = RS_NEW(builder->arena, const char *, bars.size);
    bars.values = RS_NEW(builder->arena, int64_t, bars.size * RS_BAR_SERIES);
    if (builder->arena->failed)
        return;
    for (size_t row = 0; row < accesses->row_count; row++) {
        size_t group = row / bars.ends_a_group;

        if (!bars.labels[group])
            bars.labels[group] = label_of(accesses, row, with_hosts, builder->arena);
        for (size_t i = 0; i < RS_BAR_SERIES; i++)
            add_value(&bars.values[group * RS_BAR_SERIES + i],
                      rs_table_row(accesses, row)[(size_t)first + i].number);
    }
    bars.scale =
        rs_scale_for(bars.values, bars.size * RS_BAR_SERIES, builder->counts, builder->scaling);
    builder->figure.bars = bars;
}

struct rs_traffic_figure rs_traffic_figure_of(const struct rs_result *result, size_t most_lines,
                                              struct rs_arena *arena)
{
    const struct rs_table *ends = rs_result_find(result, "ends");
    const struct rs_table *accesses = rs_result_find(result, "accesses");
    const struct rs_table *view = rs_result_find(result, "view");
    const char *scale = rs_table_get(view, 0, "scale").text;
    struct builder builder = {
        .directory = {ends, {0}, rs_table_column(ends, "name"), rs_table_column(ends, "host")},
        .arena = arena,
        .counts = are_same(rs_table_get(view, 0, "measure").text, "count"),
    };

    if (scale)
        builder.scaling = are_same(scale, "log") ? RS_SCALE_LOG : RS_SCALE_LINEAR;
    if (ends->row_count > 0)
        build_maps(&builder, rs_result_find(result, "matrix"), most_lines);
    if (accesses->row_count > 0)
        build_bars(&builder, accesses);
    return arena->failed ? (struct rs_traffic_figure){0} : builder.figure;
}
