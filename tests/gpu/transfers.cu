// Copies, migrations and zero-copy reads of known sizes: transfers copies|managed|peers|mapped
#include "check.cuh"

#include <nvtx3/nvToolsExt.h>

#include <cstring>
#include <string>
#include <thread>
#include <vector>

constexpr size_t MIB = 1 << 20;
constexpr int THREADS = 4, ROUNDS = 10;

extern "C" __global__ void add_one(const int *in, int *out)
{
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;

    out[i] = in[i] + 1;
}

static void launch(const int *in, int *out, size_t bytes, cudaStream_t stream = nullptr)
{
    add_one<<<bytes / sizeof(int) / 256, 256, 0, stream>>>(in, out);
    CHECK(cudaGetLastError());
    CHECK(cudaStreamSynchronize(stream));
}

static int *on_device(int device, size_t bytes)
{
    int *data;

    CHECK(cudaSetDevice(device));
    CHECK(cudaMalloc(&data, bytes));
    return data;
}

static void copies()
{
    std::vector<char> host(MIB);
    int *data = on_device(0, MIB);
    cudaStream_t stream;

    CHECK(cudaStreamCreate(&stream));
    for (int round = 0; round < ROUNDS; round++) {
        nvtxRangePushA("round");
        CHECK(cudaMemcpyAsync(data, host.data(), MIB, cudaMemcpyHostToDevice, stream));
        launch(data, data, MIB, stream);
        CHECK(cudaMemcpyAsync(host.data(), data, MIB / 2, cudaMemcpyDeviceToHost, stream));
        CHECK(cudaStreamSynchronize(stream));
        nvtxRangePop();
    }
}

static void managed()
{
    int *data, sum = 0;

    CHECK(cudaMallocManaged(&data, 64 * MIB));
    std::memset(data, 0, 64 * MIB);
    launch(data, data, 64 * MIB);
    for (size_t i = 0; i < 64 * MIB / sizeof(int); i++)
        sum += data[i];
    CHECK(sum != 64 * MIB / sizeof(int));
}

// GPU 0 copies 8 MiB to GPU 1, and then reads 256 MiB of its memory in place.
static void peers()
{
    int *far = on_device(1, 256 * MIB), *near = on_device(0, 256 * MIB), can_access;

    CHECK(cudaDeviceCanAccessPeer(&can_access, 0, 1));
    if (!can_access) {
        std::puts("no peer access");
        return;
    }
    CHECK(cudaDeviceEnablePeerAccess(1, 0));
    CHECK(cudaMemcpyPeer(far, 1, near, 0, 8 * MIB));
    launch(far, near, 256 * MIB);
}

static void mapped()
{
    int *host;

    CHECK(cudaHostAlloc(&host, 16 * MIB, cudaHostAllocMapped));
    launch(host, on_device(0, 16 * MIB), 16 * MIB);
}

int main(int argc, char **argv)
{
    std::string scenario = argc > 1 ? argv[1] : "";
    std::vector<std::thread> threads;

    // The call that initialises CUDA is not counted, so it is not one that is checked.
    CHECK(cudaFree(nullptr));
    for (int i = 0; scenario == "copies" && i < THREADS; i++)
        threads.emplace_back(copies);
    for (std::thread &thread : threads)
        thread.join();
    if (scenario == "managed")
        managed();
    if (scenario == "peers")
        peers();
    if (scenario == "mapped")
        mapped();
}
