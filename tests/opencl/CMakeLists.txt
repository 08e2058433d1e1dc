# The OpenCL recorder's tests. Their programs carry no sanitizer, as the programs of users do not.
find_library(OPENCL_LIBRARY OpenCL)
if(NOT TARGET rankscope_record_opencl OR NOT OPENCL_LIBRARY)
    message(STATUS "No OpenCL headers or loader: the OpenCL tests are left out")
    return()
endif()
include_directories(SYSTEM ${OPENCL_INCLUDE_DIR})

add_executable(opencl_scenarios programs/scenarios.c programs/transfers.c programs/queues.c
    programs/lifetimes.c)
target_link_libraries(opencl_scenarios PRIVATE ${OPENCL_LIBRARY} Threads::Threads)
add_library(opencl_vendor_double MODULE programs/vendor_double.c)
add_executable(opencl_cost programs/cost.c)
target_link_libraries(opencl_cost PRIVATE ${OPENCL_LIBRARY})

foreach(abi IN LISTS RANKSCOPE_MPI_ABIS)
    rankscope_add_mpi_program(before-mpi-${abi} ${abi} programs/before_mpi.c LINK ${OPENCL_LIBRARY})
endforeach()

rankscope_add_pytest(opencl)
