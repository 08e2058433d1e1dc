# The CUDA and NCCL back ends, on test doubles of the driver and of NCCL, and on the real libraries
# as far as they go without a GPU. The programs carry no sanitizer, as the programs of users do not.
find_library(CUPTI_LIBRARY cupti HINTS ${CUPTI_INCLUDE_DIR}/.. PATH_SUFFIXES lib64 lib)
if(NOT TARGET rankscope_record_cuda OR NOT CUPTI_LIBRARY OR NOT EXISTS ${NCCL_INCLUDE_DIR}/nccl.h)
    message(STATUS "No CUPTI or nccl.h: the tests of the CUDA and NCCL back ends are left out")
    return()
endif()
include_directories(SYSTEM
    ${CUDA_INCLUDE_DIR} ${CUPTI_INCLUDE_DIR} ${NVTX_INCLUDE_DIR} ${NCCL_INCLUDE_DIR})
set(CMAKE_C_VISIBILITY_PRESET default)

# One library stands in for the driver, CUPTI and NVML.
add_library(nvidia_double SHARED programs/driver_double.c programs/cupti_double.c)
target_compile_definitions(nvidia_double PRIVATE REAL_CUPTI="${CUPTI_LIBRARY}")
target_link_libraries(nvidia_double PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
set_target_properties(nvidia_double PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
foreach(alias libcupti.so.13 libnvidia-ml.so.1)
    file(CREATE_LINK libcuda.so.1 ${CMAKE_CURRENT_BINARY_DIR}/${alias} SYMBOLIC)
endforeach()

file(CONFIGURE OUTPUT empty_double.c CONTENT "int nothing;\n")
add_library(empty_double MODULE ${CMAKE_CURRENT_BINARY_DIR}/empty_double.c)

add_library(nccl_double SHARED programs/nccl_double.c programs/nccl_events_double.c)
target_link_libraries(nccl_double PRIVATE nvidia_double ${CMAKE_DL_LIBS} Threads::Threads)
set_target_properties(nccl_double PROPERTIES OUTPUT_NAME nccl SOVERSION 2)

add_executable(cuda_program programs/cuda_program.c)
target_link_libraries(cuda_program PRIVATE nvidia_double ${CMAKE_DL_LIBS} Threads::Threads)
add_executable(nccl_program programs/nccl_program.c)
target_link_libraries(nccl_program PRIVATE nccl_double nvidia_double ${CMAKE_DL_LIBS} Threads::Threads)
add_library(nccl_module MODULE programs/nccl_program.c)
target_link_libraries(nccl_module PRIVATE nccl_double nvidia_double ${CMAKE_DL_LIBS}
    Threads::Threads)
add_library(nccl_bundle MODULE
    programs/nccl_program.c programs/nccl_double.c programs/nccl_events_double.c)
target_link_libraries(nccl_bundle PRIVATE nvidia_double ${CMAKE_DL_LIBS} Threads::Threads)
add_executable(nccl_static
    programs/nccl_program.c programs/nccl_double.c programs/nccl_events_double.c)
target_link_libraries(nccl_static PRIVATE nvidia_double ${CMAKE_DL_LIBS} Threads::Threads)

find_library(NCCL_LIBRARY nccl HINTS ${NCCL_INCLUDE_DIR}/.. PATH_SUFFIXES lib64 lib)
if(NCCL_LIBRARY)
    add_executable(real_libraries programs/real_libraries.c)
    target_link_libraries(real_libraries PRIVATE ${NCCL_LIBRARY} ${CMAKE_DL_LIBS})
endif()

if(openmpi IN_LIST RANKSCOPE_MPI_ABIS)
    rankscope_add_mpi_program(mpi_job-openmpi openmpi programs/mpi_job.c)
endif()

# The rig diverts NCCL's calls with x86-64 code, and has the structs of CUDA 13.
file(STRINGS ${CUDA_INCLUDE_DIR}/cuda.h is_cuda_13 REGEX "^#define CUDA_VERSION 13")
if(NCCL_LIBRARY AND is_cuda_13 AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    add_subdirectory(rig)
endif()

rankscope_add_pytest(nvidia)
