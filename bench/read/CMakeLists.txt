add_executable(bench_floor floor.c)
set_target_properties(bench_floor PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
