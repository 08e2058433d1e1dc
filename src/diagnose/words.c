/* diagnose/words.c: says what a finding is, what mending it gains, and what to try. */
#include "diagnose/words.h"

#include "base/units.h"

#include <ctype.h>

const char *rs_fault_name(enum rs_fault cause)
{
    static const char *const names[] = {
        [RS_FAULT_COLLECTION] = "garbage collection",
        [RS_FAULT_LOADER] = "data loader",
        [RS_FAULT_CHECKPOINT] = "checkpoint",
        [RS_FAULT_COMPILATION] = "compilation",
        [RS_FAULT_FILE] = "file I/O",
        [RS_FAULT_HOST_GAP] = "host gap",
        [RS_FAULT_SLOWER_KERNELS] = "slower kernels",
        [RS_FAULT_MORE_WORK] = "more work",
        [RS_FAULT_BETWEEN_CALLS] = "time between calls",
        [RS_FAULT_UNBALANCED_STAGE] = "unbalanced stage",
        [RS_FAULT_SLOW_LINK] = "slow link",
        [RS_FAULT_OVERSUBSCRIBED] = "oversubscribed",
    };

    return names[cause];
}

const char *rs_finding_kind_name(enum rs_finding_kind kind)
{
    static const char *const names[] = {
        "slow-rank",           "unbalanced-stage", "moving-straggler",
        "slow-link",           "shared-stall",     "slow-step",
        "serialised",          "slowdown",         "pipeline-bubble",
        "exposed-comm",        "host-late",        "sync",
        "pageable-copy",       "memory",           "idle",
        "inefficient-kernels", "cannot-tell"};

    return names[kind];
}

const char *rs_word_members(const struct rs_job_model *job, const bool *is_named,
                            struct rs_arena *arena)
{
    enum {
        LISTED = 4,
        RANGES_SHOWN = 6
    };
    rs_ranges ranks = {0};
    const char *text = "";

    for (size_t i = 0; i < job->member_count; i++)
        if (is_named && is_named[i])
            rs_ranges_append(&ranks, job->members[i].rank);

    int64_t count = rs_ranges_length(&ranks);
    for (int64_t i = 0; count <= LISTED && i < count; i++)
        text = rs_arena_printf(arena, "%s%s%d", text,
                               i == 0           ? ""
                               : i + 1 == count ? " and "
                                                : ", ",
                               (int)rs_ranges_at(&ranks, i));
    text =
        rs_arena_printf(arena, "rank%s %s", rs_plural(count),
                        count <= LISTED ? text : rs_ranges_describe(&ranks, RANGES_SHOWN, arena));
    arena->failed |= ranks.failed;
    RS_VEC_FREE(&ranks);
    return text;
}

static struct rs_human time_text(double time_ns)
{
    return rs_human_time(rs_time_cell(fmax(time_ns, 0)).number);
}

static struct rs_human step_share(const struct rs_diagnosis *diagnosis, double time_ns)
{
    return time_text(time_ns / rs_diagnosis_steps(diagnosis));
}

struct telling {
    const struct rs_diagnosis *diagnosis;
    const struct rs_job_model *job;
    const struct rs_finding *finding;
    struct rs_arena *arena;
    size_t count; /* of the members that it names */
};

#define SAY(...) rs_arena_printf(telling->arena, __VA_ARGS__)

static const char *capitalised(const struct telling *telling, const char *text)
{
    return *text ? SAY("%c%s", toupper((unsigned char)*text), text + 1) : text;
}

static const char *joined(const struct telling *telling, const char *list, const char *item)
{
    return SAY("%s%s%s", list, *list ? ", " : "", item);
}

static bool share_host(const struct telling *telling)
{
    const char *host = telling->job->members[telling->finding->worst].host;

    for (size_t i = 0; host && telling->finding->names && i < telling->job->member_count; i++)
        if (telling->finding->names[i] &&
            !(telling->job->members[i].host && strcmp(telling->job->members[i].host, host) == 0))
            return false;
    return host != NULL;
}

