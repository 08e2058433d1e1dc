/* analyze/stragglers/program.c: lists what each member does, in the order in which it did it. */
#include "analyze/stragglers/replay.h"

#include "base/sort.h"

/* The arrival that let members leave before the last one came, such as a broadcast's root's. */
struct release {
    int64_t time_ns;
    uint32_t meeting_plus_one;
};

struct writer {
    const struct rs_laps *laps;
    const double *ideal_transfer_ns;
    struct rs_program *program;
    bool *is_replayed;
    int64_t origin_ns;
    int32_t first_step, last_step; /* that all members have */
    rs_keys epoch_steps;           /* the first step of each epoch */

    struct release *releases; /* by instance */

    /* Of the member at hand. */
    rs_keys points; /* (time, position, 2 * node + whether it completes) */
    uint32_t *meeting_of;
    size_t block;
    struct rs_own reached;
    double own_ns, ideal_own_ns; /* not yet in an instruction */
    int64_t waiting_since_ns;
    bool uses_lanes;
};

static bool is_in_window(const struct writer *writer, const struct rs_member *member, int32_t step)
{
    return !(member->flags & RS_MEMBER_HAS_STEPS) ||
           (step >= writer->first_step && step <= writer->last_step);
}

static void choose_members(struct writer *writer)
{
    const struct rs_skeleton *skeleton = writer->laps->skeleton;
    int32_t first = 0, last = INT32_MAX;

    writer->origin_ns = RS_UNKNOWN;
    for (size_t i = 0; i < skeleton->member_count; i++) {
        const struct rs_member *member = &skeleton->members[i];
        const struct rs_node *nodes = skeleton->nodes + member->first_node;
        int32_t lowest = INT32_MAX, highest = RS_NO_STEP;

        for (size_t j = 0; j < member->node_count; j++) {
            writer->is_replayed[i] |=
                nodes[j].instance != RS_NO_BUCKET && skeleton->channels[nodes[j].channel].size != 1;
            if (nodes[j].flags & RS_NODE_BEGINS_STEP && nodes[j].step != RS_NO_STEP) {
                lowest = nodes[j].step < lowest ? nodes[j].step : lowest;
                highest = nodes[j].step > highest ? nodes[j].step : highest;
            }
        }
        if (!writer->is_replayed[i])
            continue;
        writer->origin_ns = rs_min(writer->origin_ns, nodes[0].start_ns);
        if (highest != RS_NO_STEP && !(member->flags & RS_MEMBER_IS_CUT)) {
            first = lowest > first ? lowest : first;
            last = highest < last ? highest : last;
        }
    }
    writer->first_step = first <= last ? first : 0;
    writer->last_step = first <= last ? last : INT32_MAX;
}

/* A step begins an epoch if no member comes into it straight from the one before. */
static void find_epochs(struct writer *writer, struct rs_arena *arena)
{
    const struct rs_skeleton *skeleton = writer->laps->skeleton;
    struct rs_numbering seen = {0};
    rs_keys steps = {0};

    for (size_t i = 0; i < skeleton->node_count; i++) {
        const struct rs_node *node = &skeleton->nodes[i];
        bool continues = node->flags & RS_NODE_CONTINUES && node->step > writer->first_step;

        if (node->flags & RS_NODE_BEGINS_STEP && writer->is_replayed[node->member] &&
            node->step >= writer->first_step && node->step <= writer->last_step &&
            rs_numbering_take(&seen, 2 * (uint64_t)node->step + continues) == steps.count)
            RS_PUSH(&steps, (struct rs_key){node->step, -continues});
    }
    rs_keys_sort(&steps);
    for (size_t i = 0; i < steps.count; i++) {
        if (i > 0 && steps.items[i].major == steps.items[i - 1].major)
            continue;
        writer->program->steps++;
        if (steps.items[i].minor == 0)
            RS_PUSH(&writer->epoch_steps, steps.items[i]);
    }
    arena->failed |= steps.failed || writer->epoch_steps.failed;
    RS_VEC_FREE(&steps);
    rs_numbering_free(&seen, arena);
}

static void add(struct writer *writer, struct rs_instruction instruction)
{
    instruction.own_ns = writer->own_ns;
    instruction.ideal_own_ns = writer->ideal_own_ns;
    writer->own_ns = writer->ideal_own_ns = 0;
    RS_PUSH(&writer->program->instructions, instruction);
}

