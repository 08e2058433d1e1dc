/* What test programs ask of the test doubles of NVIDIA's libraries. No work is really done.
 *
 *   DOUBLE_FAIL=FUNCTION:RESULT  one of CUPTI's functions fails
 *   DOUBLE_CUPTI_VERSION         the version that it reports
 *   DOUBLE_FLUSH_DELAY_MS        how long a flush takes
 *   DOUBLE_READY_LATE            migrations can be asked for only once there is a context
 *   DOUBLE_FIRST_GPU             shifts the UUIDs, as CUDA_VISIBLE_DEVICES does
 *   DOUBLE_NVML_DELAY_MS         how long NVML takes to start
 *   DOUBLE_NCCL_PLUGIN           the newest version of the plugin that NCCL knows, or 0 for none
 *   DOUBLE_NCCL_CHANNELS_CRASH   NCCL is a release that crashes if asked for channel events */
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

/* What a GPU's NVLink counters gain after they were first read, which it waits for unless NVML is
 * delayed. */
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

/* CUpti_SubscriberParams of CUPTI 13.5 */
struct double_subscription {
    size_t bytes;
    const char *name;
    char *rivals_name;
    size_t rivals_name_bytes;
    uint8_t allows_others;
};

CUptiResult
double_subscribe_v2(void **subscriber, CUpti_CallbackFunc function, void *userdata,
                    const struct double_subscription *wishes) __asm__("cuptiSubscribe_v2");

uint64_t double_now(void);
void double_emit(const void *record, size_t size);
void double_drop(size_t records);

/* CUPTI ends after a fatal error; a second profiler takes the records; a reset destroys them. */
void double_fatal_error(void);
void double_take_over(void);
void double_discard(void);

/* The record of a kernel on the thread's device, and the same with the calls that launch it. */
void double_kernel(const char *name, uint32_t correlation, uint64_t start, uint64_t end);
void double_launch(const char *name, uint64_t start, uint64_t end);

/* nccl_double.c: how the thread's next kernel runs. */
extern _Thread_local struct double_run {
    uint64_t start, duration; /* with a start of 0, it has just ended */
    bool never_ends, is_from_graph, has_no_channels, overstates_channels, uses_copy_engines;
} double_run;

#endif
