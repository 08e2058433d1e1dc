# Only the headers are needed: the program brings its own runtime.
find_path(HIP_INCLUDE_DIR hip/hip_runtime_api.h HINTS ENV ROCM_PATH PATHS /opt/rocm
    PATH_SUFFIXES include)
if(NOT HIP_INCLUDE_DIR)
    message(STATUS "No hip/hip_runtime_api.h (libamdhip64-dev): HIP programs will not be recorded")
    return()
endif()

include(../shim/shim.cmake)
rankscope_add_shim(hip hipError_t ${HIP_INCLUDE_DIR})
