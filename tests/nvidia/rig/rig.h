/* A test double of CUDA's runtime and driver, NVML and CUPTI, on which the real NCCL and the real
 * PyTorch run their host code without a GPU.
 *
 * Kernels compute nothing and wait for no peer. Copies are real. Every function that is not written
 * here succeeds and fills in nothing, which is the first thing to suspect if a new release crashes.
 */
#ifndef RIG_H
#define RIG_H

#include <cupti.h>
#include <stdbool.h>

enum {
    RIG_GPUS = 4
};

/* Defines a function with only those leading parameters that it reads. */
#define DOUBLE(name, ...)                          \
    int double_##name(__VA_ARGS__) __asm__(#name); \
    int double_##name(__VA_ARGS__)

/* Gives such a function a second name. */
#define SAME(name, as) \
    __typeof__(double_##as) double_##name __asm__(#name) __attribute__((alias(#as)));

/* ---- For programs ---- */

/* From now on, this process's kernels never end, as when a peer is absent. */
void rig_block_kernels(bool blocked);

/* When the thread's next kernel runs, on the clock of the tool. */
void rig_time_next_kernel(uint64_t start_ns, uint64_t end_ns);

/* ---- devices.c ---- */

extern _Thread_local int rig_device;
void rig_start(void);

/* ---- nccl.c ---- */

void rig_capture_nccl(void);
const char *rig_kernel_name(const void *host_function);
void *rig_function(const char *name);
void rig_note_pinned(void *block, size_t bytes);

/* Tells NCCL's proxy thread that all channels of all kernels ran then; zeros, that none has. */
void rig_stamp_channels(uint64_t start_ns, uint64_t end_ns);

/* ---- tools.c: the driver's side of CUPTI ---- */

struct rig_call {
    CUpti_CallbackDomain domain;
    CUpti_CallbackId id;
    CUpti_CallbackData data;
    uint64_t start_ns;
};

struct rig_hooks {
    void (*call)(const struct rig_call *call);
    void (*record)(const void *record, size_t bytes);
    uint64_t (*now_ns)(void);
};

extern struct rig_hooks rig_hooks;

#define RUNTIME(name, version) \
    CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_##name##_v##version, #name
#define DRIVER(name) CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_##name, #name

struct rig_call rig_enter(CUpti_CallbackDomain domain, CUpti_CallbackId id, const char *name,
                          const void *arguments);

/* Both return `status`. The second is for a call that is over at once. */
int rig_leave(struct rig_call *call, int status);
int rig_report(CUpti_CallbackDomain domain, CUpti_CallbackId id, const char *name, int status);

#endif
