# MPI. librankscope-mpi.so stands in front of any MPI; at the first call it loads
# librankscope-mpi-ABI.so, which is built here once for each ABI whose mpi.h is found.
set(RANKSCOPE_MPICC "mpicc.openmpi;mpicc.mpich;mpicc;mpiicx;cc" CACHE STRING
    "The MPI compiler wrappers to build the recorder for; the first of each ABI is used")
set(RANKSCOPE_MPI_ABIS "" CACHE INTERNAL "")

if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
    message(STATUS "Building without the MPI recorder: it needs x86-64 or AArch64")
    return()
endif()

# Asking the preprocessor works for every wrapper, whichever options it has for showing its flags.
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/probe.c [[
#include <mpi.h>
#if defined(OPEN_MPI)
rankscope_abi_openmpi
#elif defined(MPICH_NAME) || defined(MPICH)
rankscope_abi_mpich
#endif
]])
set(abis)
foreach(name IN LISTS RANKSCOPE_MPICC)
    unset(mpicc CACHE)
    find_program(mpicc ${name})
    execute_process(COMMAND ${mpicc} -E ${CMAKE_CURRENT_BINARY_DIR}/probe.c
        OUTPUT_VARIABLE text ERROR_QUIET)
    if(NOT text MATCHES "rankscope_abi_([a-z]+)")
        continue()
    endif()
    set(abi ${CMAKE_MATCH_1})
    if(NOT abi IN_LIST abis AND text MATCHES "\"([^\"\n]*)/mpi\\.h\"")
        list(APPEND abis ${abi})
        set(RANKSCOPE_MPI_INCLUDE_${abi} ${CMAKE_MATCH_1} CACHE INTERNAL "")
        set(RANKSCOPE_MPICC_${abi} ${mpicc} CACHE INTERNAL "")
    endif()
endforeach()
unset(mpicc CACHE)
if(NOT abis)
    message(STATUS "Building without the MPI recorder: no mpicc was found")
    return()
endif()
message(STATUS "Building the MPI recorder for: ${abis}")
set(RANKSCOPE_MPI_ABIS ${abis} CACHE INTERNAL "")

# The generator runs while configuring, so that linters and editors find its output without a build.
# This target only shows its source to them and to the warnings.
add_library(rankscope_mpi_generate OBJECT generate.c)
target_link_libraries(rankscope_mpi_generate PRIVATE rankscope_warnings)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS generate.c wrappers/mpi_header.h)

function(run_or_fail)
    execute_process(COMMAND ${ARGN} RESULT_VARIABLE failed)
    if(failed)
        message(FATAL_ERROR "Cannot generate the MPI wrappers; -DRANKSCOPE_MPICC= builds without")
    endif()
endfunction()

set(generator ${CMAKE_CURRENT_BINARY_DIR}/generate)
if(${CMAKE_CURRENT_SOURCE_DIR}/generate.c IS_NEWER_THAN ${generator})
    run_or_fail(${CMAKE_C_COMPILER} -D_GNU_SOURCE ${CMAKE_CURRENT_SOURCE_DIR}/generate.c
        -o ${generator})
endif()

# An output that has not changed keeps its time, so that nothing is compiled again.
function(generate what output)
    run_or_fail(${generator} ${what} ${output}.new ${ARGN})
    execute_process(COMMAND ${CMAKE_COMMAND} -E copy_if_different ${output}.new ${output})
endfunction()

file(GLOB wrapper_sources CONFIGURE_DEPENDS wrappers/*.c)
set(headers)
foreach(abi IN LISTS abis)
    set(folder ${CMAKE_CURRENT_BINARY_DIR}/${abi})
    set(include ${RANKSCOPE_MPI_INCLUDE_${abi}})
    file(MAKE_DIRECTORY ${folder})
    run_or_fail(${CMAKE_C_COMPILER} -E -P -I${include} -x c
        ${CMAKE_CURRENT_SOURCE_DIR}/wrappers/mpi_header.h -o ${folder}/mpi.i)
    generate(wrappers ${folder}/mpi_wrappers.inc ${folder}/mpi.i)
    list(APPEND headers ${folder}/mpi.i)
    rankscope_add_recorder_library(mpi-${abi} ${wrapper_sources})
    target_include_directories(rankscope_record_mpi-${abi} SYSTEM PRIVATE ${include} ${folder})
endforeach()

generate(names ${CMAKE_CURRENT_BINARY_DIR}/mpi_names.inc ${headers})
rankscope_add_backend(mpi "" WATCHED entry.c resolve.c)
target_include_directories(rankscope_record_mpi SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# For tests and benchmarks: rankscope_add_mpi_program(NAME ABI SOURCES... [LINK OPTIONS...]).
# Our compiler builds the objects, so that the linters see them, and that MPI's wrapper links them.
function(rankscope_add_mpi_program name abi)
    cmake_parse_arguments(PARSE_ARGV 2 given "" "" LINK)
    add_library(objects-${name} OBJECT ${given_UNPARSED_ARGUMENTS})
    target_include_directories(objects-${name} SYSTEM PRIVATE ${RANKSCOPE_MPI_INCLUDE_${abi}})
    # GCC 12 takes MPICH's MPI_STATUSES_IGNORE for an array that is too short.
    target_compile_options(objects-${name} PRIVATE $<$<C_COMPILER_ID:GNU>:-Wno-stringop-overflow>)
    # A sanitizer among the user's flags needs its runtime at this link too.
    string(REGEX MATCHALL "-fsanitize=[^ ]+" sanitizers "${CMAKE_C_FLAGS}")
    add_custom_command(OUTPUT ${name}
        COMMAND ${RANKSCOPE_MPICC_${abi}} $<TARGET_OBJECTS:objects-${name}> ${given_LINK}
            ${sanitizers} -o ${name}
        DEPENDS objects-${name} $<TARGET_OBJECTS:objects-${name}> COMMAND_EXPAND_LISTS VERBATIM)
    add_custom_target(build-${name} ALL DEPENDS ${name})
endfunction()
