/* A test double of what nvcc's code calls in the CUDA runtime. It records each launch from one
 * frame further in, as the back end does from CUPTI's callback. */
#include "record/recorder.h"

static struct rs_backend backend = {"cuda"};
static struct rs_function launch = {"cudaLaunchKernel", &backend, .has_stubs = true};

static __attribute__((noinline)) void record_launch(void)
{
    struct rs_call call;

    if (rs_backend_start(&backend) && rs_call_begin_at(&call, &launch, __builtin_return_address(0)))
        rs_call_end(&call, false);
}

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the runtime's names */
#define SUCCEEDS(name, action) \
    RS_EXPORT long name(void); \
    long name(void)            \
    {                          \
        action;                \
        return 0;              \
    }

SUCCEEDS(cudaLaunchKernel, record_launch())
SUCCEEDS(__cudaLaunchKernel, record_launch())
SUCCEEDS(cudaDeviceSynchronize, (void)0)
SUCCEEDS(__cudaGetKernel, (void)0)
SUCCEEDS(__cudaInitModule, (void)0)
SUCCEEDS(__cudaPushCallConfiguration, (void)0)
SUCCEEDS(__cudaPopCallConfiguration, (void)0)
SUCCEEDS(__cudaRegisterFatBinary, (void)0)
SUCCEEDS(__cudaRegisterFatBinaryEnd, (void)0)
SUCCEEDS(__cudaRegisterFunction, (void)0)
SUCCEEDS(__cudaUnregisterFatBinary, (void)0)
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
