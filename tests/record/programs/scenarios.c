/* The MPI test program: runs the scenario that its argument names. */
#include "scenarios.h"

#include <string.h>

int rank, size;
char out[1 << 20], in[1 << 20];

static const struct scenario *find(const char *name)
{
    const struct scenario *lists[] = {transfer_scenarios, collective_scenarios, ending_scenarios,
                                      hang_scenarios, laggard_scenarios};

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

#ifdef MPI_SESSION_NULL
/* There is no MPI_Init, and so no MPI_COMM_WORLD. */
static int use_session(void)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;

    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_rank(comm, &rank);
    MPI_Sendrecv(out, 5 + rank, MPI_BYTE, 1 - rank, 0, in, 9, MPI_BYTE, 1 - rank, 0, comm,
                 MPI_STATUS_IGNORE);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    return MPI_Session_finalize(&session);
}
#endif

int main(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "";
    const struct scenario *scenario = find(name);
    int level = strcmp(name, "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, given;

#ifdef MPI_SESSION_NULL
    if (strcmp(name, "session") == 0)
        return use_session();
#endif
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
