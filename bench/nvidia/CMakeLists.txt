# What the CUDA and NCCL back ends add to a call, on the tests' doubles of CUDA.
if(NOT TARGET rig_cuda)
    return()
endif()
include_directories(SYSTEM
    ${CUDA_INCLUDE_DIR} ${CUPTI_INCLUDE_DIR} ${NVTX_INCLUDE_DIR} ${NCCL_INCLUDE_DIR})
include_directories(${PROJECT_SOURCE_DIR}/tests/nvidia/programs ${PROJECT_SOURCE_DIR}/src)

add_executable(nvidia_calls calls.c)
target_link_libraries(nvidia_calls PRIVATE nvidia_double ${CMAKE_DL_LIBS})
add_executable(nvidia_collectives collectives.c)
target_link_libraries(nvidia_collectives PRIVATE rig_cuda ${NCCL_LIBRARY})
# LD_LIBRARY_PATH gives it a double's CUPTI instead.
add_library(nvidia_bare MODULE bare.c)
target_link_libraries(nvidia_bare PRIVATE ${CUPTI_LIBRARY} ${CMAKE_DL_LIBS})