/* As in "Rank 3 (stage 0, replica 2, host node7, device 3)". */
static const char *who(const struct telling *telling)
{
    const struct rs_job_model *job = telling->job;
    const struct rs_member *member = &job->members[telling->finding->worst];
    const char *text = "";

    if (telling->count == 1 && member->stage != RS_NONE && job->stages > 1)
        text = SAY("stage %d", member->stage);
    if (telling->count == 1 && member->replica != RS_NONE && job->replicas > 1 &&
        (job->stages > 1 || (size_t)job->replicas < job->member_count))
        text = joined(telling, text, SAY("replica %d", member->replica));
    if (share_host(telling))
        text = joined(telling, text, SAY("host %.100s", member->host));
    if (telling->count == 1 && member->device != RS_NONE)
        text = joined(telling, text, SAY("device %d", member->device));
    return capitalised(telling,
                       SAY("%s%s", rs_word_members(job, telling->finding->names, telling->arena),
                           *text ? SAY(" (%s)", text) : ""));
}

static int32_t worst_step(const struct telling *telling)
{
    return telling->job
        ->steps[telling->diagnosis->graph->periods.items[telling->finding->worst_period].step]
        .number;
}

static const char *when(const struct telling *telling)
{
    const struct rs_finding *finding = telling->finding;
    size_t periods = telling->diagnosis->graph->periods.count;

    if (periods < 2 || finding->periods_struck == 0)
        return "";
    if (!telling->job->has_steps && (finding->began || finding->ended))
        return "";
    if (!telling->job->has_steps)
        return (double)finding->periods_struck > RS_STAYS * (double)periods ? " throughout"
               : finding->periods_struck == 1                               ? " once"
                                                                            : " at times";
    if (finding->periods_struck == periods)
        return " in every step";
    return finding->periods_struck == 1
               ? SAY(" in step %d", worst_step(telling))
               : SAY(" in %zu of %zu steps", finding->periods_struck, periods);
}

static const char *place(const struct telling *telling, const char *lead)
{
    return telling->finding->where ? SAY(" %s %s.", lead, telling->finding->where) : "";
}

static const char *rate(const struct telling *telling, double time_ns)
{
    return SAY("%s%s", step_share(telling->diagnosis, time_ns).text,
               telling->job->has_steps ? " a step" : "");
}

static const struct {
    const char *deed[2]; /* of one member, and of several */
    const char *subject; /* whose time the evidence is */
    const char *advice;
} faults[] = {
    [RS_FAULT_COLLECTION] =
        {{"stalls in garbage collection", "stall in garbage collection"},
         "Collecting",
         "turn automatic collection off, and collect on all ranks in the same step"},
    [RS_FAULT_LOADER] = {{"waits for its data loader", "wait for their data loaders"},
                         "Loading",
                         "give the loader more workers and prefetching, or faster storage"},
    [RS_FAULT_CHECKPOINT] = {{"stalls on a checkpoint", "stall on a checkpoint"},
                             "Saving",
                             "save asynchronously, from all ranks at once, or less often"},
    [RS_FAULT_COMPILATION] =
        {{"stalls to compile", "stall to compile"},
         "Compiling",
         "keep shapes fixed or mark them dynamic, and warm up before you measure"},
    [RS_FAULT_FILE] = {{"waits for its files", "wait for their files"},
                       "File I/O",
                       "read and write less often, in larger pieces, or in the background"},
    [RS_FAULT_HOST_GAP] = {{"is held up by its host", "are held up by their hosts"},
                           "The host's own time",
                           "see what the host does there, and whether it shares its cores"},
    [RS_FAULT_SLOWER_KERNELS] =
        {{"is slower at the same work", "are slower at the same work"},
         "The work",
         "check the clocks, heat and power, and what else runs there; or use another host"},
    [RS_FAULT_MORE_WORK] =
        {{"has more work than its peers", "have more work than their peers"},
         "The work",
         "share the work evenly: pack or sort the batches, or spread a hot expert"},
    [RS_FAULT_MORE_OR_SLOWER] =
        {{"works longer than its peers", "work longer than their peers"},
         "The work",
         "compare the ranks' inputs; a trace with shapes tells more work from slower work"},
    [RS_FAULT_BETWEEN_CALLS] =
        {{"takes longer between communications", "take longer between communications"},
         "That",
         "share the work evenly; if it is even, check the host and the binding of the ranks"},
};

