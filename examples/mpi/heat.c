/* Heat spreads along a ring of ranks. Each step trades edge rows with both neighbours and sums the
 * heat. Rank 1 has three times the rows of the others, so they wait for it. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    COLUMNS = 1024,
    ROWS = 200,
    STEPS = 200
};

typedef double row[COLUMNS];

static void trade_edges(row *grid, int rows, int above, int below)
{
    MPI_Request requests[4];

    MPI_Irecv(grid[0], COLUMNS, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(grid[rows + 1], COLUMNS, MPI_DOUBLE, below, 1, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(grid[rows], COLUMNS, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(grid[1], COLUMNS, MPI_DOUBLE, above, 1, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests, (MPI_Status[4]){{0}});
}

/* Returns the heat in this rank's rows. */
static double spread(row *grid, row *next, int rows)
{
    double heat = 0;

    for (int y = 1; y <= rows; y++) {
        for (int x = 0; x < COLUMNS; x++) {
            next[y][x] = (grid[y - 1][x] + grid[y + 1][x] + grid[y][(x + 1) % COLUMNS] +
                          grid[y][(x + COLUMNS - 1) % COLUMNS]) /
                         4;
            heat += next[y][x];
        }
    }
    return heat;
}

int main(int argc, char **argv)
{
    int rank, ranks;
    double heat = 0;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    int rows = rank == 1 ? 3 * ROWS : ROWS;
    row *memory = calloc(2 * ((size_t)rows + 2), sizeof *memory);
    if (!memory)
        return MPI_Abort(MPI_COMM_WORLD, 1);

    row *grids[2] = {memory, memory + rows + 2};
    grids[0][1][0] = 100;
    for (int step = 0; step < STEPS; step++) {
        trade_edges(grids[step % 2], rows, (rank + ranks - 1) % ranks, (rank + 1) % ranks);
        heat = spread(grids[step % 2], grids[1 - step % 2], rows);
        MPI_Allreduce(MPI_IN_PLACE, &heat, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    if (rank == 0)
        printf("total heat after %d steps: %.1f\n", STEPS, heat);
    free(memory);
    MPI_Finalize();
    return 0;
}
