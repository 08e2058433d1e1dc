/* analyze/stragglers/tell.c: puts a case into words. */
#include "analyze/stragglers/cases.h"

#include "base/units.h"

#include <ctype.h>
#include <inttypes.h>

static struct rs_human time_text(double time_ns)
{
    return rs_human_time(llround(fmax(fmin(time_ns, (double)RS_TIME_MAX_NS), 0)));
}

const char *rs_members_describe(const struct rs_study *study, const uint32_t *members, size_t count)
{
    enum {
        LISTED = 6,
        RANGES_SHOWN = 6
    };
    rs_ranges ranks = {0};
    const char *text = "";

    for (size_t i = 0; i < count; i++) {
        int32_t rank = study->skeleton->members[members[i]].rank;

        rs_ranges_append(&ranks, rank);
        if (count <= LISTED)
            text = rs_arena_printf(study->arena, "%s%s%d", text,
                                   i == 0           ? ""
                                   : i + 1 == count ? " and "
                                                    : ", ",
                                   rank);
    }
    text = rs_arena_printf(
        study->arena, "rank%s %s", rs_plural(count),
        count <= LISTED ? text : rs_ranges_describe(&ranks, RANGES_SHOWN, study->arena));
    study->arena->failed |= ranks.failed;
    RS_VEC_FREE(&ranks);
    return text;
}

static const char *capitalised(const char *text, struct rs_arena *arena)
{
    return *text ? rs_arena_printf(arena, "%c%s", toupper((unsigned char)*text), text + 1) : text;
}

static const char *joined(const char *list, const char *item, struct rs_arena *arena)
{
    return rs_arena_printf(arena, "%s%s%s", list, *list ? ", " : "", item);
}

/* As in " (stage 0, replica 2, node7, device 3)". */
static const char *whereabouts(const struct rs_study *study, const struct rs_case *found)
{
    const struct rs_member *member = &study->skeleton->members[found->worst];
    struct rs_arena *arena = study->arena;
    const char *text = "";

    if (found->count == 1 && member->stage != RS_NONE && study->stage_count > 1)
        text = rs_arena_printf(arena, "stage %d", member->stage);
    if (found->count == 1 && member->replica != RS_NONE && study->replica_count > 1 &&
        (study->stage_count > 1 || study->replica_count < study->skeleton->member_count))
        text = joined(text, rs_arena_printf(arena, "replica %d", member->replica), arena);
    if (member->host)
        text = joined(text, rs_arena_printf(arena, "host %.100s", member->host), arena);
    if (found->count == 1 && member->device != RS_NONE)
        text = joined(text, rs_arena_printf(arena, "device %d", member->device), arena);
    return *text ? rs_arena_printf(arena, " (%s)", text) : "";
}

static const char *when(const struct rs_study *study, size_t member)
{
    const struct rs_excess *excess = rs_study_excess(study, member);
    enum rs_pattern pattern =
        excess->stands_out ? study->verdicts[member].pattern : RS_PATTERN_UNKNOWN;

    if (pattern == RS_PATTERN_UNKNOWN)
        return "";
    if (!study->excesses.rounds_are_steps)
        return pattern == RS_PATTERN_CONSTANT   ? " throughout"
               : pattern == RS_PATTERN_PERIODIC ? " at regular intervals"
               : pattern == RS_PATTERN_ONCE     ? " in one stretch"
                                                : " at times";
    if (excess->slow_rounds == excess->rounds)
        return " in every step";
    if (pattern == RS_PATTERN_ONCE)
        return rs_arena_printf(study->arena, " once, in step %" PRId64,
                               study->laps.list.items[excess->worst_lap].key);
    if (pattern == RS_PATTERN_PERIODIC)
        return rs_arena_printf(study->arena, " every %" PRId64 " steps", excess->period);
    return rs_arena_printf(study->arena, " in %" PRId64 " of %" PRId64 " steps",
                           excess->slow_rounds, excess->rounds);
}

static const char *deed(const struct rs_study *study, size_t member, bool is_plural)
{
    static const char *const deeds[][2] = {
        [RS_CAUSE_GARBAGE] = {"stalls in garbage collection", "stall in garbage collection"},
        [RS_CAUSE_DATA] = {"waits for its data loader", "wait for their data loaders"},
        [RS_CAUSE_CHECKPOINT] = {"stalls on checkpoints", "stall on checkpoints"},
        [RS_CAUSE_SLOWER] = {"is slower at the same work", "are slower at the same work"},
        [RS_CAUSE_MORE_WORK] = {"does more work than its peers", "do more work than their peers"},
        [RS_CAUSE_HOST_GAP] = {"is held up by a gap on the host",
                               "are held up by gaps on the host"},
        [RS_CAUSE_BETWEEN_CALLS] = {"takes longer between communications",
                                    "take longer between communications"},
        [RS_CAUSE_LINK] = {"has a slow link", "have slow links"},
        [RS_CAUSE_STAGE] = {"has more to do than the other stages",
                            "have more to do than the other stages"},
    };

    return deeds[study->verdicts[member].cause][is_plural];
}

