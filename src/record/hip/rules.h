/* record/hip/rules.h: what the wrappers do besides timing the call; see shim/wrapper.h. */
#ifndef RS_RECORD_HIP_RULES_H
#define RS_RECORD_HIP_RULES_H

#include "record/hip/commands.h"
#include "record/shim/wrapper.h"

struct step {
    struct rs_call call;
    struct rs_hip_launch launch;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are the wrappers' parameters */
// clang-format off

/* ---- Memory ---- */

#define ALLOCATES(start, bytes, kind) ON_SUCCESS(rs_hip_memory_add(start, bytes, RS_MEMORY_##kind))
#define FREES(start) BEFORE(rs_allocations_remove(start, 0))

#define RULE_hipMalloc(start, bytes) ALLOCATES(*start, bytes, DEVICE)
#define RULE_hipExtMallocWithFlags(start, bytes, flags) ALLOCATES(*start, bytes, DEVICE)
#define RULE_hipMallocPitch(start, pitch, width, rows) ALLOCATES(*start, *pitch * rows, DEVICE)
#define RULE_hipMemAllocPitch(start, pitch, width, rows, item) \
    ALLOCATES(*start, *pitch * rows, DEVICE)
#define RULE_hipMalloc3D(made, extent) \
    ALLOCATES(made->ptr, made->pitch * extent.height * extent.depth, DEVICE)
#define RULE_hipMallocAsync(start, bytes, stream) \
    ON_SUCCESS(rs_hip_memory_add_on_stream(*start, bytes, stream))
#define RULE_hipMallocFromPoolAsync(start, bytes, pool, stream) \
    RULE_hipMallocAsync(start, bytes, stream)
#define RULE_hipMemCreate(made, bytes, how, flags) ON_SUCCESS(rs_hip_physical_add(*made, how))
#define RULE_hipMemImportFromShareableHandle(made, ...) ON_SUCCESS(rs_hip_physical_add(*made, NULL))
#define RULE_hipMemMap(start, bytes, offset, physical, flags) \
    ON_SUCCESS(rs_hip_memory_add_mapped(start, bytes, physical))
#define RULE_hipMallocManaged(start, bytes, flags) ALLOCATES(*start, bytes, SHARED)
#define RULE_hipHostMalloc(start, bytes, flags) ALLOCATES(*start, bytes, HOST)
#define RULE_hipHostAlloc RULE_hipHostMalloc
#define RULE_hipMallocHost(start, bytes) ALLOCATES(*start, bytes, HOST)
#define RULE_hipMemAllocHost RULE_hipMallocHost
#define RULE_hipHostRegister(start, bytes, flags) ALLOCATES(start, bytes, HOST)
#define RULE_hipIpcOpenMemHandle(start, ...) ON_SUCCESS(rs_hip_memory_add_imported(*start))

#define RULE_hipFree FREES
#define RULE_hipHostFree FREES
#define RULE_hipFreeHost FREES
#define RULE_hipHostUnregister FREES
#define RULE_hipIpcCloseMemHandle FREES
#define RULE_hipFreeAsync(start, stream) FREES(start)
#define RULE_hipMemUnmap(start, bytes) BEFORE(rs_allocations_remove(start, bytes))

/* ---- Streams ---- */

/* To the functions that end in _spt, no stream means the thread's own. */
#define MEANT(stream) (strstr(__func__, "_spt") && !(stream) ? hipStreamPerThread : (stream))

#define WAITS(...) ON_SUCCESS(rs_hip_streams_poll())
#define RULE_hipDeviceSynchronize WAITS
#define RULE_hipCtxSynchronize WAITS
#define RULE_hipStreamSynchronize WAITS
#define RULE_hipStreamQuery WAITS
#define RULE_hipEventSynchronize WAITS

#define RULE_hipStreamDestroy(stream) BEFORE(rs_hip_stream_destroying(stream))
#define RULE_hipDeviceReset(...) BEFORE(rs_hip_device_resetting())
#define RULE_hipStreamBeginCapture(stream, ...) \
    (rs_hip_capture_beginning(), true), false, rs_hip_capture_began(MEANT(stream), status)
#define RULE_hipStreamBeginCaptureToGraph RULE_hipStreamBeginCapture
#define RULE_hipStreamEndCapture(stream, graph) \
    true, false, rs_hip_capture_ended(MEANT(stream), status)

/* ---- Commands ---- */

#define COMMAND(stream, describe, ...) \
    (rs_hip_launch_begin(&step.launch, MEANT(stream)), true), false, \
    (IF_SUCCESS(describe(&step.launch, self, __VA_ARGS__)), \
     rs_hip_launch_end(&step.launch, &step.call, status))
#define BARE_COMMAND(stream, describe) \
    (rs_hip_launch_begin(&step.launch, MEANT(stream)), true), false, \
    (IF_SUCCESS(describe(&step.launch, self)), rs_hip_launch_end(&step.launch, &step.call, status))

#define DIM3(x, y, z) ((dim3){x, y, z})

#define RULE_hipModuleGetFunction(made, module, name) ON_SUCCESS(rs_hip_kernel_add(*made, name))
#define RULE_hipLaunchKernel(stub, grid, block, values, shared, stream) \
    COMMAND(stream, rs_hip_describe_kernel, stub, grid, block)
#define RULE_hipLaunchCooperativeKernel RULE_hipLaunchKernel
#define RULE_hipExtLaunchKernel(stub, grid, block, values, shared, stream, ...) \
    RULE_hipLaunchKernel(stub, grid, block, values, shared, stream)
#define RULE_hipModuleLaunchKernel(kernel, x, y, z, block_x, block_y, block_z, shared, stream, ...) \
    COMMAND(stream, rs_hip_describe_module_kernel, kernel, DIM3(x, y, z), \
            DIM3(block_x, block_y, block_z))
#define RULE_hipModuleLaunchCooperativeKernel RULE_hipModuleLaunchKernel
#define RULE_hipExtModuleLaunchKernel(kernel, x, y, z, block_x, block_y, block_z, shared, stream, ...) \
    COMMAND(stream, rs_hip_describe_module_kernel, kernel, \
            rs_hip_grid_of_items(DIM3(x, y, z), DIM3(block_x, block_y, block_z)), \
            DIM3(block_x, block_y, block_z))
#define RULE_hipHccModuleLaunchKernel RULE_hipExtModuleLaunchKernel
#define RULE_hipGraphLaunch(graph, stream) BARE_COMMAND(stream, rs_hip_describe_graph)

/* Their stream is not among their arguments. */
#define UNTIMED(...) ON_SUCCESS(rs_recorder_settings.device_time ? rs_shim_presume_lost() : NOTHING)
#define RULE_hipLaunchByPtr UNTIMED
#define RULE_hipLaunchCooperativeKernelMultiDevice UNTIMED
#define RULE_hipModuleLaunchCooperativeKernelMultiDevice UNTIMED
#define RULE_hipExtLaunchMultiKernelMultiDevice UNTIMED
#define RULE_hipLaunchKernelExC UNTIMED
#define RULE_hipDrvLaunchKernelEx UNTIMED

/* Symbols and arrays are taken to be on the stream's device. */
#define HERE rs_hip_on_device(rs_hip_stream_device(step.launch.stream))
#define COPY(stream, from, to, bytes) COMMAND(stream, rs_hip_describe_copy, from, to, bytes)
#define UNSIZED_COPY(stream) BARE_COMMAND(stream, rs_hip_describe_unsized_copy)

#define RULE_hipMemcpyAsync(to, from, bytes, kind, stream) \
    COPY(stream, rs_hip_source(from, kind), rs_hip_target(to, kind), bytes)
#define RULE_hipMemcpyWithStream RULE_hipMemcpyAsync
#define RULE_hipMemcpyHtoDAsync(to, from, bytes, stream) \
    RULE_hipMemcpyAsync(to, from, bytes, hipMemcpyHostToDevice, stream)
#define RULE_hipMemcpyDtoHAsync(to, from, bytes, stream) \
    RULE_hipMemcpyAsync(to, from, bytes, hipMemcpyDeviceToHost, stream)
#define RULE_hipMemcpyDtoDAsync(to, from, bytes, stream) \
    RULE_hipMemcpyAsync(to, from, bytes, hipMemcpyDeviceToDevice, stream)
#define RULE_hipMemcpyPeerAsync(to, to_device, from, from_device, bytes, stream) \
    COPY(stream, rs_hip_on_device(rs_hip_device(from_device)), \
         rs_hip_on_device(rs_hip_device(to_device)), bytes)
#define RULE_hipMemcpyToSymbolAsync(symbol, from, bytes, offset, kind, stream) \
    COPY(stream, rs_hip_source(from, kind), HERE, bytes)
#define RULE_hipMemcpyFromSymbolAsync(to, symbol, bytes, offset, kind, stream) \
    COPY(stream, HERE, rs_hip_target(to, kind), bytes)
#define RULE_hipMemcpy2DAsync(to, to_pitch, from, pitch, width, rows, kind, stream) \
    RULE_hipMemcpyAsync(to, from, width * rows, kind, stream)
#define RULE_hipMemcpy2DToArrayAsync(array, x, y, from, pitch, width, rows, kind, stream) \
    COPY(stream, rs_hip_source(from, kind), HERE, width * rows)
#define RULE_hipMemcpy2DFromArrayAsync(to, pitch, array, x, y, width, rows, kind, stream) \
    COPY(stream, HERE, rs_hip_target(to, kind), width * rows)
#define RULE_hipMemcpyAtoHAsync(to, array, offset, bytes, stream) \
    COPY(stream, HERE, rs_allocation_at(to), bytes)
#define RULE_hipMemcpyHtoAAsync(array, offset, from, bytes, stream) \
    COPY(stream, rs_allocation_at(from), HERE, bytes)
#define RULE_hipMemcpy3DAsync(copy, stream) COMMAND(stream, rs_hip_describe_copy_3d, copy)
#define RULE_hipMemcpyParam2DAsync(copy, stream) UNSIZED_COPY(stream)
#define RULE_hipDrvMemcpy3DAsync(copy, stream) UNSIZED_COPY(stream)

#define RULE_hipMemcpy(...) RULE_hipMemcpyAsync(__VA_ARGS__, NULL)
#define RULE_hipMemcpyHtoD(...) RULE_hipMemcpyHtoDAsync(__VA_ARGS__, NULL)
#define RULE_hipMemcpyDtoH(...) RULE_hipMemcpyDtoHAsync(__VA_ARGS__, NULL)
#define RULE_hipMemcpyDtoD(...) RULE_hipMemcpyDtoDAsync(__VA_ARGS__, NULL)
#define RULE_hipMemcpyPeer(...) RULE_hipMemcpyPeerAsync(__VA_ARGS__, NULL)
#define RULE_hipMemcpyToSymbol(...) RULE_hipMemcpyToSymbolAsync(__VA_ARGS__, NULL)
#define RULE_hipMemcpyFromSymbol(...) RULE_hipMemcpyFromSymbolAsync(__VA_ARGS__, NULL)
#define RULE_hipMemcpy2D(...) RULE_hipMemcpy2DAsync(__VA_ARGS__, NULL)
#define RULE_hipMemcpy2DToArray(...) RULE_hipMemcpy2DToArrayAsync(__VA_ARGS__, NULL)
#define RULE_hipMemcpy2DFromArray(...) RULE_hipMemcpy2DFromArrayAsync(__VA_ARGS__, NULL)
#define RULE_hipMemcpyAtoH(...) RULE_hipMemcpyAtoHAsync(__VA_ARGS__, NULL)
#define RULE_hipMemcpyHtoA(...) RULE_hipMemcpyHtoAAsync(__VA_ARGS__, NULL)
#define RULE_hipMemcpy3D(copy) RULE_hipMemcpy3DAsync(copy, NULL)
#define RULE_hipMemcpyToArray(array, x, y, from, bytes, kind) \
    COPY(NULL, rs_hip_source(from, kind), HERE, bytes)
#define RULE_hipMemcpyFromArray(to, array, x, y, bytes, kind) \
    COPY(NULL, HERE, rs_hip_target(to, kind), bytes)
#define RULE_hipMemcpyParam2D(copy) UNSIZED_COPY(NULL)
#define RULE_hipDrvMemcpy2DUnaligned(copy) UNSIZED_COPY(NULL)
#define RULE_hipDrvMemcpy3D(copy) UNSIZED_COPY(NULL)

#define UNCOUNTED(...) ON_SUCCESS(rs_recorder_lose(RS_REC_LOSS_TRAFFIC, 1))
#define RULE_hipMemcpyBatchAsync UNCOUNTED
#define RULE_hipMemcpy3DBatchAsync UNCOUNTED
#define RULE_hipMemcpy3DPeer UNCOUNTED
#define RULE_hipMemcpy3DPeerAsync UNCOUNTED
#define RULE_hipMemcpy2DArrayToArray UNCOUNTED
#define RULE_hipMemcpyAtoA UNCOUNTED
#define RULE_hipMemcpyAtoD UNCOUNTED
#define RULE_hipMemcpyDtoA UNCOUNTED

#define FILL(stream, start, bytes) COMMAND(stream, rs_hip_describe_fill, start, bytes)

#define RULE_hipMemsetAsync(start, value, bytes, stream) FILL(stream, start, bytes)
#define RULE_hipMemsetD8Async RULE_hipMemsetAsync
#define RULE_hipMemsetD16Async(start, value, count, stream) FILL(stream, start, 2 * count)
#define RULE_hipMemsetD32Async(start, value, count, stream) FILL(stream, start, 4 * count)
#define RULE_hipMemset2DAsync(start, pitch, value, width, rows, stream) \
    FILL(stream, start, width * rows)
#define RULE_hipMemset3DAsync(start, value, extent, stream) \
    FILL(stream, start.ptr, extent.width * extent.height * extent.depth)

#define RULE_hipMemset(...) RULE_hipMemsetAsync(__VA_ARGS__, NULL)
#define RULE_hipMemsetD8 RULE_hipMemset
#define RULE_hipMemsetD16(...) RULE_hipMemsetD16Async(__VA_ARGS__, NULL)
#define RULE_hipMemsetD32(...) RULE_hipMemsetD32Async(__VA_ARGS__, NULL)
#define RULE_hipMemset2D(...) RULE_hipMemset2DAsync(__VA_ARGS__, NULL)
#define RULE_hipMemset3D(...) RULE_hipMemset3DAsync(__VA_ARGS__, NULL)

#define RULE_hipMemPrefetchAsync(start, bytes, device, stream) \
    COMMAND(stream, rs_hip_describe_prefetch, start, bytes, device)

// clang-format on
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
