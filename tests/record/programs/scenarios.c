/* The MPI test program: runs the scenario that its argument names. */
#include "scenarios.h"

#include <string.h>

int rank, size;
char out[1 << 20], in[1 << 20];

static const struct scenario *find(const char *name)
{
    const struct scenario *lists[] = {transfer_scenarios, collective_scenarios, ending_scenarios};

    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        for (const struct scenario *scenario = lists[i]; scenario->name; scenario++)
            if (strcmp(scenario->name, name) == 0)
                return scenario;
    return NULL;
}

static void call_before_init(void)
{
    int initialized;

    for (int i = 0; i < 1000000; i++)
        MPI_Initialized(&initialized);
}

int main(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "";
    const struct scenario *scenario = find(name);
    int level = strcmp(name, "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, given;

    if (strcmp(name, "early") == 0)
        call_before_init();
    MPI_Init_thread(&argc, &argv, level, &given);
    if (scenario) {
        MPI_Comm_rank(WORLD, &rank);
        MPI_Comm_size(WORLD, &size);
        /* The wrong launcher would start several jobs of one rank. */
        EXPECT(size == scenario->ranks && given >= level);
        scenario->run();
    } else {
        EXPECT(strcmp(name, "early") == 0 || strcmp(name, "nothing") == 0);
    }
    MPI_Finalize();
    return 0;
}