/* Where the others do next to nothing, and are the fewer, they are the news. */
static const char *idlers(const struct telling *telling)
{
    const struct rs_job_model *job = telling->job;
    const struct rs_finding *finding = telling->finding;
    const uint32_t *group_of = telling->diagnosis->balance.group_of;
    bool *is_idle = RS_NEW(telling->arena, bool, job->member_count);
    size_t count = 0;

    if (!is_idle || !group_of || !finding->names || finding->cause <= RS_FAULT_SLOWER_KERNELS ||
        !(finding->usual_ns < RS_CUT_OFF * finding->worst_ns))
        return "";
    for (size_t i = 0; i < job->member_count; i++)
        count += is_idle[i] = !finding->names[i] && group_of[i] == group_of[finding->worst];
    return count == 0 || count > telling->count
               ? ""
               : capitalised(telling, SAY("%s %s next to no work. ",
                                          rs_word_members(job, is_idle, telling->arena),
                                          count == 1 ? "has" : "have"));
}

static struct rs_wording slow_rank(const struct telling *telling)
{
    const struct rs_finding *finding = telling->finding;
    const char *more = "";

    if (finding->cause == RS_FAULT_MORE_WORK)
        more = " The kernels or their sizes differ, so no host is at fault.";
    else if (finding->cause == RS_FAULT_MORE_OR_SLOWER || finding->cause == RS_FAULT_BETWEEN_CALLS)
        more = " The input does not show whether it is more work or slower work.";
    else if (finding->is_narrow)
        more = " Only some kernels are slower, so their time may depend on the data.";
    return (struct rs_wording){
        SAY("%s%s %s%s. %s takes %s%s, against %s.%s%s", idlers(telling), who(telling),
            faults[finding->cause].deed[telling->count > 1], when(telling),
            faults[finding->cause].subject, rate(telling, finding->worst_ns),
            telling->count > 1 ? SAY(" on rank %d", telling->job->members[finding->worst].rank)
                               : "",
            step_share(telling->diagnosis, finding->usual_ns).text, place(telling, "It is in"),
            more),
        .advice = faults[finding->cause].advice,
        finding->cause == RS_FAULT_MORE_WORK ? "predict" : NULL, " --balance ranks"};
}

static struct rs_wording late_arrival(const struct telling *telling)
{
    const struct rs_member *worst = &telling->job->members[telling->finding->worst];

    return (struct rs_wording){
        SAY("%s %s late to collectives. %s is last in %s of %s, and %s behind its peers in a run "
            "of at least %s. The input has only durations, so it shows neither the cause nor the "
            "gain.",
            who(telling), telling->count > 1 ? "come" : "comes",
            telling->count > 1 ? SAY("Rank %d", worst->rank) : "It",
            rs_human_count(worst->arrivals.last_calls).text,
            rs_human_count(worst->arrivals.calls).text, rs_human_time(worst->arrivals.late_ns).text,
            rs_human_time(worst->arrivals.span_ns).text),
        .advice = "profile a few steps on it and on one of its peers", "collectives", ""};
}

static struct rs_wording slow_link(const struct telling *telling)
{
    const struct rs_finding *finding = telling->finding;
    const char *what = finding->kind == RS_FINDING_SLOW_RANK ? "has a slow link"
                       : finding->blames_hosts               ? "are on a host with a slow link"
                                                             : "communicate slowly";

    return (struct rs_wording){
        SAY("%s %s. Transfers there take up to %.1f times as long as those of the same size "
            "elsewhere.",
            who(telling), what, finding->worst_ns / finding->usual_ns),
        .advice = finding->blames_hosts
                      ? "check the link's speed and errors, or use another host"
                      : "test the links between these ranks; the trace does not single one out",
        "collectives", " --table operations"};
}

static struct rs_wording unbalanced_stage(const struct telling *telling)
{
    const struct rs_finding *finding = telling->finding;