/* A sum over laps, for one step if there are steps. */
static const char *rate(const struct rs_study *study, double own_ns, double usual_ns, double laps)
{
    double steps = study->laps.has_steps ? laps : 1;

    return rs_arena_printf(study->arena, "%s%s, against %s", time_text(own_ns / steps).text,
                           study->laps.has_steps ? " a step" : "",
                           time_text(usual_ns / steps).text);
}

static double worst_slowness(const struct rs_study *study, const struct rs_case *found,
                             size_t *count)
{
    double worst = 0;

    *count = 0;
    for (size_t i = 0; i < study->skeleton->channel_count; i++) {
        const struct rs_channel *channel = &study->skeleton->channels[i];
        bool is_in_case = found->channels && found->channels[i];

        for (size_t j = 0;
             !found->channels && study->transfers.is_slow[i] && j < channel->member_count; j++)
            is_in_case |= channel->members[j] == found->worst;
        *count += is_in_case;
        worst = fmax(worst, is_in_case ? study->transfers.slowness[i] : 0);
    }
    return worst;
}

static const char *evidence(const struct rs_study *study, const struct rs_case *found)
{
    const struct rs_verdict *verdict = &study->verdicts[found->worst];
    const struct rs_excess *excess = rs_study_excess(study, found->worst);
    struct rs_arena *arena = study->arena;
    double laps = (double)excess->laps;
    size_t channels;

    if (verdict->cause == RS_CAUSE_LINK) {
        double slowness = worst_slowness(study, found, &channels);

        return rs_arena_printf(
            arena,
            " Transfers take up to %.1f times as long as elsewhere in %zu groups "
            "or connections, which have only it in common.",
            slowness, channels);
    }

    const char *text = rs_arena_printf(
        arena, " %s own time is %s on %s.",
        found->count == 1 || found->kind == RS_CASE_STAGE
            ? "Its"
            : rs_arena_printf(arena, "Rank %d's", study->skeleton->members[found->worst].rank),
        rate(study, excess->usual_ns + excess->excess_ns, excess->usual_ns, laps),
        verdict->is_by_stage ? "the other stages" : "its peers");
    if (verdict->typical == RS_NO_BUCKET)
        return text;

    const char *names =
        verdict->cause == RS_CAUSE_HOST_GAP ? "" : rs_study_compare_names(study, found->worst);
    if (verdict->cause <= RS_CAUSE_CHECKPOINT)
        return rs_arena_printf(
            arena, "%s The stalls take %s.", text,
            rate(study, laps * rs_study_stall_ns(study, found->worst, verdict->cause),
                 laps * rs_study_stall_ns(study, verdict->typical, verdict->cause), laps));
    if (*names)
        text = rs_arena_printf(arena, "%s Against rank %d: %s.", text,
                               study->skeleton->members[verdict->typical].rank, names);
    if (verdict->is_by_stage && verdict->cause == RS_CAUSE_SLOWER)
        text = rs_arena_printf(arena, "%s No other rank has its stage, so the stage may be larger.",
                               text);
    return text;
}

/* Those that keep others waiting nearly as the straggler does, because they waited for it. */
static const char *cleared(const struct rs_study *study, const struct rs_case *found)
{
    const int64_t part_of_the_straggler = 5;
    uint32_t *members = RS_NEW(study->arena, uint32_t, study->skeleton->member_count);
    int64_t bar_ns =
        rs_max(study->verdicts[found->worst].direct_wait_ns, 0) / part_of_the_straggler;
    size_t count = 0;

    for (uint32_t i = 0; members && i < study->skeleton->member_count; i++)
        if (study->verdicts[i].waits_for == found->worst &&
            study->verdicts[i].direct_wait_ns > bar_ns)
            members[count++] = i;
    if (count == 0 || found->count > 1)
        return "";
    return rs_arena_printf(study->arena, " %s %s late only from waiting for it.",
                           capitalised(rs_members_describe(study, members, count), study->arena),
                           count == 1 ? "is" : "are");
}

static const char *gain(const struct rs_study *study, const struct rs_case *found)
{
    double steps = (double)rs_max(study->program.steps, 1);
    double cost_ns = (double)rs_case_cost_ns(study, found);
    const char *unit = study->program.steps > 0 ? " a step" : "";

    if (isnan(found->alone_ns))
        return rs_arena_printf(
            study->arena,
            " By sums alone, as too few calls are matched, the others wait about %s for it.",
            time_text(cost_ns).text);

    /* The replay's own error is taken out by scaling. */
    double gain_ns = (1 - found->fixed_ns / study->recorded_ns) * study->program.real_ns;
    if (gain_ns < cost_ns / 3 && found->is_only)
        return rs_arena_printf(study->arena, " In an otherwise ideal job it would cost about %s%s.",
                               time_text(cost_ns / steps).text, unit);
    if (gain_ns < cost_ns / 3)
        return rs_arena_printf(
            study->arena, " Fixing it would gain about %s%s once the other losses are fixed too.",
            time_text(cost_ns / steps).text, unit);
    return rs_arena_printf(study->arena, " Fixing it would take %s from %s to about %s%s.",
                           study->program.steps > 0 ? "a step" : "the run",
                           time_text(study->program.real_ns / steps).text,
                           time_text((study->program.real_ns - gain_ns) / steps).text,
                           rs_study_is_partly_blind(study)
                               ? ", or less: calls that are not matched hide part of the gain"
                               : "");
}

