/* What the parts of the MPI test program share. Its first argument names a scenario. */
#ifndef SCENARIOS_H
#define SCENARIOS_H

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define WORLD MPI_COMM_WORLD

/* The recorder must not change what the program sees. */
#define EXPECT(condition)  \
    ((condition) ? (void)0 \
                 : (fprintf(stderr, "%s:%d: not %s\n", __FILE__, __LINE__, #condition), exit(9)))

extern int rank, size;
extern char out[1 << 20], in[1 << 20];

struct scenario {
    const char *name;
    int ranks;
    void (*run)(void);
};

/* Each ends in {0}. */
extern const struct scenario transfer_scenarios[], collective_scenarios[], ending_scenarios[],
    hang_scenarios[], laggard_scenarios[];

#endif
