/* analyze/hang/deaths.c: ranks that died of a signal of their own. */
#include "analyze/hang/verdicts.h"

#include <signal.h>

bool rs_hang_is_crash(int signal)
{
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL ||
           signal == SIGABRT || signal == SIGTRAP || signal == SIGSYS;
}

const char *rs_hang_name_signal(struct rs_hang_scene *scene, int signal)
{
    return rs_arena_printf(scene->arena, "signal %d (%s)", signal, strsignal(signal));
}

/* As (signal, 0, rank). A launcher ends the other ranks, often with SIGKILL; but where only a few
 * got that one, it was the system, for lack of memory. */
static rs_keys list_dead(const struct rs_hang_scene *scene)
{
    rs_keys crashed = {0}, killed = {0};

    for (uint32_t i = 0; i < scene->ranks.count; i++) {
        const struct rs_process *process = &scene->ranks.items[i].process;

        if (process->owns_signal &&
            (rs_hang_is_crash(process->signal) || process->signal == SIGKILL))
            RS_PUSH(process->signal == SIGKILL ? &killed : &crashed,
                    (struct rs_key){process->signal, 0, i});
    }

    bool are_killed = crashed.count == 0 && 2 * killed.count < scene->ranks.count;
    RS_VEC_FREE(are_killed ? &crashed : &killed);
    return are_killed ? killed : crashed;
}

bool rs_hang_report_deaths(struct rs_hang_verdicts *verdicts)
{
    struct rs_hang_scene *scene = verdicts->scene;
    rs_keys dead = list_dead(scene);
    bool any = dead.count > 0;

    rs_keys_sort(&dead);
    for (size_t first = 0, end; first < dead.count; first = end) {
        const struct rs_hang_rank *rank = &scene->ranks.items[dead.items[first].item];

        end = rs_keys_count_up_to(&dead, dead.items[first].major, 0);
        for (size_t i = first; i < end; i++)
            scene->ranks.items[dead.items[i].item].is_culprit = true;
        rs_hang_add_finding(
            verdicts, "hang-died", rank, rank->shown,
            rs_arena_printf(scene->arena, "%s died of %s. Rank %d was %s.",
                            rs_hang_name_ranks(scene, dead.items + first, end - first),
                            rs_hang_name_signal(scene, rank->process.signal), rank->number,
                            rs_hang_name_place(scene, rank)));
    }
    scene->failed |= dead.failed;
    RS_VEC_FREE(&dead);
    return any;
}
