/* job/grid.c: parses --layout, and places ranks and groups in it. */
#include "job/grid.h"

#include <inttypes.h>

static const char *const dimension_names[] = {"tp", "cp", "ep", "pp", "dp", NULL};

static struct rs_dimension *find(struct rs_grid *grid, enum rs_group_kind kind)
{
    for (size_t i = 0; i < grid->count; i++)
        if (grid->dimensions[i].kind == kind)
            return &grid->dimensions[i];
    return NULL;
}

static int64_t rank_count(const struct rs_grid *grid)
{
    int64_t count = 1;

    for (size_t i = 0; i < grid->count; i++)
        count = rs_multiply(count, grid->dimensions[i].size);
    return count;
}

enum rs_status rs_grid_parse(const char *text, struct rs_error *error, struct rs_grid *grid)
{
    struct rs_bytes rest = rs_bytes_of(text ? text : ""), item, name = {"", 0};

    *grid = (struct rs_grid){0};
    while (text && rs_bytes_split(&rest, ',', &item)) {
        size_t kind;

        rs_bytes_split(&item, '=', &name);

        int64_t size = rs_parse_int(rs_bytes_trim(item));
        enum rs_status status =
            rs_settings_choose("layout", rs_bytes_trim(name), dimension_names, error, &kind);
        if (status != RS_OK)
            return status;
        if (size < 1 || find(grid, (enum rs_group_kind)kind))
            return rs_fail(error, RS_BAD_USAGE,
                           "--layout takes each size once, as in tp=8,pp=4,dp=16, not '%s'", text);
        grid->dimensions[grid->count++] = (struct rs_dimension){(enum rs_group_kind)kind, size};
    }
    if (rank_count(grid) == RS_UNKNOWN || rank_count(grid) > RS_RANK_MAX)
        return rs_fail(error, RS_BAD_USAGE, "--layout %s has too many ranks", text);
    return RS_OK;
}

/* A bit for each kind of dimension in which the channel's members differ; and in `spanned`, how
 * many ranks those dimensions hold. */
static unsigned differences(const struct rs_grid *grid, const struct rs_job_model *job,
                            const struct rs_channel *channel, int64_t *spanned)
{
    int64_t first = job->members[channel->members[0]].rank, stride = 1;
    unsigned kinds = 0;

    *spanned = 1;
    for (size_t i = 0; i < grid->count; stride *= grid->dimensions[i++].size) {
        struct rs_dimension dimension = grid->dimensions[i];

        for (size_t j = 1; j < channel->member_count && !(kinds >> dimension.kind & 1); j++) {
            if (job->members[channel->members[j]].rank / stride % dimension.size !=
                first / stride % dimension.size) {
                kinds |= 1u << dimension.kind;
                *spanned *= dimension.size;
            }
        }
    }
    return kinds;
}

enum rs_group_kind rs_grid_kind(const struct rs_grid *grid, const struct rs_job_model *job,
                                const struct rs_channel *channel)
{
    const unsigned within_data =
        1u << RS_GROUP_DATA | 1u << RS_GROUP_EXPERT | 1u << RS_GROUP_CONTEXT;
    int64_t spanned;
    unsigned kinds = differences(grid, job, channel, &spanned);

    if (kinds >> RS_GROUP_DATA & 1 && !(kinds & ~within_data))
        return RS_GROUP_DATA;
    for (enum rs_group_kind kind = 0; kind < RS_GROUP_DATA; kind++)
        if (kinds == 1u << kind)
            return kind;
    return RS_GROUP_OTHER;
}

/* How many of the job's groups are whole rows of the grid, and its messages between stages. */
static size_t agreement(const struct rs_grid *grid, const struct rs_job_model *job)
{
    enum {
        CHANNELS_TRIED = 512
    };
    size_t agreeing = 0;

    for (size_t i = 0; i < job->channel_count; i += job->channel_count / CHANNELS_TRIED + 1) {
        const struct rs_channel *channel = &job->channels[i];
        int64_t spanned;
        unsigned kinds = differences(grid, job, channel, &spanned);

        agreeing += channel->type == RS_CHANNEL_GROUP ? spanned == channel->size
                                                      : kinds == 1u << RS_GROUP_PIPELINE;
    }
    return agreeing;
}

/* Tries every order of the dimensions from `from` on, starting with the one that they have. */
static void try_orders(struct rs_grid grid, size_t from, const struct rs_job_model *job,
                       struct rs_grid *best, size_t *most)
{
    size_t agreeing = from == grid.count ? agreement(&grid, job) : 0;

    if (agreeing > *most) {
        *best = grid;
        *most = agreeing;
    }
    for (size_t i = from; i < grid.count; i++) {
        struct rs_dimension moved = grid.dimensions[i];

        grid.dimensions[i] = grid.dimensions[from];
        grid.dimensions[from] = moved;
        try_orders(grid, from + 1, job, best, most);
    }
}

/* Megatron's expert groups lie within the data groups, so their size is no factor of its own. */
static void fold_experts(struct rs_grid *grid, int64_t world_size)
{
    struct rs_dimension *experts = find(grid, RS_GROUP_EXPERT), *data = find(grid, RS_GROUP_DATA);

    if (experts && data && data->size % experts->size == 0 &&
        rank_count(grid) / experts->size == world_size)
        data->size /= experts->size;
}

enum rs_status rs_grid_fit(struct rs_grid *grid, const struct rs_job_model *job,
                           struct rs_messages *notes, struct rs_error *error)
{
    int64_t seen = job->members[job->member_count - 1].rank + 1;
    int64_t world_size = rs_max(job->world_size, seen), stated = rank_count(grid);
    struct rs_arena arena = {0};

    fold_experts(grid, world_size);
    if (!find(grid, RS_GROUP_DATA) && world_size % stated == 0)
        grid->dimensions[grid->count++] = (struct rs_dimension){RS_GROUP_DATA, world_size / stated};
    if (rank_count(grid) < world_size ||
        (job->world_size != RS_UNKNOWN && rank_count(grid) != world_size))
        return rs_fail(error, RS_BAD_USAGE,
                       "--layout has %" PRId64 " ranks, but the job has %s%" PRId64, stated,
                       job->world_size == RS_UNKNOWN ? "at least " : "", world_size);

    size_t as_written = agreement(grid, job), most = as_written;
    const char *order = "";

    try_orders(*grid, 0, job, grid, &most);
    for (size_t i = 0; i < grid->count; i++)
        order = rs_arena_printf(&arena, "%s%s%s", order, i ? ", " : "",
                                dimension_names[grid->dimensions[i].kind]);
    if (most > as_written)
        rs_messages_add(notes, NULL,
                        "The traced groups fit --layout better in the order %s, so that is used.",
                        order);
    rs_arena_free(&arena);
    return RS_OK;
}

void rs_grid_place(const struct rs_grid *grid, struct rs_member *member)
{
    int64_t rest = member->rank, replica = 0, replicas = 1;

    member->stage = RS_NONE;
    for (size_t i = 0; i < grid->count; rest /= grid->dimensions[i++].size) {
        struct rs_dimension dimension = grid->dimensions[i];

        if (dimension.kind == RS_GROUP_PIPELINE && dimension.size > 1)
            member->stage = (int32_t)(rest % dimension.size);
        if (dimension.kind == RS_GROUP_DATA || dimension.kind == RS_GROUP_EXPERT) {
            replica += replicas * (rest % dimension.size);
            replicas *= dimension.size;
        }
    }
    member->replica = (int32_t)replica;
}
