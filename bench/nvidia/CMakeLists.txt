# What the CUDA and NCCL back ends add to a call. It runs on the tests' doubles of the libraries.
if(NOT TARGET nccl_double)
    return()
endif()
include_directories(SYSTEM
    ${CUDA_INCLUDE_DIR} ${CUPTI_INCLUDE_DIR} ${NVTX_INCLUDE_DIR} ${NCCL_INCLUDE_DIR})
include_directories(${PROJECT_SOURCE_DIR}/tests/nvidia/programs ${PROJECT_SOURCE_DIR}/src)

add_executable(nvidia_calls calls.c)
target_link_libraries(nvidia_calls PRIVATE nccl_double nvidia_double ${CMAKE_DL_LIBS})
add_library(nvidia_bare MODULE bare.c)
target_link_libraries(nvidia_bare PRIVATE nvidia_double ${CMAKE_DL_LIBS})
