/* record/core/clock.c: chooses the clock, and stores what a reader needs to turn ticks into time.
 */
#include "record/core/core.h"

#include <fcntl.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <cpuid.h>

/* The counter must tick at one rate, and the kernel must not have found its cores out of step. */
static bool cycle_counter_is_sound(void)
{
    unsigned eax, ebx, ecx, edx;
    char sources[256] = "";
    int file = open("/sys/devices/system/clocksource/clocksource0/available_clocksource",
                    O_RDONLY | O_CLOEXEC);

    if (file < 0)
        return false;
    bool trusted = read(file, sources, sizeof sources - 1) > 0 &&
                   (strncmp(sources, "tsc ", 4) == 0 || strstr(sources, " tsc "));
    close(file);
    return trusted && __get_cpuid(0x80000007, &eax, &ebx, &ecx, &edx) && (edx & 1U << 8);
}
#else
static bool cycle_counter_is_sound(void)
{
#if defined(__aarch64__)
    return true;
#else
    return false;
#endif
}
#endif

/* Keeps the tightest of a few tries, since any one may be interrupted. */
static struct rs_rec_clock_sample take_sample(bool cycle_clock)
{
    struct rs_rec_clock_sample best = {0};
    uint64_t best_gap = UINT64_MAX;

    for (int attempt = 0; attempt < 4; attempt++) {
        struct timespec wall;
        uint64_t before = rs_clock_ticks(cycle_clock);
        int64_t host_ns = rs_clock_host_ns();
        uint64_t after = rs_clock_ticks(cycle_clock);

        clock_gettime(CLOCK_REALTIME, &wall);
        uint64_t gap = rs_clock_ticks(cycle_clock) - before;
        if (gap >= best_gap)
            continue;
        best_gap = gap;
        best.ticks = cycle_clock ? before + (after - before) / 2 : (uint64_t)host_ns;
        best.host_ns = host_ns;
        best.wall_ns = wall.tv_sec * INT64_C(1000000000) + wall.tv_nsec;
    }
    return best;
}

static void append_sample(struct rs_rec_header *header)
{
    header->clock[header->clock_count] = take_sample(header->flags & RS_REC_FLAG_CYCLE_CLOCK);
    __atomic_store_n(&header->clock_count, header->clock_count + 1, __ATOMIC_RELEASE);
}

void rs_clock_start(struct rs_rec_header *header)
{
    if (!rs_core_settings.system_clock && cycle_counter_is_sound())
        header->flags |= RS_REC_FLAG_CYCLE_CLOCK;
    append_sample(header);
}

/* The samples always span half the time recorded or more, so the error of a converted time stays
 * near that of one sample, however the process ends. */
static uint64_t next_due(const struct rs_rec_header *header)
{
    if (header->clock_count >= RS_REC_CLOCK_SAMPLES - 1)
        return UINT64_MAX;
    uint64_t latest = header->clock[header->clock_count - 1].ticks;
    return latest + (latest - header->clock[0].ticks);
}

uint64_t rs_clock_sample(struct rs_rec_header *header, bool last)
{
    uint64_t now = rs_clock_ticks(header->flags & RS_REC_FLAG_CYCLE_CLOCK);

    if (header->clock_count < RS_REC_CLOCK_SAMPLES && (last || now >= next_due(header)))
        append_sample(header);
    return next_due(header);
}

struct rs_rec_clock_sample rs_clock_now(const struct rs_rec_header *header, double *ns_per_tick)
{
    struct rs_rec_clock_sample now = take_sample(header->flags & RS_REC_FLAG_CYCLE_CLOCK);
    const struct rs_rec_clock_sample *first = header->clock;

    *ns_per_tick = now.ticks > first->ticks && now.host_ns > first->host_ns
                       ? (double)(now.host_ns - first->host_ns) / (double)(now.ticks - first->ticks)
                       : 1;
    return now;
}