static const char *tell_moving(const struct rs_study *study, const struct rs_case *found)
{
    double above_ns = 0, stalls_ns[RS_CAUSE_CHECKPOINT + 1] = {0};
    const struct rs_excess *worst = &study->excesses.members[found->worst];
    const char *cause = "";

    for (size_t i = 0; i < found->count; i++) {
        const struct rs_excess *excess = &study->excesses.members[found->members[i]];

        above_ns += excess->above_ns;
        for (enum rs_cause stall = RS_CAUSE_GARBAGE; stall <= RS_CAUSE_CHECKPOINT; stall++)
            stalls_ns[stall] +=
                (double)excess->laps * rs_study_stall_ns(study, found->members[i], stall);
    }
    for (enum rs_cause stall = RS_CAUSE_GARBAGE; stall <= RS_CAUSE_CHECKPOINT && !*cause; stall++)
        if (stalls_ns[stall] >= above_ns / 2)
            cause = rs_arena_printf(study->arena, "; the trace shows %s stalls of that size",
                                    rs_cause_name(stall));
    return rs_arena_printf(study->arena,
                           "The slowest rank changes %s, so no one rank is at fault%s. Rank %d is "
                           "up to %s behind its peers.",
                           study->laps.has_steps ? "from step to step" : "as the run goes on",
                           cause, study->skeleton->members[found->worst].rank,
                           time_text(worst->worst_ns).text);
}

/* The one host that is in every slow channel, or NULL. */
static const char *common_host(const struct rs_study *study, const struct rs_case *found)
{
    const struct rs_skeleton *skeleton = study->skeleton;
    struct rs_numbering hosts = {0};
    uint32_t *streaks = RS_NEW(study->arena, uint32_t, skeleton->member_count), seen = 0;
    const char *common = NULL;
    size_t holders = 0;

    for (size_t i = 0; streaks && i < skeleton->channel_count; i++) {
        holders = found->channels[i] ? 0 : holders;
        for (size_t j = 0; found->channels[i] && j < skeleton->channels[i].member_count; j++) {
            const char *host = skeleton->members[skeleton->channels[i].members[j]].host;
            uint32_t number = host ? rs_numbering_take(&hosts, rs_hash_text(host)) : RS_NO_BUCKET;

            if (number != RS_NO_BUCKET && streaks[number] == seen) {
                streaks[number]++;
                holders++;
                common = host;
            }
        }
        seen += found->channels[i];
    }
    rs_numbering_free(&hosts, study->arena);
    return holders == 1 ? common : NULL;
}

static const char *tell_links(const struct rs_study *study, const struct rs_case *found)
{
    size_t channels;
    double slowness = worst_slowness(study, found, &channels);
    const char *host = common_host(study, found);

    return rs_arena_printf(
        study->arena,
        "Transfers among %s take up to %.1f times as long as the same ones "
        "between other ranks.%s",
        rs_members_describe(study, found->members, found->count), slowness,
        host ? rs_arena_printf(study->arena, " All of them involve host %.100s.", host) : "");
}

static const char *tell_stragglers(const struct rs_study *study, const struct rs_case *found)
{
    struct rs_arena *arena = study->arena;
    const char *who = rs_members_describe(study, found->members, found->count);

    if (found->kind == RS_CASE_REST)
        return rs_arena_printf(arena, "%s more, %s, also hold%s the job back.",
                               rs_human_count((int64_t)found->count).text, who,
                               found->count == 1 ? "s" : "");
    who = found->kind == RS_CASE_STAGE
              ? rs_arena_printf(arena, "Stage %d (%s)",
                                study->skeleton->members[found->worst].stage, who)
              : rs_arena_printf(arena, "%s%s", capitalised(who, arena), whereabouts(study, found));
    return rs_arena_printf(
        arena, "%s %s%s.%s%s", who,
        deed(study, found->worst, found->count > 1 && found->kind != RS_CASE_STAGE),
        when(study, found->worst), evidence(study, found), cleared(study, found));
}

const char *rs_case_tell(const struct rs_study *study, const struct rs_case *found)
{
    const char *story = found->kind == RS_CASE_MOVING  ? tell_moving(study, found)
                        : found->kind == RS_CASE_LINKS ? tell_links(study, found)
                                                       : tell_stragglers(study, found);

    return rs_arena_printf(study->arena, "%s%s", story, gain(study, found));
}
