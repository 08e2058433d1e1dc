// Two GPUs, with a thread each: ten all-reduces of 4 MiB, and as many sends of 1 MiB from 0 to 1.
// With the argument `hang`, GPU 1 leaves out the last all-reduce, and the program never ends.
#include "check.cuh"

#include <nccl.h>

#include <thread>

constexpr size_t MIB = 1 << 20;
constexpr int ROUNDS = 10;

static void play(int rank, ncclComm_t comm, bool hangs)
{
    cudaStream_t stream;
    float *data;

    CHECK(cudaSetDevice(rank));
    CHECK(cudaMalloc(&data, 4 * MIB));
    CHECK(cudaStreamCreate(&stream));
    for (int round = 0; round < ROUNDS; round++) {
        CHECK(ncclAllReduce(data, data, MIB, ncclFloat, ncclSum, comm, stream));
        CHECK(rank == 0 ? ncclSend(data, MIB, ncclUint8, 1, comm, stream)
                        : ncclRecv(data, MIB, ncclUint8, 0, comm, stream));
    }
    if (hangs && rank == 0) {
        CHECK(ncclAllReduce(data, data, MIB, ncclFloat, ncclSum, comm, stream));
        std::puts("stuck");
        std::fflush(stdout);
    }
    CHECK(cudaStreamSynchronize(stream));
}

int main(int argc, char **)
{
    ncclComm_t comms[2];

    CHECK(ncclCommInitAll(comms, 2, nullptr));
    std::thread other(play, 1, comms[1], argc > 1);
    play(0, comms[0], argc > 1);
    other.join();
    for (ncclComm_t comm : comms)
        CHECK(ncclCommDestroy(comm));
}
