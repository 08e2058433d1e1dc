/* record/opencl/transfers.c: the calls that enqueue copies, fills, maps and migrations. */
#include "record/opencl/memory.h"

static uint64_t volume(const size_t *region)
{
    return (uint64_t)region[0] * region[1] * region[2];
}

static uint64_t image_bytes(cl_mem image, const size_t *region)
{
    size_t pixel_bytes = 0;

    rs_cl_next.clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof pixel_bytes, &pixel_bytes, NULL);
    return pixel_bytes * volume(region);
}

static void describe_write(struct rs_cl_launch *launch, cl_mem to, uint64_t bytes, cl_bool blocking)
{
    rs_cl_describe_copy(launch, NULL, rs_cl_memory_of(to), bytes, blocking);
}

static void describe_copy(struct rs_cl_launch *launch, cl_mem from, cl_mem to, uint64_t bytes)
{
    rs_cl_describe_copy(launch, rs_cl_memory_of(from), rs_cl_memory_of(to), bytes, CL_FALSE);
}

/* ---- Buffers ---- */

RS_CL_WRAP_COMMAND(clEnqueueReadBuffer,
                   (cl_mem from, cl_bool blocking, size_t offset, size_t bytes, void *to),
                   (from, blocking, offset, bytes, to),
                   rs_cl_describe_read(&launch, bytes, blocking));

RS_CL_WRAP_COMMAND(clEnqueueWriteBuffer,
                   (cl_mem to, cl_bool blocking, size_t offset, size_t bytes, const void *from),
                   (to, blocking, offset, bytes, from),
                   describe_write(&launch, to, bytes, blocking));

RS_CL_WRAP_COMMAND(clEnqueueCopyBuffer,
                   (cl_mem from, cl_mem to, size_t from_offset, size_t to_offset, size_t bytes),
                   (from, to, from_offset, to_offset, bytes),
                   describe_copy(&launch, from, to, bytes));

RS_CL_WRAP_COMMAND(clEnqueueFillBuffer,
                   (cl_mem to, const void *pattern, size_t pattern_bytes, size_t offset,
                    size_t bytes),
                   (to, pattern, pattern_bytes, offset, bytes),
                   rs_cl_describe_fill(&launch, rs_cl_memory_of(to), bytes));

/* The two origins, the region, and the two row and slice pitches. */
#define RECT_PARAMETERS                                                                       \
    const size_t *origin, const size_t *other_origin, const size_t *region, size_t row_pitch, \
        size_t slice_pitch, size_t other_row_pitch, size_t other_slice_pitch
#define RECT \
    origin, other_origin, region, row_pitch, slice_pitch, other_row_pitch, other_slice_pitch

RS_CL_WRAP_COMMAND(clEnqueueReadBufferRect,
                   (cl_mem from, cl_bool blocking, RECT_PARAMETERS, void *to),
                   (from, blocking, RECT, to),
                   rs_cl_describe_read(&launch, volume(region), blocking));

RS_CL_WRAP_COMMAND(clEnqueueWriteBufferRect,
                   (cl_mem to, cl_bool blocking, RECT_PARAMETERS, const void *from),
                   (to, blocking, RECT, from),
                   describe_write(&launch, to, volume(region), blocking));

RS_CL_WRAP_COMMAND(clEnqueueCopyBufferRect, (cl_mem from, cl_mem to, RECT_PARAMETERS),
                   (from, to, RECT), describe_copy(&launch, from, to, volume(region)));

/* ---- Images ---- */

RS_CL_WRAP_COMMAND(clEnqueueReadImage,
                   (cl_mem from, cl_bool blocking, const size_t *origin, const size_t *region,
                    size_t row_pitch, size_t slice_pitch, void *to),
                   (from, blocking, origin, region, row_pitch, slice_pitch, to),
                   rs_cl_describe_read(&launch, image_bytes(from, region), blocking));