    return (struct rs_wording){
        SAY("Stage %d (%s) has more to do than the others. Its work takes %s, against %s.",
            telling->job->members[finding->worst].stage,
            rs_word_members(telling->job, finding->names, telling->arena),
            rate(telling, finding->worst_ns),
            step_share(telling->diagnosis, finding->usual_ns).text),
        .advice = "move layers from it to the other stages", "predict", " --balance stages"};
}

static struct rs_wording moving(const struct telling *telling)
{
    const struct rs_finding *finding = telling->finding;

    if (finding->names)
        return (struct rs_wording){
            SAY("One rank after another %s, and the others wait for it: %s. The longest stall "
                "takes %s, on rank %d.%s",
                faults[finding->cause].deed[0],
                rs_word_members(telling->job, finding->names, telling->arena),
                time_text(finding->worst_ns).text, telling->job->members[finding->worst].rank,
                place(telling, "It is in")),
            .advice = faults[finding->cause].advice};

    const char *evidence = SAY("The longest piece of work takes %.2f times the mean",
                               finding->worst_ns / finding->usual_ns);
    if (finding->cause == RS_FAULT_SLOWER_KERNELS)
        return (struct rs_wording){
            SAY("The same work takes longer now on one rank and now on another. %s.", evidence),
            .advice = "look for what else runs on the hosts, and for clocks that change"};
    return (struct rs_wording){
        SAY("The work is uneven, and the rank that the others wait for keeps changing. %s. %s",
            evidence,
            finding->cause == RS_FAULT_MORE_WORK ? "The sizes differ, so no host is at fault."
                                                 : "The input has no sizes to show why; batches of "
                                                   "different lengths are the usual cause."),
        .advice = telling->job->has_steps
                      ? "pack or sort the batches, so that all ranks get equal work"
                      : "share the work evenly in each phase",
        "predict", " --balance replicas"};
}

static struct rs_wording shared_stall(const struct telling *telling)
{
    const struct rs_finding *finding = telling->finding;
    bool is_alone = telling->job->member_count == 1;

    return (struct rs_wording){SAY("The %s %s%s. %s takes %s%s.%s", is_alone ? "rank" : "ranks",
                                   faults[finding->cause].deed[!is_alone], when(telling),
                                   faults[finding->cause].subject, is_alone ? "" : "up to ",
                                   rate(telling, finding->worst_ns), place(telling, "It is in")),
                               .advice = faults[finding->cause].advice};
}

static struct rs_wording slow_step(const struct telling *telling)
{
    const struct rs_finding *finding = telling->finding;

    return (struct rs_wording){
        SAY("Step %d takes %s, against the usual %s%s. %s%s", worst_step(telling),
            time_text(finding->worst_ns).text, time_text(finding->usual_ns).text,
            finding->periods_struck > 1 ? SAY("; %zu steps are slow", finding->periods_struck) : "",
            finding->uses & RS_WORK            ? "The work itself takes longer there."
            : finding->uses & RS_COMMUNICATION ? "The transfers take longer there."
                                               : "The extra time is on the host.",
            place(telling, "It is in")),
        .advice = "see what is different in that step: logging, saving, warming up, or other jobs"};
}

static const char *schedule_text(const struct telling *telling)
{
    struct rs_pipeline_schedule schedule = telling->job->pipeline.schedule;

    return isfinite(schedule.ideal_bubble_ratio) && schedule.microbatches > 0
               ? SAY(" With %d stages and %lld microbatch%s, %s leaves at least %s idle.",
                     telling->job->stages, (long long)schedule.microbatches,
                     schedule.microbatches == 1 ? "" : "es", schedule.name,
                     rs_human_percent(schedule.ideal_bubble_ratio).text)
               : "";
}

static struct rs_wording exposed_comm(const struct telling *telling)
{
    const double *use_ns = telling->diagnosis->use_ns;
    bool is_unclear = use_ns[RS_USE_UNMATCHED] > use_ns[RS_USE_TRANSFER];

