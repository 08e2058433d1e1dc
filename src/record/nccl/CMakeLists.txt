# NCCL and RCCL share one ABI, which abi.h declares, since their plugin headers are not installed.
# The header only shows that this site has either; without it, there is no back end.
find_path(NCCL_INCLUDE_DIR NAMES nccl.h rccl/rccl.h rccl.h
    HINTS ENV NCCL_HOME ENV CUDA_HOME /usr/local/cuda /opt/cuda ENV ROCM_PATH /opt/rocm
    PATH_SUFFIXES include)
if(NOT NCCL_INCLUDE_DIR)
    message(STATUS "No nccl.h or rccl.h: NCCL and RCCL will not be recorded")
    return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
rankscope_add_backend(nccl "NCCL_PROFILER_PLUGIN=" WATCHED ${sources})