RS_CL_WRAP_COMMAND(clEnqueueWriteImage,
                   (cl_mem to, cl_bool blocking, const size_t *origin, const size_t *region,
                    size_t row_pitch, size_t slice_pitch, const void *from),
                   (to, blocking, origin, region, row_pitch, slice_pitch, from),
                   describe_write(&launch, to, image_bytes(to, region), blocking));

RS_CL_WRAP_COMMAND(clEnqueueCopyImage,
                   (cl_mem from, cl_mem to, const size_t *from_origin, const size_t *to_origin,
                    const size_t *region),
                   (from, to, from_origin, to_origin, region),
                   describe_copy(&launch, from, to, image_bytes(from, region)));

RS_CL_WRAP_COMMAND(clEnqueueCopyImageToBuffer,
                   (cl_mem from, cl_mem to, const size_t *origin, const size_t *region,
                    size_t offset),
                   (from, to, origin, region, offset),
                   describe_copy(&launch, from, to, image_bytes(from, region)));

RS_CL_WRAP_COMMAND(clEnqueueCopyBufferToImage,
                   (cl_mem from, cl_mem to, size_t offset, const size_t *origin,
                    const size_t *region),
                   (from, to, offset, origin, region),
                   describe_copy(&launch, from, to, image_bytes(to, region)));

RS_CL_WRAP_COMMAND(clEnqueueFillImage,
                   (cl_mem to, const void *colour, const size_t *origin, const size_t *region),
                   (to, colour, origin, region),
                   rs_cl_describe_fill(&launch, rs_cl_memory_of(to), image_bytes(to, region)));

/* ---- Maps and migrations ---- */

static void *wrap_clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                                     cl_map_flags flags, size_t offset, size_t bytes,
                                     cl_uint wait_count, const cl_event *wait_list, cl_event *event,
                                     cl_int *status_out)
{
    static struct rs_function function = {"clEnqueueMapBuffer", &rs_cl_backend};
    struct rs_cl_launch launch;
    cl_int status = CL_SUCCESS;

    event = rs_cl_launch_begin(&launch, &function, __builtin_return_address(0), queue, event);
    void *address = rs_cl_next.clEnqueueMapBuffer(queue, buffer, blocking, flags, offset, bytes,
                                                  wait_count, wait_list, event, &status);
    if (rs_cl_launch_stop(&launch, status))
        rs_cl_describe_map(&launch, rs_cl_memory_of(buffer), address, bytes, flags, blocking);
    rs_cl_launch_end(&launch, status);
    if (status_out)
        *status_out = status;
    return address;
}

static void *wrap_clEnqueueMapImage(cl_command_queue queue, cl_mem image, cl_bool blocking,
                                    cl_map_flags flags, const size_t *origin, const size_t *region,
                                    size_t *row_pitch, size_t *slice_pitch, cl_uint wait_count,
                                    const cl_event *wait_list, cl_event *event, cl_int *status_out)
{
    static struct rs_function function = {"clEnqueueMapImage", &rs_cl_backend};
    struct rs_cl_launch launch;
    cl_int status = CL_SUCCESS;

    event = rs_cl_launch_begin(&launch, &function, __builtin_return_address(0), queue, event);
    void *address =
        rs_cl_next.clEnqueueMapImage(queue, image, blocking, flags, origin, region, row_pitch,
                                     slice_pitch, wait_count, wait_list, event, &status);
    if (rs_cl_launch_stop(&launch, status))
        rs_cl_describe_map(&launch, rs_cl_memory_of(image), address, image_bytes(image, region),
                           flags, blocking);
    rs_cl_launch_end(&launch, status);
    if (status_out)
        *status_out = status;
    return address;
}

RS_CL_WRAP_COMMAND(clEnqueueUnmapMemObject, (cl_mem object, void *address), (object, address),
                   rs_cl_describe_unmap(&launch, rs_cl_memory_of(object), address));

static void describe_migrations(struct rs_cl_launch *launch, cl_uint count, const cl_mem *objects,
                                cl_mem_migration_flags flags)
{
    for (cl_uint i = 0; i < count; i++) {
        size_t bytes = 0;

        rs_cl_next.clGetMemObjectInfo(objects[i], CL_MEM_SIZE, sizeof bytes, &bytes, NULL);
        rs_cl_describe_migration(launch, rs_cl_memory_of(objects[i]), bytes, flags);
    }
}

