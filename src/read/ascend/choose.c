/* read/ascend/choose.c: picks, among a capture's files, the richest source of each fact. */
#include "read/ascend/files.h"

enum {
    HOST = RS_ASCEND_HAS_HOST,
    KERNELS = RS_ASCEND_HAS_KERNELS,
    CALLS = RS_ASCEND_HAS_CALLS,
    GROUPS = RS_ASCEND_HAS_GROUPS,
    LINKS = RS_ASCEND_HAS_LINKS,
    TIMES = RS_ASCEND_HAS_TIMES,
};

struct choice {
    struct rs_ascend_folder *folder;
    struct rs_input *best[RS_ASCEND_KINDS];
    const struct rs_input *richer[RS_ASCEND_KINDS]; /* what took a fact that a kind has too */
};

int64_t rs_ascend_slice_of(const struct rs_input *input)
{
    struct rs_bytes rest = rs_bytes_after(rs_bytes_of(rs_path_name(input->file.path)), "_slice_");

    return rs_take_int(&rest);
}

/* The framework's output has its operators too. Of msprof's repeated exports the last is newest. */
static bool is_better(const struct rs_input *later, const struct rs_input *best)
{
    return !best || strstr(later->file.path, "ASCEND_PROFILER_OUTPUT/") ||
           !strstr(best->file.path, "ASCEND_PROFILER_OUTPUT/");
}

/* Gives a fact to the first of `kinds` that is there. The list ends in RS_ASCEND_KINDS. */
static void award(struct choice *choice, unsigned fact, const enum rs_ascend_kind *kinds)
{
    const struct rs_input *winner = NULL;

    for (; *kinds != RS_ASCEND_KINDS; kinds++) {
        if (winner) {
            choice->richer[*kinds] = winner;
        } else if (choice->best[*kinds]) {
            winner = choice->best[*kinds];
            choice->folder->supplies[*kinds] |= fact;
            choice->folder->facts |= fact;
        }
    }
}

#define AWARD(choice, fact, ...) \
    award(choice, fact, (const enum rs_ascend_kind[]){__VA_ARGS__, RS_ASCEND_KINDS})

static void award_facts(struct choice *choice)
{
    enum rs_ascend_kind first = RS_ASCEND_TRACE, second = RS_ASCEND_EXPORT,
                        third = RS_ASCEND_KERNELS;
    const unsigned *supplies = choice->folder->supplies;

    /* Device events come late in a trace, so one that stops early may lack them. */
    if (choice->best[RS_ASCEND_TRACE] && (choice->best[second] || choice->best[third]) &&
        choice->best[RS_ASCEND_TRACE]->probe.is_unfinished) {
        first = RS_ASCEND_EXPORT;
        second = RS_ASCEND_KERNELS;
        third = RS_ASCEND_TRACE;
    }
    AWARD(choice, KERNELS, first, second, third);
    AWARD(choice, HOST, first, RS_ASCEND_EXPORT, RS_ASCEND_TRACE);
    AWARD(choice, CALLS, first, second, third, RS_ASCEND_CALLS, RS_ASCEND_ANALYSIS,
          RS_ASCEND_STEP_POINTS, RS_ASCEND_CLUSTER_CALLS, RS_ASCEND_CLUSTER_ANALYSIS,
          RS_ASCEND_ITERATIONS);
    AWARD(choice, LINKS, RS_ASCEND_MATRIX, RS_ASCEND_ANALYSIS, first, RS_ASCEND_EXPORT,
          RS_ASCEND_TRACE, RS_ASCEND_CLUSTER_MATRIX, RS_ASCEND_CLUSTER_ANALYSIS);
    /* A kernel table often comes back from a spreadsheet unreadable, so the summary stands by. */
    AWARD(choice, TIMES, supplies[RS_ASCEND_TRACE] & KERNELS ? RS_ASCEND_TRACE : RS_ASCEND_EXPORT,
          RS_ASCEND_STEP_TIMES, RS_ASCEND_ANALYSIS, RS_ASCEND_KERNELS, RS_ASCEND_STAGE_TIMES,
          RS_ASCEND_CLUSTER_STEP_TIMES, RS_ASCEND_CLUSTER_ANALYSIS, RS_ASCEND_ITERATIONS);
    AWARD(choice, RS_ASCEND_HAS_MEMORY, RS_ASCEND_MEMORY_USES, RS_ASCEND_EXPORT);
    AWARD(choice, RS_ASCEND_HAS_BLOCKS, RS_ASCEND_BLOCKS, RS_ASCEND_EXPORT);
    if (supplies[RS_ASCEND_TRACE] & KERNELS)
        AWARD(choice, RS_ASCEND_HAS_SHAPES, RS_ASCEND_KERNELS);
    /* The export names each call's group in full; the other events by three digits. */
    if (!(supplies[RS_ASCEND_EXPORT] & CALLS))
        AWARD(choice, GROUPS, RS_ASCEND_CALLS, RS_ASCEND_ANALYSIS, RS_ASCEND_CLUSTER_CALLS);
}