static void advance(struct writer *writer, struct rs_own own)
{
    const struct rs_block *block = &writer->laps->blocks.items[writer->block];
    int64_t busy_ns = rs_max(own.busy_ns - writer->reached.busy_ns, 0);
    int64_t idle_ns = rs_max(own.idle_ns - writer->reached.idle_ns, 0);

    writer->reached.busy_ns += busy_ns;
    writer->reached.idle_ns += idle_ns;
    writer->own_ns += (double)(busy_ns + idle_ns);
    writer->ideal_own_ns +=
        (double)busy_ns * block->busy_scale + (double)idle_ns * block->idle_scale;
}

static uint8_t lane_manner(const struct writer *writer, const struct rs_node *node)
{
    return writer->uses_lanes && node->posted_ns == node->start_ns ? RS_MANNER_ON_LANE : 0;
}

static void arrive_at(struct writer *writer, const struct rs_node *node, uint32_t meeting)
{
    uint8_t manner =
        lane_manner(writer, node) | (node->flags & RS_NODE_QUEUED ? RS_MANNER_QUEUED : 0);

    writer->program->meetings.items[meeting].arrivals++;
    add(writer,
        (struct rs_instruction){.target = meeting, .move = RS_MOVE_ARRIVE, manner, node->lane});
}

static bool is_released_early(const struct rs_node *node)
{
    return node->flags & RS_NODE_LEAVES_EARLY && node->wait_ns > 0 && node->op != RS_OP_SEND;
}

static void find_releases(struct writer *writer, struct rs_arena *scratch)
{
    const struct rs_skeleton *skeleton = writer->laps->skeleton;
    struct rs_program *program = writer->program;

    for (size_t i = 0; i < skeleton->node_count && !scratch->failed; i++) {
        const struct rs_node *node = &skeleton->nodes[i];

        if (!is_released_early(node))
            continue;
        if (!writer->releases &&
            !(writer->releases = RS_NEW(scratch, struct release, skeleton->by_instance.count)))
            return;

        struct release *release = &writer->releases[node->instance];
        if (!release->meeting_plus_one && RS_PUSH(&program->meetings, (struct rs_meeting){0}))
            *release = (struct release){INT64_MAX, (uint32_t)program->meetings.count};
        release->time_ns = rs_min(release->time_ns, node->start_ns + node->wait_ns);
    }
}

/* Returns the meeting that the node leaves. */
static uint32_t arrive(struct writer *writer, const struct rs_node *node)
{
    struct rs_program *program = writer->program;
    struct release release = writer->releases && node->instance != RS_NO_BUCKET
                                 ? writer->releases[node->instance]
                                 : (struct release){0};

    if (node->instance != RS_NO_BUCKET)
        arrive_at(writer, node, node->instance);
    if (release.meeting_plus_one && node->posted_ns == release.time_ns)
        arrive_at(writer, node, release.meeting_plus_one - 1);
    if (release.meeting_plus_one && is_released_early(node))
        return release.meeting_plus_one - 1;
    if (node->instance != RS_NO_BUCKET && !(node->flags & RS_NODE_LEAVES_EARLY))
        return node->instance;
    if (!RS_PUSH(&program->meetings, (struct rs_meeting){0}))
        return 0;
    arrive_at(writer, node, (uint32_t)program->meetings.count - 1);
    return (uint32_t)program->meetings.count - 1;
}

static void complete(struct writer *writer, size_t index, uint32_t meeting)
{
    const struct rs_node *node = &writer->laps->skeleton->nodes[index];
    bool is_matched = node->instance != RS_NO_BUCKET;
    double time_ns = (double)(is_matched ? node->transfer_ns : node->end_ns - node->start_ns);
    uint8_t manner =
        lane_manner(writer, node) | (node->flags & RS_NODE_BLOCKS ? RS_MANNER_BLOCKS : 0);

    if (is_released_early(node))
        time_ns +=
            (double)(node->start_ns + node->wait_ns - writer->releases[node->instance].time_ns);
    else if (node->flags & RS_NODE_LEAVES_EARLY)
        time_ns += (double)node->wait_ns;
    if (node->flags & RS_NODE_WAITS_APART) {
        manner |= RS_MANNER_WAITS_APART;
        if (node->start_ns != writer->waiting_since_ns)
            manner |= RS_MANNER_OPENS_WAIT;
        writer->waiting_since_ns = node->start_ns;
    }
    if (!is_matched)
        writer->program->unmatched_ns += (double)node->exposed_ns;
    writer->program->meetings.items[meeting].completions++;
    add(writer, (struct rs_instruction){.time_ns = time_ns,
                                        is_matched ? writer->ideal_transfer_ns[index] : time_ns,
                                        meeting,
                                        node->channel,
                                        RS_MOVE_COMPLETE,
                                        manner,
                                        node->lane});
}

