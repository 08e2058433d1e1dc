/* record/omp/targets.c: offloading, as the host sees it: target regions, transfers and launches. */
#include "record/omp/tool.h"

/* NOLINTBEGIN(misc-unused-parameters): the runtime sets the signatures */
#pragma GCC diagnostic ignored "-Wunused-parameter"

enum {
    MAX_DEVICES = 256,
    NOWAIT_TARGET = 8, /* added to a kind */
    ASYNC_DATA = 16,
    TRANSFER = 7, /* from OpenMP 6, in either direction */
};

/* The host has a device number too, which differs between runtimes. */
static bool is_device[MAX_DEVICES], knows_devices;

static void on_device_initialize(int number, const char *type, ompt_device_t *device,
                                 ompt_function_lookup_t lookup, const char *documentation)
{
    if (number < 0 || number >= MAX_DEVICES)
        return;
    __atomic_store_n(&is_device[number], true, __ATOMIC_RELAXED);
    __atomic_store_n(&knows_devices, true, __ATOMIC_RELAXED);
    rs_device_describe(&rs_omp_backend, number, RS_REC_NONE, type, NULL);
}

static int32_t place_of(int number, bool said_host)
{
    bool in_range = number >= 0 && number < MAX_DEVICES;

    if (__atomic_load_n(&knows_devices, __ATOMIC_RELAXED))
        said_host = !in_range || !__atomic_load_n(&is_device[number], __ATOMIC_RELAXED);
    return said_host ? RS_REC_HOST : in_range ? number : RS_REC_NONE;
}

static void mark(enum rs_omp_family family, ompt_scope_endpoint_t endpoint, struct rs_function *row,
                 const void *code)
{
    if (endpoint != ompt_scope_end)
        rs_omp_scope_begin(family, row, code);
    if (endpoint != ompt_scope_begin)
        rs_omp_scope_end(family, 0);
}

static void on_target_emi(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int device,
                          ompt_data_t *task, ompt_data_t *target_task, ompt_data_t *target,
                          const void *code)
{
    static struct rs_function rows[] = {
        RS_OMP_ROW("target"),
        [2] = RS_OMP_ROW("target enter data"),
        [3] = RS_OMP_ROW("target exit data"),
        [4] = RS_OMP_ROW("target update"),
    };
    unsigned number = kind & ~(unsigned)NOWAIT_TARGET;

    mark(RS_OMP_TARGET, endpoint, RS_OMP_ROW_OF(rows, number), code);
}

static void on_target_submit_emi(ompt_scope_endpoint_t endpoint, ompt_data_t *target,
                                 ompt_id_t *operation, unsigned teams)
{
    static struct rs_function row = RS_OMP_ROW("target launch");
    const struct rs_omp_scope *region = rs_omp_scope_find(RS_OMP_TARGET);

    mark(RS_OMP_SUBMIT, endpoint, &row, region ? region->code : NULL);
}

static void on_target_data_op_emi(ompt_scope_endpoint_t endpoint, ompt_data_t *target_task,
                                  ompt_data_t *target, ompt_id_t *operation,
                                  ompt_target_data_op_t kind, void *from, int from_device, void *to,
                                  int to_device, size_t bytes, const void *code)
{
    static struct rs_function rows[] = {
        RS_OMP_ROW("target other"),         [1] = RS_OMP_ROW("target alloc"),
        [2] = RS_OMP_ROW("target copy to"), [3] = RS_OMP_ROW("target copy from"),
        [4] = RS_OMP_ROW("target free"),    [TRANSFER] = RS_OMP_ROW("target copy"),
    };
    unsigned number = kind & ~(unsigned)ASYNC_DATA;
    bool inward = number == ompt_target_data_transfer_to_device;
    bool outward = number == ompt_target_data_transfer_from_device;
    struct rs_function *row = RS_OMP_ROW_OF(rows, number);

    if (endpoint != ompt_scope_end)
        rs_omp_scope_begin(RS_OMP_DATA, row, code);
    if (endpoint == ompt_scope_begin)
        return;
    const struct rs_omp_scope *scope = rs_omp_scope_find(RS_OMP_DATA);
    /* If the back end of the runtime beneath saw the copy, the matrix has it from there. */
    struct rs_transfer transfer = {scope && rs_omp_scope_saw_calls(scope) ? 0 : RS_REC_COPIED,
                                   place_of(from_device, inward), place_of(to_device, outward),
                                   bytes};
    rs_omp_scope_end(RS_OMP_DATA, 0);
    if ((inward || outward || number == TRANSFER) && row->name_id)
        rs_traffic_add(&rs_omp_backend, row->name_id, NULL, &transfer);
}

/* NOLINTEND(misc-unused-parameters) */

bool rs_omp_follow_targets(ompt_set_callback_t set)
{
    (void)RS_OMP_SET(set, device_initialize);
    return RS_OMP_SET(set, target_emi) + RS_OMP_SET(set, target_submit_emi) +
           RS_OMP_SET(set, target_data_op_emi);
}
