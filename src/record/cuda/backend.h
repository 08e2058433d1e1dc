/* record/cuda/backend.h: what the files of the CUDA back end share. */
#ifndef RS_RECORD_CUDA_BACKEND_H
#define RS_RECORD_CUDA_BACKEND_H

#include "record/communication.h"

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_version.h>

enum {
    RS_CUDA_DEVICES = 256
};

extern struct rs_backend rs_cuda_backend;

/* ---- library.c ---- */

#define RS_CUPTI_FUNCTIONS(X)                     \
    X(cuptiGetVersion)                            \
    X(cuptiGetResultString)                       \
    X(cuptiSubscribe)                             \
    X(cuptiUnsubscribe)                           \
    X(cuptiEnableDomain)                          \
    X(cuptiEnableCallback)                        \
    X(cuptiActivityRegisterCallbacks)             \
    X(cuptiActivityRegisterTimestampCallback)     \
    X(cuptiActivityConfigureUnifiedMemoryCounter) \
    X(cuptiActivityEnable)                        \
    X(cuptiActivityDisable)                       \
    X(cuptiActivityGetNextRecord)                 \
    X(cuptiActivityGetNumDroppedRecords)          \
    X(cuptiActivityFlushAll)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration */
#define RS_CUPTI_FIELD(name) __typeof__(name) *name;

extern struct rs_cupti {
    RS_CUPTI_FUNCTIONS(RS_CUPTI_FIELD)
} rs_cupti;

/* Fills rs_cupti. NULL if that worked; else why not, valid until the next call. */
const char *rs_cupti_load(void);

const char *rs_cupti_error(CUptiResult result);

/* ---- calls.c ---- */

void rs_cuda_call_event(CUpti_CallbackDomain domain, CUpti_CallbackId id,
                        const CUpti_CallbackData *data);

/* The start of the call with this correlation id, or 0. */
uint64_t rs_cuda_launch_ticks(uint32_t correlation);

/* What rs_cuda_buffers_taken must reach if the latest launch is to have a record. */
extern _Atomic uint32_t rs_cuda_awaited_buffer;

/* ---- flushes.c ---- */

void rs_cuda_flushes_start(void);

/* Does nothing unless flushes were started in this process, nor after a failure. */
void rs_cuda_flush(uint32_t flags);

/* CUPTI has stopped giving records. Only the first cause is reported. */
void rs_cuda_fail(const char *cause);

/* ---- activities.c ---- */

extern _Atomic uint32_t rs_cuda_buffers_taken;

/* Asks for kernels and copies. After a failure, none are asked for. */
CUptiResult rs_cuda_activities_start(void);

/* Once the driver is initialised. After an answer from CUPTI that is final, it does nothing. */
void rs_cuda_migrations_start(void);

/* The program has allocated managed memory; says so if its migrations are not recorded. */
void rs_cuda_migrations_expect(void);

/* ---- nvlink.c ---- */

/* Reads every GPU's counters for the first time. */
void rs_nvlink_start(void);

/* With the lock of activities.c: what is known of a device, and of traffic that is no zero-copy. */
void rs_nvlink_name(int32_t device, const char *uuid);
void rs_nvlink_saw_kernel(int32_t device, uint64_t start_ns, uint64_t end_ns);
void rs_nvlink_saw_transfer(const struct rs_transfer *transfer);

/* Reads them again, and records the estimate. */
void rs_nvlink_finish(void);

#endif
