# The test double on which the real NCCL and PyTorch run: see rig.h.

# Writes a C file in which each function that the headers name, and nobody defines, returns 0.
function(write_empty_functions output pattern)
    set(names)
    foreach(header IN LISTS ARGN)
        file(READ ${header} text)
        string(REGEX MATCHALL "API ${pattern}[A-Za-z0-9_]* ?\\(" found "${text}")
        list(APPEND names ${found})
    endforeach()
    list(TRANSFORM names REPLACE "API ([A-Za-z0-9_]*).*" "\\1")
    list(REMOVE_DUPLICATES names)
    list(TRANSFORM names REPLACE ".+" "int \\0(void) __attribute__((weak, alias(\"succeed\")))\\\\;\n")
    string(JOIN "" aliases ${names})
    file(CONFIGURE OUTPUT ${output} CONTENT "static int succeed(void) { return 0; }\n${aliases}")
endfunction()

write_empty_functions(empty_cuda.c "cu" ${CUDA_INCLUDE_DIR}/cuda.h
    ${CUDA_INCLUDE_DIR}/cuda_runtime_api.h)
write_empty_functions(empty_cupti.c "cupti" ${CUPTI_INCLUDE_DIR}/cupti_activity.h
    ${CUPTI_INCLUDE_DIR}/cupti_callbacks.h)

add_library(rig_cuda SHARED devices.c nccl.c tools.c work.c ${CMAKE_CURRENT_BINARY_DIR}/empty_cuda.c)
target_link_libraries(rig_cuda PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
target_include_directories(rig_cuda PUBLIC .)
set_target_properties(rig_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
file(CREATE_LINK libcuda.so.1 ${CMAKE_CURRENT_BINARY_DIR}/libnvidia-ml.so.1 SYMBOLIC)

add_library(rig_cupti SHARED cupti.c ${CMAKE_CURRENT_BINARY_DIR}/empty_cupti.c)
target_compile_definitions(rig_cupti PRIVATE REAL_CUPTI="${CUPTI_LIBRARY}")
target_link_libraries(rig_cupti PRIVATE rig_cuda ${CMAKE_DL_LIBS} Threads::Threads)
# PyTorch asks for CUPTI's symbols in the version that bears the library's name.
target_link_options(rig_cupti PRIVATE -Wl,--default-symver)
set_target_properties(rig_cupti PROPERTIES OUTPUT_NAME cupti SOVERSION 13)

add_executable(nccl_job ../programs/nccl_job.c)
target_link_libraries(nccl_job PRIVATE rig_cuda ${NCCL_LIBRARY} ${CMAKE_DL_LIBS} Threads::Threads)
