/* cli/compat/comscribe_print.c: ComScribe's printed lists and its PDF files. */
#include "cli/compat/comscribe.h"

#include <unistd.h>

enum {
    BYTES,
    TIMES
};

/* Python prints some of ComScribe's sums as floats, though never a zero. */
static const struct {
    const char *title, *file;
    bool is_float[2];
} sections[RS_COMSCRIBE_SECTIONS] = {
    [RS_COMSCRIBE_NCCL] = {"Nccl Memory", "nccl", {false, false}},
    [RS_COMSCRIBE_UNIFIED] = {"Unified Memory", "um", {true, true}},
    [RS_COMSCRIBE_EXPLICIT] = {"Explicit Transfers", "et", {true, true}},
    [RS_COMSCRIBE_ZERO_COPY] = {"ZeroCopy Memory", NULL, {false, true}},
    [RS_COMSCRIBE_INTRA_NODE] = {"Intra-node Memory", "intra_node", {true, true}},
};

static bool is_shown(const struct rs_comscribe_grid *grids, size_t section, bool shows_nccl)
{
    const struct rs_comscribe_grid *grid = &grids[section];

    for (size_t i = 0; i < grid->rows * grid->columns; i++)
        if (grid->values[BYTES][i] != 0)
            return true;
    return section == RS_COMSCRIBE_NCCL && shows_nccl;
}

static void put_list(struct rs_output *out, const struct rs_comscribe_grid *grid, size_t measure,
                     bool is_float)
{
    for (size_t i = 0; i < grid->rows * grid->columns; i++) {
        int64_t value = grid->values[measure][i];

        rs_put(out, i == 0 ? " [[" : i % grid->columns ? ", " : "], [");
        if (value == RS_UNKNOWN || value == RS_OVERFLOW) {
            rs_put(out, "None");
        } else {
            rs_put_int(out, value);
            rs_put(out, is_float && value ? ".0" : "");
        }
    }
    rs_put(out, "]]\n");
}

enum rs_status rs_comscribe_print(const struct rs_comscribe_grid *grids, bool shows_nccl,
                                  struct rs_error *error)
{
    struct rs_output *out = NULL;
    enum rs_status status = rs_output_attach(STDOUT_FILENO, "standard output", error, &out);

    for (size_t i = 0; i < RS_COMSCRIBE_SECTIONS && status == RS_OK; i++) {
        for (size_t measure = BYTES; measure <= TIMES && is_shown(grids, i, shows_nccl);
             measure++) {
            rs_put_format(out, "%s %s: \n", sections[i].title,
                          measure == BYTES ? "Bytes" : "Transfers");
            put_list(out, &grids[i], measure, sections[i].is_float[measure]);
        }
    }
    return rs_output_close(out, status, error);
}

static const char **labels_for(size_t count, bool has_host, struct rs_arena *arena)
{
    const char **labels = RS_NEW(arena, const char *, count);

    for (size_t i = 0; labels && i < count; i++)
        labels[i] = has_host && i == 0 ? "H" : rs_arena_printf(arena, "%zu", i - has_host);
    return labels;
}

static struct rs_heat_map map_of(const struct rs_comscribe_grid *grids, size_t section,
                                 size_t measure, enum rs_scaling scaling, struct rs_arena *arena)
{
    size_t size = grids[section].rows;
    const int64_t *values = grids[section].values[measure];
    struct rs_heat_map map = {
        .title = rs_arena_printf(arena, "%s: %s", sections[section].title,
                                 measure == BYTES ? "bytes" : "transfers"),
        .axis = section == RS_COMSCRIBE_NCCL ? "GPU" : "GPU, or H for the host",
        .size = size,
        .ends_a_line = 1,
        .labels = labels_for(size, section != RS_COMSCRIBE_NCCL, arena),
        .values = RS_NEW(arena, int64_t, size * size),
        .scale = rs_scale_for(values, size * size, measure == TIMES, scaling),
        .is_estimated = (section == RS_COMSCRIBE_NCCL || section == RS_COMSCRIBE_INTRA_NODE) &&
                        is_shown(grids, RS_COMSCRIBE_NCCL, false),
        .has_source_across = true,
    };

    for (size_t i = 0; map.values && i < size * size; i++)
        map.values[i % size * size + i / size] = values[i];
    return map;
}

static enum rs_status plot_one(const struct rs_comscribe_grid *grids, size_t section,
                               size_t measure, enum rs_scaling scaling, struct rs_error *error)
{
    const struct rs_comscribe_grid *grid = &grids[section];
    struct rs_arena arena = {0};
    struct rs_traffic_figure figure = {0};
    const char *path;

    if (section == RS_COMSCRIBE_ZERO_COPY) {
        path = measure == BYTES ? "zcm_bar_chart.pdf" : "zcm_times_bar_chart.pdf";
        /* ComScribe's bars are logarithmic whatever -s says. */
        figure.bars = (struct rs_bar_chart){
            grid->rows, 1, labels_for(grid->rows, false, &arena), grid->values[measure],
            rs_scale_for(grid->values[measure], grid->rows * grid->columns, measure == TIMES,
                         RS_SCALE_LOG)};
    } else {
        path = rs_arena_printf(&arena, "%s_num_%s_comm_matrix.pdf", sections[section].file,
                               measure == BYTES ? "bytes" : "times");
        figure.maps[figure.map_count++] = map_of(grids, section, measure, scaling, &arena);
    }

    enum rs_status status =
        arena.failed ? rs_fail_memory(error) : rs_traffic_plot(path, &figure, error);
    rs_arena_free(&arena);
    return status;
}

enum rs_status rs_comscribe_plot(const struct rs_comscribe_grid *grids, bool shows_nccl,
                                 enum rs_scaling scaling, struct rs_error *error)
{
    enum rs_status status = RS_OK;

    for (size_t i = 0; i < RS_COMSCRIBE_SECTIONS; i++)
        for (size_t measure = BYTES; measure <= TIMES && status == RS_OK; measure++)
            if (is_shown(grids, i, shows_nccl))
                status = plot_one(grids, i, measure, scaling, error);
    return status;
}
