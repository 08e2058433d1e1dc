/* What test programs ask of the test doubles of NVIDIA's libraries. No work is really done.
 *
 * DOUBLE_FAIL=FUNCTION:RESULT makes one of CUPTI's functions fail. DOUBLE_CUPTI_VERSION is the
 * version that it reports. DOUBLE_FIRST_GPU shifts the UUIDs, as CUDA_VISIBLE_DEVICES does.
 * DOUBLE_NCCL_PLUGIN is the newest version of the plugin that NCCL knows, or 0 for none. */
#ifndef DOUBLES_H
#define DOUBLES_H

#include <cupti.h>
#include <stdbool.h>

enum {
    DOUBLE_GPUS = 4
};

/* driver_double.c */
extern _Thread_local int double_device;
long double_setting(const char *variable, long otherwise);
void double_uuid(int device, CUuuid *uuid);

/* What a GPU's NVLink counters gain after they were first read. */
void double_nvlink(int device, unsigned long long received_kib, unsigned long long sent_kib);

/* cupti_double.c */
struct double_call {
    CUpti_CallbackDomain domain;
    CUpti_CallbackId id;
    CUpti_CallbackData data;
    int status;
};

#define RUNTIME(name, version) \
    CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_##name##_v##version, #name
#define DRIVER(name) CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_##name, #name

/* Returns the call's correlation id. */
uint32_t double_enter(struct double_call *call, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                      const char *name);
void double_leave(struct double_call *call, int status);
void double_driver_is_ready(void);

uint64_t double_now(void);
void double_emit(const void *record, size_t size);
void double_drop(size_t records);

/* The record of a kernel on the thread's device, and the same with the calls that launch it. */
void double_kernel(const char *name, uint32_t correlation, uint64_t start, uint64_t end);
void double_launch(const char *name, uint64_t start, uint64_t end);

/* nccl_double.c: how the thread's next kernel runs. */
extern _Thread_local struct double_run {
    uint64_t start, duration; /* with a start of 0, it has just ended */
    bool never_ends, is_from_graph, has_no_channels, uses_copy_engines;
} double_run;

#endif