/* What seems to begin just before a call ends was waiting for it. */
static int64_t done_at_ns(const struct rs_skeleton *skeleton, const struct rs_node *node)
{
    return node->end_ns - rs_min(rs_slack_ns(skeleton->members[node->member].flags),
                                 (node->end_ns - node->start_ns) / 4);
}

/* Posting keeps the order of the nodes. A call completes before what is posted at its end or later,
 * and before its step ends unless the next one follows straight on. */
static void list_points(struct writer *writer, size_t first, size_t end)
{
    const struct rs_node *nodes = writer->laps->skeleton->nodes;
    int64_t posted_ns = RS_UNKNOWN;

    writer->points.count = 0;
    for (size_t i = first; i < end; i++) {
        uint32_t item = 2 * (uint32_t)(i - first);

        posted_ns = rs_max(posted_ns, nodes[i].posted_ns);
        RS_PUSH(&writer->points, (struct rs_key){posted_ns, item, item});
        if (!(nodes[i].flags & RS_NODE_MARK))
            RS_PUSH(&writer->points,
                    (struct rs_key){rs_max(rs_min(done_at_ns(writer->laps->skeleton, &nodes[i]),
                                                  nodes[end - 1].end_ns),
                                           posted_ns),
                                    item + 1, item + 1});
    }
    rs_keys_sort(&writer->points);
}

static void enter_epoch(struct writer *writer, size_t epoch, const struct rs_node *begin,
                        const struct rs_node *end)
{
    struct rs_program *program = writer->program;
    double start_ns = (double)(begin->start_ns - writer->origin_ns);

    while (program->epochs.count <= epoch)
        if (!RS_PUSH(&program->epochs, (struct rs_epoch){-INFINITY, -INFINITY}))
            return;

    struct rs_epoch *entered = &program->epochs.items[epoch];
    entered->start_ns = fmax(entered->start_ns, start_ns);
    entered->end_ns = fmax(entered->end_ns, (double)(end->end_ns - writer->origin_ns));
    writer->reached = begin->at_post;
    writer->own_ns = writer->ideal_own_ns = 0;
    add(writer, (struct rs_instruction){.time_ns = start_ns, .move = RS_MOVE_START});
}

/* A queued call also needs the work before its launch, which `at_post` gives. It arrives there too,
 * for the scenarios in which its stream is free by then. Returns the next such call. */
static size_t arrive_when_ready(struct writer *writer, size_t next, size_t end, struct rs_own own)
{
    const struct rs_node *nodes = writer->laps->skeleton->nodes;

    for (; next < end; next++) {
        const struct rs_node *node = &nodes[next];

        if (!(node->flags & RS_NODE_READY_KNOWN) || node->instance == RS_NO_BUCKET)
            continue;
        if (node->at_post.busy_ns > own.busy_ns || rs_own_ns(node->at_post) > rs_own_ns(own))
            break;
        advance(writer, node->at_post);
        writer->program->meetings.items[node->instance].arrivals++;
        add(writer, (struct rs_instruction){.target = node->instance, .move = RS_MOVE_ARRIVE});
    }
    return next;
}

