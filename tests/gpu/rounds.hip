// Four threads on the first AMD GPU, each with ten rounds of: 1 MiB in, a kernel, and half of it
// out. Then one captured graph.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#define CHECK(call)                                                 \
    do {                                                            \
        if (int status = (int)(call)) {                             \
            std::fprintf(stderr, "%s failed: %d\n", #call, status); \
            std::exit(1);                                           \
        }                                                           \
    } while (0)

constexpr size_t MIB = 1 << 20, ITEMS = MIB / sizeof(int);
constexpr int THREADS = 4, ROUNDS = 10, NO_DEVICE = 77;

extern "C" __global__ void add_one(int *items)
{
    items[__builtin_amdgcn_workgroup_id_x() * 256 + __builtin_amdgcn_workitem_id_x()]++;
}

static void play()
{
    std::vector<int> host(ITEMS);
    hipStream_t stream;
    int *data;

    CHECK(hipMalloc(&data, MIB));
    CHECK(hipStreamCreate(&stream));
    for (int round = 0; round < ROUNDS; round++) {
        CHECK(hipMemcpyAsync(data, host.data(), MIB, hipMemcpyHostToDevice, stream));
        add_one<<<ITEMS / 256, 256, 0, stream>>>(data);
        CHECK(hipGetLastError());
        CHECK(hipMemcpyAsync(host.data(), data, MIB / 2, hipMemcpyDeviceToHost, stream));
        CHECK(hipStreamSynchronize(stream));
    }
    CHECK(host[0] != ROUNDS);
    CHECK(hipStreamDestroy(stream));
}

static void replay()
{
    hipStream_t stream;
    hipGraph_t graph;
    hipGraphExec_t ready;
    int *data;

    CHECK(hipMalloc(&data, MIB));
    CHECK(hipStreamCreate(&stream));
    CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    add_one<<<ITEMS / 256, 256, 0, stream>>>(data);
    CHECK(hipStreamEndCapture(stream, &graph));
    CHECK(hipGraphInstantiate(&ready, graph, nullptr, nullptr, 0));
    CHECK(hipGraphLaunch(ready, stream));
    CHECK(hipStreamSynchronize(stream));
}

int main()
{
    std::vector<std::thread> threads;
    int count = 0;

    if (hipGetDeviceCount(&count) != hipSuccess || count == 0)
        return NO_DEVICE;
    for (int i = 0; i < THREADS; i++)
        threads.emplace_back(play);
    for (std::thread &thread : threads)
        thread.join();
    replay();
}
