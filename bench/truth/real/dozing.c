// Preloaded into MPI jobs. A waiting rank of Open MPI yields in a loop, which on shared cores takes
// time from the ranks that it waits for. With this it sleeps.
#include <sched.h>
#include <time.h>

int sched_yield(void)
{
    const struct timespec moment = {.tv_nsec = 100000};
    return nanosleep(&moment, NULL);
}
