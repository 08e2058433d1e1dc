# The module behind --mpi, for each ABI that the recorder's list found. It is linked to no MPI: the
# program loads the library that goes with the launcher first.
foreach(abi IN LISTS RANKSCOPE_MPI_ABIS)
    set(target rankscope_team_${abi})
    add_library(${target} MODULE team/mpi_module.c)
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
    target_include_directories(${target} SYSTEM PRIVATE ${RANKSCOPE_MPI_INCLUDE_${abi}})
    target_link_libraries(${target} PRIVATE rankscope_warnings Threads::Threads)
    set_target_properties(${target} PROPERTIES
        OUTPUT_NAME rankscope-team-${abi} LIBRARY_OUTPUT_DIRECTORY ${RANKSCOPE_RECORDER_DIR})
    install(TARGETS ${target} LIBRARY DESTINATION lib/rankscope)
endforeach()