RS_CL_WRAP_COMMAND(clEnqueueMigrateMemObjects,
                   (cl_uint count, const cl_mem *objects, cl_mem_migration_flags flags),
                   (count, objects, flags), describe_migrations(&launch, count, objects, flags));

/* ---- Shared virtual memory ---- */

RS_CL_WRAP_COMMAND(clEnqueueSVMMemcpy, (cl_bool blocking, void *to, const void *from, size_t bytes),
                   (blocking, to, from, bytes),
                   rs_cl_describe_copy(&launch, rs_cl_memory_at(from), rs_cl_memory_at(to), bytes,
                                       blocking));

RS_CL_WRAP_COMMAND(clEnqueueSVMMemFill,
                   (void *to, const void *pattern, size_t pattern_bytes, size_t bytes),
                   (to, pattern, pattern_bytes, bytes),
                   rs_cl_describe_fill(&launch, rs_cl_memory_at(to), bytes));

RS_CL_WRAP_COMMAND(clEnqueueSVMMap,
                   (cl_bool blocking, cl_map_flags flags, void *address, size_t bytes),
                   (blocking, flags, address, bytes),
                   rs_cl_describe_map(&launch, rs_cl_memory_at(address), address, bytes, flags,
                                      blocking));

RS_CL_WRAP_COMMAND(clEnqueueSVMUnmap, (void *address), (address),
                   rs_cl_describe_unmap(&launch, rs_cl_memory_at(address), address));

static void describe_shared_migrations(struct rs_cl_launch *launch, cl_uint count,
                                       const void **addresses, const size_t *sizes,
                                       cl_mem_migration_flags flags)
{
    for (cl_uint i = 0; i < count; i++)
        rs_cl_describe_migration(launch, rs_cl_memory_at(addresses[i]), sizes ? sizes[i] : 0,
                                 flags);
}

RS_CL_WRAP_COMMAND(clEnqueueSVMMigrateMem,
                   (cl_uint count, const void **addresses, const size_t *sizes,
                    cl_mem_migration_flags flags),
                   (count, addresses, sizes, flags),
                   describe_shared_migrations(&launch, count, addresses, sizes, flags));

void rs_cl_install_transfers(cl_icd_dispatch *table)
{
    RS_CL_INSTALL(table, clEnqueueReadBuffer);
    RS_CL_INSTALL(table, clEnqueueWriteBuffer);
    RS_CL_INSTALL(table, clEnqueueCopyBuffer);
    RS_CL_INSTALL(table, clEnqueueFillBuffer);
    RS_CL_INSTALL(table, clEnqueueReadBufferRect);
    RS_CL_INSTALL(table, clEnqueueWriteBufferRect);
    RS_CL_INSTALL(table, clEnqueueCopyBufferRect);
    RS_CL_INSTALL(table, clEnqueueReadImage);
    RS_CL_INSTALL(table, clEnqueueWriteImage);
    RS_CL_INSTALL(table, clEnqueueCopyImage);
    RS_CL_INSTALL(table, clEnqueueCopyImageToBuffer);
    RS_CL_INSTALL(table, clEnqueueCopyBufferToImage);
    RS_CL_INSTALL(table, clEnqueueFillImage);
    RS_CL_INSTALL(table, clEnqueueMapBuffer);
    RS_CL_INSTALL(table, clEnqueueMapImage);
    RS_CL_INSTALL(table, clEnqueueUnmapMemObject);
    RS_CL_INSTALL(table, clEnqueueMigrateMemObjects);
    RS_CL_INSTALL(table, clEnqueueSVMMemcpy);
    RS_CL_INSTALL(table, clEnqueueSVMMemFill);
    RS_CL_INSTALL(table, clEnqueueSVMMap);
    RS_CL_INSTALL(table, clEnqueueSVMUnmap);
    RS_CL_INSTALL(table, clEnqueueSVMMigrateMem);
}
