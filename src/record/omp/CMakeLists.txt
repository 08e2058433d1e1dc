# LLVM keeps the header among Clang's own, which must not hide those of the compiler in use.
file(GLOB clang_folders /usr/lib/llvm-*/lib/clang/*/include /usr/lib*/clang/*/include)
find_path(OMPT_INCLUDE_DIR omp-tools.h PATHS ${clang_folders})
if(NOT OMPT_INCLUDE_DIR)
    message(STATUS "No omp-tools.h (libomp-dev): OpenMP programs will not be recorded")
    return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
rankscope_add_backend(omp OMP_TOOL_LIBRARIES ${sources} ../shared/code.c)
target_compile_options(rankscope_record_omp PRIVATE -idirafter${OMPT_INCLUDE_DIR})
