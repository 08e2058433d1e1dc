# The libraries that are loaded into recorded programs. They link only libc, and carry no sanitizer.
set(RANKSCOPE_RECORDER_DIR ${PROJECT_BINARY_DIR}/lib/rankscope CACHE INTERNAL "")

# GCC clears small structs with `rep stos`, and merges neighbouring stores into vectors that the next
# call cannot forward. Each costs as much as reading the clock.
set(fast_call_options -fno-plt)
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    list(APPEND fast_call_options -mmemset-strategy=vector_loop:256:noalign,libcall:-1:noalign
        -fno-tree-slp-vectorize)
endif()

# Adds lib/rankscope/librankscope-NAME.so as the target rankscope_record_NAME.
function(rankscope_add_recorder_library name)
    set(target rankscope_record_${name})
    add_library(${target} SHARED ${ARGN})
    target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/src)
    target_link_libraries(${target} PRIVATE rankscope_warnings ${CMAKE_DL_LIBS} -pthread rt)
    target_compile_options(${target} PRIVATE ${fast_call_options})
    # nodelete: exit and fork handlers point into these libraries.
    target_link_options(${target} PRIVATE -Wl,-z,nodelete -Wl,-z,defs -Wl,--as-needed)
    set_target_properties(${target} PROPERTIES
        OUTPUT_NAME rankscope-${name} LIBRARY_OUTPUT_DIRECTORY ${RANKSCOPE_RECORDER_DIR}
        BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
    if(NOT name STREQUAL core)
        target_link_libraries(${target} PRIVATE rankscope_record_core)
    endif()
    install(TARGETS ${target} LIBRARY DESTINATION lib/rankscope)
endfunction()

# `rankscope record` finds a back end by the file NAME.backend, and switches it on by adding the
# library's path to the colon-separated list in each of `variables`. One written `VARIABLE=` holds
# a single library, and is left alone if it names another tool.
# Give a new back end a line in cli/record/list.c too.
function(rankscope_add_backend name variables)
    cmake_parse_arguments(PARSE_ARGV 2 given WATCHED "" "")
    rankscope_add_recorder_library(${name} ${given_UNPARSED_ARGUMENTS})
    list(TRANSFORM variables APPEND " librankscope-${name}.so\n")
    # The watcher loads it once its runtime is there, and it takes the place of that one's functions.
    if(given_WATCHED)
        target_link_libraries(rankscope_record_${name} PRIVATE rankscope_attach rankscope_image
            rankscope_record_watch)
        list(APPEND variables "LD_PRELOAD librankscope-watch.so\n")
    endif()
    string(JOIN "" lines ${variables})
    file(GENERATE OUTPUT ${RANKSCOPE_RECORDER_DIR}/${name}.backend CONTENT "${lines}")
    install(FILES ${RANKSCOPE_RECORDER_DIR}/${name}.backend DESTINATION lib/rankscope)
endfunction()

file(GLOB core_sources CONFIGURE_DEPENDS core/*.c)
rankscope_add_recorder_library(core ${core_sources})
# Its own copy of the unwinder, so that it loads no library of which the program brings another.
target_link_options(rankscope_record_core PRIVATE -static-libgcc)

foreach(part attach image)
    add_library(rankscope_${part} OBJECT shim/${part}.c)
    target_link_libraries(rankscope_${part} PRIVATE rankscope_warnings rankscope_record_core)
    set_target_properties(rankscope_${part} PROPERTIES POSITION_INDEPENDENT_CODE ON)
endforeach()
rankscope_add_recorder_library(watch shim/watch/watch.c)
target_link_libraries(rankscope_record_watch PRIVATE rankscope_image)

rankscope_add_subdirectories()