    if (telling->diagnosis->is_by_sums && telling->diagnosis->course->is_on_host)
        return (struct rs_wording){
            "Communication is not hidden behind computation. It may be transfer, or ranks waiting "
            "for each other in turn.",
            .advice =
                "overlap it with computation, send less or in fewer calls, or use faster links",
            "collectives", ""};
    return (struct rs_wording){
        SAY("%s%s",
            is_unclear
                ? "Communication is not hidden behind computation. It may be transfer, or "
                  "waiting for ranks that the input does not show, so the gain is an upper bound."
                : "Transfers are not hidden behind computation.",
            place(telling, "The largest part is in")),
        .advice = "overlap them with computation, send less or in fewer calls, or use faster links",
        "collectives", ""};
}

static struct rs_wording inefficient_kernels(const struct telling *telling)
{
    static const struct {
        const char *fault, *advice;
    } remedies[RS_REMEDY_KINDS] = {
        [RS_REMEDY_UNFUSED_ATTENTION] =
            {"Attention is not fused, so its scores pass through the device's memory.",
             "use a fused attention, such as PyTorch's scaled_dot_product_attention"},
        [RS_REMEDY_SMALL_KERNELS] =
            {"Chains of elementwise kernels each read what the one before has written.",
             "fuse them, as torch.compile does; in an optimizer, use its fused form"},
        [RS_REMEDY_FP32] =
            {"Matrices are multiplied in FP32, for which the device has no fast units.",
             "if the precision allows it, use TF32 (torch.set_float32_matmul_precision('high')) or "
             "BF16"},
        [RS_REMEDY_MISALIGNED] =
            {"Matrices whose rows are no multiple of 16 bytes are multiplied by slow kernels.",
             "pad their sizes, such as the vocabulary's, to a multiple of 64"},
        [RS_REMEDY_FEW_BLOCKS] = {"Kernels have too few blocks to occupy half of the device.",
                                  "give each call more work, as with a larger batch, or use "
                                  "another layout such as channels_last"},
    };
    const struct rs_finding *finding = telling->finding;

    return (struct rs_wording){SAY("%s That wastes about %s of the kernels' time.%s",
                                   remedies[finding->remedy].fault,
                                   rs_human_percent(finding->worst_ns / finding->usual_ns).text,
                                   place(telling, "The largest part is in")),
                               .advice = remedies[finding->remedy].advice, "efficiency", ""};
}

static struct rs_wording cannot_tell(const struct telling *telling)
{
    const struct rs_job_model *job = telling->job;
    const char *share =
        SAY("%s", rs_human_percent(telling->finding->worst_ns / telling->finding->usual_ns).text);

