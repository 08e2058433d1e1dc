/* analyze/skeleton/layout.c: what each group is for, and each member's stage and replica. */
#include "analyze/skeleton/assembly.h"
#include "analyze/skeleton/grid.h"
#include "base/sets.h"

#include <ctype.h>

const char *rs_group_kind_name(enum rs_group_kind kind)
{
    static const char *const names[] = {"tensor", "context", "expert",   "pipeline",
                                        "data",   "world",   "messages", "other"};

    return names[kind];
}

static bool has_word(const char *text, const char *word)
{
    for (const char *start = text; *start;) {
        const char *end = start;

        while (isalpha((unsigned char)*end))
            end++;
        if (rs_bytes_is_nocase(rs_bytes_between(start, end), word))
            return true;
        start = *end ? end + 1 : end;
    }
    return false;
}

/* As Megatron, MindSpeed, DeepSpeed and PyTorch's device meshes name them. The first that fits
 * counts: EXPERT_DATA_PARALLEL_GROUP and dp_cp are data groups. */
static enum rs_group_kind kind_named(const char *text)
{
    static const struct {
        const char *word;
        enum rs_group_kind kind;
    } words[] = {
        {"data", RS_GROUP_DATA},       {"dp", RS_GROUP_DATA},       {"ddp", RS_GROUP_DATA},
        {"edp", RS_GROUP_DATA},        {"fsdp", RS_GROUP_DATA},     {"pipeline", RS_GROUP_PIPELINE},
        {"pp", RS_GROUP_PIPELINE},     {"tensor", RS_GROUP_TENSOR}, {"tp", RS_GROUP_TENSOR},
        {"expert", RS_GROUP_EXPERT},   {"ep", RS_GROUP_EXPERT},     {"exp", RS_GROUP_EXPERT},
        {"context", RS_GROUP_CONTEXT}, {"cp", RS_GROUP_CONTEXT},    {"world", RS_GROUP_WORLD},
        {"default", RS_GROUP_WORLD},
    };

    for (size_t i = 0; text && i < RS_COUNT(words); i++)
        if (has_word(text, words[i].word))
            return words[i].kind;
    return RS_GROUP_OTHER;
}

static bool joins_stages(const struct rs_skeleton *skeleton, const struct rs_channel *channel)
{
    const struct rs_member *one = &skeleton->members[channel->members[0]];
    const struct rs_member *other = &skeleton->members[channel->members[channel->member_count - 1]];

    return one->stage != RS_NONE && (one == other || one->stage != other->stage);
}

static enum rs_group_kind kind_of(const struct rs_skeleton *skeleton,
                                  const struct rs_channel *channel, const struct rs_grid *grid)
{
    enum rs_group_kind kind =
        kind_named(channel->description ? channel->description : channel->group);
    bool is_group = channel->type == RS_CHANNEL_GROUP;
    int64_t world_size =
        skeleton->world_size != RS_UNKNOWN ? skeleton->world_size : (int64_t)skeleton->member_count;

    if (channel->kind != RS_GROUP_OTHER)
        return channel->kind;
    if (kind < RS_GROUP_WORLD || channel->type == RS_CHANNEL_DOUBTFUL)
        return kind;
    if (!is_group)
        return joins_stages(skeleton, channel) ? RS_GROUP_PIPELINE : RS_GROUP_MESSAGES;

    enum rs_group_kind by_shape = rs_grid_kind(grid, skeleton, channel);
    return by_shape != RS_GROUP_OTHER    ? by_shape
           : channel->size == world_size ? RS_GROUP_WORLD
                                         : kind;
}

/* A replica is a whole copy of the model: the pipelines that tensor or context groups join. */
static void join_replicas(struct rs_skeleton *skeleton, struct rs_arena *scratch)
{
    uint32_t *sets = rs_sets_make(skeleton->member_count, scratch);
    uint32_t *first_of_line = RS_NEW(scratch, uint32_t, skeleton->member_count);
    struct rs_numbering lines = {0}, replicas = {0};
    bool has_slices = false;

    for (size_t i = 0; sets && i < skeleton->channel_count; i++) {
        const struct rs_channel *channel = &skeleton->channels[i];

        for (size_t j = 1; channel->kind <= RS_GROUP_CONTEXT && j < channel->member_count; j++) {
            rs_sets_join(sets, channel->members[0], channel->members[j]);
            has_slices = true;
        }
    }
    for (uint32_t i = 0; has_slices && first_of_line && i < skeleton->member_count; i++) {
        size_t known = lines.keys.count;
        uint32_t line = skeleton->members[i].replica == RS_NONE
                            ? RS_NO_BUCKET
                            : rs_numbering_take(&lines, (uint64_t)skeleton->members[i].replica);

        if (line == known)
            first_of_line[line] = i;
        if (line != RS_NO_BUCKET)
            rs_sets_join(sets, first_of_line[line], i);
    }
    for (uint32_t i = 0; has_slices && i < skeleton->member_count; i++)
        if (!(skeleton->members[i].flags & RS_MEMBER_IS_LOG) ||
            skeleton->members[i].replica == RS_NONE)
            skeleton->members[i].replica =
                (int32_t)rs_numbering_take(&replicas, rs_sets_find(sets, i));
    rs_numbering_free(&lines, scratch);
    rs_numbering_free(&replicas, scratch);
}

enum rs_status rs_layout_check(const struct rs_settings *settings, struct rs_error *error)
{
    struct rs_grid grid;

    return rs_grid_parse(rs_settings_text(settings, "layout"), error, &grid);
}

enum rs_status rs_skeleton_lay_out(struct rs_skeleton *skeleton, struct rs_finishing *finishing,
                                   struct rs_error *error)
{
    struct rs_grid grid;
    enum rs_status status =
        rs_grid_parse(rs_settings_text(finishing->settings, "layout"), error, &grid);

    if (status == RS_OK && grid.count > 0)
        status = rs_grid_fit(&grid, skeleton, &finishing->result->notes, error);
    if (status != RS_OK)
        return status;
    for (size_t i = 0; grid.count > 0 && i < skeleton->member_count; i++)
        rs_grid_place(&grid, &skeleton->members[i]);
    for (size_t i = 0; i < skeleton->channel_count; i++)
        skeleton->channels[i].kind = kind_of(skeleton, &skeleton->channels[i], &grid);
    if (grid.count == 0)
        join_replicas(skeleton, finishing->scratch);
    for (size_t i = 0; i < skeleton->member_count; i++) {
        skeleton->stages = (int32_t)rs_max(skeleton->stages, skeleton->members[i].stage + 1);
        skeleton->replicas = (int32_t)rs_max(skeleton->replicas, skeleton->members[i].replica + 1);
    }
    return RS_OK;
}