static const char *role_of(const struct rs_ascend_folder *folder, enum rs_ascend_kind kind,
                           struct rs_arena *arena)
{
    static const char *const fixed[RS_ASCEND_KINDS] = {
        [RS_ASCEND_INFO] = "rank",
        [RS_ASCEND_METADATA] = "group members",
        [RS_ASCEND_RANK_LIST] = "list of ranks",
        [RS_ASCEND_BAD_DATABASE] = "nothing: it cannot be read",
    };
    static const char *const names[] = {"host calls", "kernels", "collectives", "groups", "links",
                                        "step times", "memory",  "allocations", "shapes"};
    const char *role = fixed[kind];

    for (size_t i = 0; i < RS_COUNT(names); i++) {
        bool is_reserve = 1u << i == TIMES && kind != RS_ASCEND_KERNELS &&
                          (folder->supplies[RS_ASCEND_KERNELS] & KERNELS);

        if (folder->supplies[kind] >> i & 1)
            role = rs_arena_printf(arena, "%s%s%s%s", role ? role : "", role ? ", " : "", names[i],
                                   is_reserve ? " if the kernels cannot be read" : "");
    }
    return role;
}

/* Whether it is a slice of the chosen export that no later export wrote again. */
static bool is_current_slice(const struct rs_source *source, size_t position,
                             const struct rs_input *best)
{
    const struct rs_input *input = source->inputs[position];
    int64_t slice = rs_ascend_slice_of(input);

    if (slice == RS_UNKNOWN || rs_ascend_slice_of(best) == RS_UNKNOWN)
        return false;
    for (size_t i = position + 1; i < source->count; i++)
        if (source->inputs[i]->probe.variant == input->probe.variant &&
            rs_ascend_slice_of(source->inputs[i]) == slice)
            return false;
    return true;
}

void rs_ascend_choose(struct rs_ascend_folder *folder, struct rs_arena *arena)
{
    struct choice choice = {folder};
    const struct rs_source *source = &folder->source;

    for (size_t i = 0; i < source->count; i++)
        if (is_better(source->inputs[i], choice.best[rs_ascend_kind_of(source->inputs[i])]))
            choice.best[rs_ascend_kind_of(source->inputs[i])] = source->inputs[i];
    award_facts(&choice);
    for (size_t i = 0; i < source->count; i++) {
        struct rs_input *input = source->inputs[i];
        enum rs_ascend_kind kind = rs_ascend_kind_of(input);
        bool is_best = input == choice.best[kind] || kind == RS_ASCEND_BAD_DATABASE ||
                       kind == RS_ASCEND_INFO || is_current_slice(source, i, choice.best[kind]);
        const char *role = role_of(folder, kind, arena);
        const struct rs_input *richer = role ? choice.best[kind] : choice.richer[kind];

        if (is_best && role)
            input->role = role;
        else
            input->passed_over =
                rs_arena_printf(arena, "%s has the same facts",
                                richer ? rs_path_name(richer->file.path) : "another");
    }
}