    switch (telling->finding->doubt) {
    case RS_DOUBT_ABSENT_RANKS:
        return (struct rs_wording){
            SAY("Cannot tell whether another rank holds the job back. %s, and %s of the time is in "
                "communication with ranks that are absent.",
                job->world_size > (int64_t)job->member_count
                    ? SAY("The input has %zu of %lld ranks", job->member_count,
                          (long long)job->world_size)
                    : SAY("The input has %zu rank%s", job->member_count,
                          rs_plural(job->member_count)),
                share),
            .advice = "capture the same steps on every rank", "info", ""};
    case RS_DOUBT_UNMATCHED:
        return (struct rs_wording){
            SAY("Cannot tell waiting from transfer: %s of the time is in "
                "calls whose partners the input does not name.",
                share),
            .advice =
                "capture the host's operators and their shapes too, "
                "or use 'rankscope record --trace'; for a pipeline, give its stages with --layout",
            "collectives", ""};
    case RS_DOUBT_MISSING_WORK:
        if (!rs_job_shows_times(job) && telling->diagnosis->is_by_sums)
            return (struct rs_wording){
                "Cannot tell how much communication is hidden, or how long the devices idle: sums "
                "do not say what ran side by side.",
                .advice = "record with --trace", "tally", ""};
        return (struct rs_wording){
            SAY("Cannot tell what the device did for %s of the time: the host was blocked on it, "
                "or work was queued, and no work is recorded.",
                share),
            .advice =
                "capture again with each kernel of a graph recorded, and the device to itself",
            "launches", " --table gaps"};
    case RS_DOUBT_COUNTERS:
        return (struct rs_wording){
            SAY("Cannot tell what the job does between its kernels, which is %s of the time: to "
                "collect counters, a profiler runs them one at a time.",
                share),
            .advice = "trace a run without counters", "counters", ""};
    case RS_DOUBT_UNLOGGED_WAITS:
        return (struct rs_wording){
            "Cannot tell work from waiting: the log has no communication, so a rank that waits for "
            "another seems to work.",
            .advice = "log the part that waits as its collective, as in log.op(\"all_reduce\"), "
                      "and the work before it as log.op(\"compute\")",
            "tally", " --per-rank"};
    case RS_DOUBT_CLOCK_JUMP:
        return (struct rs_wording){
            "Cannot tell who waits for whom throughout: a rank's clock jumps during the run.",
            .advice = "choose the time before or after that with --steps or --time", "breakdown",
            " --per-step"};
    case RS_DOUBT_ROUNDED:
        return (struct rs_wording){
            SAY("Cannot tell who waits for whom: the start times are rounded to %s.",
                rs_human_time(job->rounding_ns).text),
            .advice = "use the file as it was written, before a spreadsheet saved it", "tally",
            " --per-rank"};
    case RS_DOUBT_OPAQUE:
        if (job->hidden_comm_options)
            return (struct rs_wording){
                SAY("Cannot tell work from waiting: %s of the time is in kernels that end together "
                    "on the ranks, and are not known to communicate.",
                    share),
                .advice = "if they do, name them", "summary", job->hidden_comm_options};
        return (struct rs_wording){
            SAY("Cannot tell work from waiting: %s of the time is in graphs that are traced whole.",
                share),
            .advice =
                "capture each kernel of a graph; in Nsight Systems, with --cuda-graph-trace=node",
            "breakdown", ""};
    case RS_DOUBT_UNTRACED:
        return (struct rs_wording){
            SAY("Cannot tell what happened in %s of the run: the trace leaves "
                "it out, and the sums do not say when.",
                share),
            .advice = "record with a larger --trace-limit", "breakdown", ""};
    default:
        return (struct rs_wording){
            SAY("Cannot tell what any change would gain: the replay of the unchanged job misses "
                "its time by %s.",
                share),
            .advice = "capture every rank, and everything that they do between the operations",
            "critical-path", ""};
    }
}

static struct rs_wording tell(const struct telling *telling)
{
    bool has_device = telling->job->members[0].shows & RS_SHOWS_DEVICE;

