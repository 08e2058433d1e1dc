# The tests of the Level Zero, HIP and OpenMP back ends. Their programs carry no sanitizer, as the
# programs of users do not.
include_directories(.)
link_libraries(Threads::Threads ${CMAKE_DL_LIBS})

find_library(LEVEL_ZERO_LIBRARY ze_loader)
if(TARGET rankscope_record_ze AND LEVEL_ZERO_LIBRARY)
    include_directories(SYSTEM ${LEVEL_ZERO_INCLUDE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
    # The loader refuses a driver that lacks any table.
    file(GLOB headers ${LEVEL_ZERO_INCLUDE_DIR}/level_zero/ze*_ddi.h)
    set(tables)
    foreach(header IN LISTS headers)
        file(STRINGS ${header} names REGEX "^ze[a-z]?Get[A-Za-z]*ProcAddrTable")
        list(TRANSFORM names REPLACE "^([A-Za-z]+).*" "TABLE(\\1)\n")
        string(JOIN "" tables "${tables}" ${names})
    endforeach()
    file(CONFIGURE OUTPUT ze_tables.inc CONTENT "${tables}")
    add_library(ze_driver_double MODULE ze/driver_double.c ze/device_double.c ze/empty_tables.c)
    add_executable(ze_scenarios ze/scenarios.c)
    target_link_libraries(ze_scenarios PRIVATE ${LEVEL_ZERO_LIBRARY})
    add_library(hwloc_levelzero_double MODULE ze/hwloc_double.c)
    set_target_properties(hwloc_levelzero_double PROPERTIES PREFIX "")
    target_link_libraries(hwloc_levelzero_double PRIVATE ${LEVEL_ZERO_LIBRARY})
endif()

if(TARGET rankscope_record_hip)
    include_directories(SYSTEM ${HIP_INCLUDE_DIR})
    add_library(hip_runtime_double SHARED hip/runtime_double.c)
    set_target_properties(hip_runtime_double PROPERTIES OUTPUT_NAME amdhip64 SOVERSION 6
        LIBRARY_OUTPUT_DIRECTORY hip-double C_VISIBILITY_PRESET default)
    add_executable(hip_scenarios hip/scenarios.c)
    target_link_libraries(hip_scenarios PRIVATE hip_runtime_double)
endif()

find_library(LLVM_OPENMP_LIBRARY NAMES libomp.so.5 omp)
if(TARGET rankscope_record_omp AND LLVM_OPENMP_LIBRARY)
    # LLVM's runtime also has the entry points that GCC's code calls.
    add_executable(omp_scenarios omp/scenarios.c)
    target_compile_options(omp_scenarios PRIVATE -fopenmp)
    target_link_libraries(omp_scenarios PRIVATE ${LLVM_OPENMP_LIBRARY})
    add_executable(omp_scenarios_own_runtime omp/scenarios.c)
    target_compile_options(omp_scenarios_own_runtime PRIVATE -fopenmp)
    target_link_options(omp_scenarios_own_runtime PRIVATE -fopenmp)
    add_executable(omp_offload_double omp/offload_double.c)
    target_compile_options(omp_offload_double PRIVATE -idirafter${OMPT_INCLUDE_DIR})
endif()

rankscope_add_pytest(runtimes)