/* From a mark that begins a step up to one that ends the last of those that follow on. */
static void write_run(struct writer *writer, size_t first, size_t end, size_t epoch)
{
    const struct rs_node *nodes = writer->laps->skeleton->nodes;
    const struct rs_block *blocks = writer->laps->blocks.items;

    enter_epoch(writer, epoch, &nodes[first], &nodes[end - 1]);
    list_points(writer, first, end);
    while (blocks[writer->block].node < first)
        writer->block++;
    for (size_t i = 0, queued = first;
         i < writer->points.count && !writer->program->meetings.failed; i++) {
        size_t index = first + writer->points.items[i].item / 2;
        const struct rs_node *node = &nodes[index];
        bool completes = writer->points.items[i].item % 2;

        queued = arrive_when_ready(writer, queued, end, completes ? node->at_end : node->at_post);
        advance(writer, completes ? node->at_end : node->at_post);
        if (completes)
            complete(writer, index, writer->meeting_of[index]);
        else if (node->flags & RS_NODE_ENDS_STEP)
            add(writer,
                (struct rs_instruction){.target = (uint32_t)epoch,
                                        .move = index + 1 == end ? RS_MOVE_STOP : RS_MOVE_STEP});
        else if (!(node->flags & RS_NODE_MARK))
            writer->meeting_of[index] = arrive(writer, node);
        writer->block += !completes && blocks[writer->block].node == index && index + 1 < end;
    }
}

static void write_member(struct writer *writer, size_t index)
{
    const struct rs_member *member = &writer->laps->skeleton->members[index];
    const struct rs_node *nodes = writer->laps->skeleton->nodes;
    size_t last = member->first_node + member->node_count, runs = 0;
    uint8_t lanes = 0;

    writer->uses_lanes = false;
    for (size_t i = member->first_node; i < last; i++) {
        writer->uses_lanes |= nodes[i].flags & RS_NODE_OVERLAPS;
        lanes = nodes[i].lane >= lanes ? nodes[i].lane + 1 : lanes;
    }
    writer->program->lane_counts[index] = writer->uses_lanes ? lanes : 0;
    for (size_t first = member->first_node, end; first < last; first = end) {
        bool is_wanted = is_in_window(writer, member, nodes[first].step);

        for (end = first + 1; end < last; end++)
            if (nodes[end].flags & RS_NODE_BEGINS_STEP &&
                (!is_wanted || !(nodes[end].flags & RS_NODE_CONTINUES) ||
                 !is_in_window(writer, member, nodes[end].step)))
                break;

        size_t begun = rs_keys_count_up_to(&writer->epoch_steps, nodes[first].step, 0);
        if (is_wanted)
            write_run(writer, first, end, begun > 0 ? begun - 1 : runs++);
    }
}

void rs_program_write(const struct rs_laps *laps, const double *ideal_transfer_ns,
                      struct rs_arena *arena, struct rs_program *program)
{
    const struct rs_skeleton *skeleton = laps->skeleton;
    struct rs_arena scratch = {0};
    struct writer writer = {laps, ideal_transfer_ns, program,
                            RS_NEW(&scratch, bool, skeleton->member_count),
                            .meeting_of = RS_NEW(&scratch, uint32_t, skeleton->node_count)};
    double replayed = 0;

    *program =
        (struct rs_program){skeleton, .first = RS_NEW(arena, size_t, skeleton->member_count + 1),
                            RS_NEW(arena, uint8_t, skeleton->member_count)};
    for (size_t i = 0; i < skeleton->by_instance.count; i++)
        RS_PUSH(&program->meetings, (struct rs_meeting){0});
    find_releases(&writer, &scratch);
    arena->failed |= scratch.failed || program->meetings.failed;
    if (!arena->failed) {
        choose_members(&writer);
        find_epochs(&writer, arena);
    }
    for (size_t i = 0; !arena->failed && i < skeleton->member_count; i++) {
        if (writer.is_replayed[i])
            write_member(&writer, i);
        replayed += writer.is_replayed[i];
        program->first[i + 1] = program->instructions.count;
        arena->failed |= writer.points.failed || program->instructions.failed ||
                         program->meetings.failed || program->epochs.failed;
    }
    for (size_t i = 0; !arena->failed && i < program->epochs.count; i++)
        program->real_ns +=
            fmax(program->epochs.items[i].end_ns - program->epochs.items[i].start_ns, 0);
    program->unmatched_ns /= fmax(replayed, 1);
    RS_VEC_FREE(&writer.points);
    RS_VEC_FREE(&writer.epoch_steps);
    rs_arena_free(&scratch);
}

void rs_program_free(struct rs_program *program)
{
    RS_VEC_FREE(&program->instructions);
    RS_VEC_FREE(&program->meetings);
    RS_VEC_FREE(&program->epochs);
}