    if (telling->finding->cause == RS_FAULT_OVERSUBSCRIBED)
        return rs_word_oversubscription(telling->diagnosis, telling->finding, telling->arena);
    switch (telling->finding->kind) {
    case RS_FINDING_SLOW_RANK:
    case RS_FINDING_SLOW_LINK:
        if (telling->finding->cause == RS_FAULT_LATE_ARRIVAL)
            return late_arrival(telling);
        return telling->finding->cause == RS_FAULT_SLOW_LINK ? slow_link(telling)
                                                             : slow_rank(telling);
    case RS_FINDING_UNBALANCED_STAGE:
        return unbalanced_stage(telling);
    case RS_FINDING_MOVING:
        return moving(telling);
    case RS_FINDING_SHARED_STALL:
        return shared_stall(telling);
    case RS_FINDING_SLOW_STEP:
        return slow_step(telling);
    case RS_FINDING_SERIALISED:
        return (struct rs_wording){"The ranks take turns: each waits for another before it works, "
                                   "and would with even work too.",
                                   .advice =
                                       "let the ranks work at the same time: drop the barriers "
                                       "between their turns, or send before you compute",
                                   "critical-path", ""};
    case RS_FINDING_SLOWDOWN:
        return rs_word_slowdown(telling->finding->worst_ns / telling->finding->usual_ns,
                                telling->finding->uses == RS_WORK, telling->arena);
    case RS_FINDING_BUBBLE:
        return (struct rs_wording){
            SAY("The pipeline's stages wait for each other.%s", schedule_text(telling)),
            .advice = "use more microbatches, or an interleaved or zero-bubble schedule",
            "pipeline", ""};
    case RS_FINDING_EXPOSED_COMM:
        return exposed_comm(telling);
    case RS_FINDING_HOST_LATE:
        return (struct rs_wording){SAY("The device waits for the host to launch work.%s A profiler "
                                       "slows the host, so this is an upper bound.",
                                       place(telling, "The longest pauses are in")),
                                   .advice = "launch fewer and larger kernels, by compiling or "
                                             "with graphs, or do less on the host",
                                   "launches", " --table holdups --top 20"};
    case RS_FINDING_SYNC:
        return (struct rs_wording){
            SAY("The host waits for the device, and then has nothing queued for it.%s",
                place(telling, "It waits longest in")),
            .advice = "read results later or less often, and copy without blocking", "launches",
            " --table syncs --top 20"};
    case RS_FINDING_PAGEABLE_COPY:
        return (struct rs_wording){
            SAY("Copies of pageable memory run with no kernel beside them.%s",
                place(telling, "Most are in")),
            .advice = "pin the memory, and copy on a stream of its own", "launches",
            " --table pageable --top 20"};
    case RS_FINDING_MEMORY:
        return (struct rs_wording){"Copies run with no kernel beside them.",
                                   .advice = "copy less, or on a stream of their own", "tally",
                                   " --domain copy"};
    case RS_FINDING_IDLE:
        if (has_device)
            return (struct rs_wording){SAY("The device idles between its kernels.%s",
                                           place(telling, "The longest pauses are in")),
                                       .advice =
                                           telling->job->members[0].shows & RS_SHOWS_LAUNCHES
                                               ? "fuse small kernels, or launch them as a graph"
                                               : "fuse small kernels; a trace with the host's "
                                                 "launch calls says who is late",
                                       "launches", ""};
        return (struct rs_wording){
            SAY("The ranks spend time in which no operator computes: in Python, in another "
                "library, or asleep.%s",
                place(telling, "Most of it is in")),
            .advice =
                telling->finding->where
                    ? "make that code faster, run it less often, or move it off the main thread"
                : telling->job->members[0].shows & RS_SHOWS_FRAMES
                    ? "no one line holds much of it; compile the model, or do less in Python"
                    : "wrap your own code in named ranges, or capture stacks, to see what runs "
                      "there",
            "critical-path", ""};
    case RS_FINDING_INEFFICIENT_KERNELS:
        return inefficient_kernels(telling);
    default:
        return cannot_tell(telling);
    }
}

static const char *amount(const struct telling *telling, double time_ns)
{
    return SAY("%s (%s)", rate(telling, time_ns),
               rs_human_percent(time_ns / telling->diagnosis->time_ns).text);
}

static const char *gain(const struct telling *telling)
{
    const struct rs_finding *finding = telling->finding;
    double apart_ns = RS_CUT_OFF * telling->diagnosis->time_ns / 3;
    const char *text = amount(telling, finding->cost_ns);

    if (!rs_diagnosis_has_gains(telling->diagnosis) || finding->kind == RS_FINDING_CANNOT_TELL)
        return NULL;
    if (fabs(finding->gain_ns - finding->cost_ns) > apart_ns)
        text = SAY("%s with the others mended; on its own, %s", text,
                   amount(telling, finding->gain_ns));
    if (finding->if_slower_ns > finding->gain_ns + apart_ns)
        text = SAY("%s if it is more work and is shared out; %s if it is slower work", text,
                   amount(telling, finding->if_slower_ns));
    return text;
}

struct rs_wording rs_word_finding(const struct rs_diagnosis *diagnosis,
                                  const struct rs_finding *finding, struct rs_arena *arena)
{
    struct telling telling = {diagnosis, diagnosis->job, finding, arena};

    for (size_t i = 0; finding->names && i < diagnosis->job->member_count; i++)
        telling.count += finding->names[i];

    struct rs_wording wording = tell(&telling);
    if (finding->is_on_worst)
        wording.message = rs_arena_printf(arena, "%s Most of it is on rank %d.", wording.message,
                                          diagnosis->job->members[finding->worst].rank);
    if (finding->kind != RS_FINDING_SLOW_STEP)
        wording.message =
            rs_arena_printf(arena, "%s%s", wording.message,
                            rs_word_dates(rs_finding_dates(diagnosis, finding), arena));
    wording.gain = gain(&telling);
    return wording;
}
