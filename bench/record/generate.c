/* Writes the recording of a large job through the real recorder: one forked process for each rank.
 * Usage: RANKSCOPE_OUTPUT=FOLDER generate_recording RANKS. No two messages have the same size. */
#include "record/communication.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    FUNCTIONS = 30,
    PEERS = 26,
    MESSAGES = 8000
};

static struct rs_backend backend = {"mpi"};
static struct rs_function functions[FUNCTIONS];
static char names[FUNCTIONS][32];

static void play_rank(int32_t rank, int32_t ranks)
{
    rs_recorder_set_rank(rank, ranks);
    for (int i = 0; i < MESSAGES; i++) {
        struct rs_function *function = &functions[i % FUNCTIONS];
        uint64_t bytes = (uint64_t)i * (uint64_t)ranks + (uint64_t)rank;
        struct rs_call call;

        if (!rs_call_begin(&call, function))
            exit(1);
        rs_call_end(&call, false);
        rs_function_add_traffic(call.thread, function, RS_REC_SENT, bytes);
        rs_link_add(call.thread, &backend, RS_REC_OP_SEND, (rank + 1 + i % PEERS) % ranks, bytes);
    }
}

int main(int argc, char **argv)
{
    int32_t ranks = argc == 2 ? (int32_t)strtol(argv[1], NULL, 10) : 0;

    if (ranks < 1 || !rs_backend_start(&backend)) {
        fputs("usage: RANKSCOPE_OUTPUT=FOLDER generate_recording RANKS\n", stderr);
        return 2;
    }
    for (int i = 0; i < FUNCTIONS; i++) {
        snprintf(names[i], sizeof names[i], "MPI_Function_%d", i);
        functions[i] = (struct rs_function){names[i], &backend};
    }
    for (int32_t rank = 0; rank < ranks; rank++) {
        int status = 1;

        if (fork() == 0) {
            play_rank(rank, ranks);
            return 0;
        }
        if (wait(&status) < 0 || status != 0)
            return 1;
    }
    return 0;
}
