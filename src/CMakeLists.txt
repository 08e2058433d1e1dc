# The analyser: every layer but the recorder, which has a list of its own.
set(core_sources)
foreach(layer base model read job graph analyze diagnose render run sql api)
    file(GLOB_RECURSE layer_sources CONFIGURE_DEPENDS ${layer}/*.c)
    list(APPEND core_sources ${layer_sources})
endforeach()
include(render/report/embed.cmake)
list(FILTER core_sources EXCLUDE REGEX /mpi_module\\.c$)
file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS cli/*.c)

add_library(rankscope_objects OBJECT ${core_sources})
target_include_directories(rankscope_objects PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(rankscope_objects
    PUBLIC rankscope_dependencies rankscope_sanitizers PRIVATE rankscope_warnings)

# Everything, internals included, for the program, the tests and the benchmarks.
add_library(rankscope_core STATIC)
target_link_libraries(rankscope_core PUBLIC rankscope_objects)

# The public API alone.
add_library(rankscope_library SHARED)
target_link_libraries(rankscope_library PRIVATE rankscope_objects)
target_include_directories(rankscope_library
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
# Hidden visibility does not reach what comes from static libraries.
target_link_options(rankscope_library
    PRIVATE -Wl,--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
set_target_properties(rankscope_library PROPERTIES
    OUTPUT_NAME rankscope VERSION ${PROJECT_VERSION} SOVERSION 0
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The commands without `main`, so that fuzz targets can call them.
list(FILTER cli_sources EXCLUDE REGEX /main\\.c$)
add_library(rankscope_commands OBJECT ${cli_sources})
target_link_libraries(rankscope_commands PUBLIC rankscope_core PRIVATE rankscope_warnings)

add_executable(rankscope cli/main.c)
target_link_libraries(rankscope PRIVATE rankscope_commands rankscope_warnings)
# By its build id --mpi knows that all processes run the same program.
target_link_options(rankscope PRIVATE -Wl,--build-id)
set_target_properties(rankscope PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

rankscope_add_subdirectories()
