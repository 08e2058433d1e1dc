# The recorder's tests. Their programs carry no sanitizer, as the programs of users do not.
set(programs ${CMAKE_CURRENT_SOURCE_DIR}/programs)

add_executable(backend_double programs/backend_double.c)
target_link_libraries(backend_double PRIVATE rankscope_record_core Threads::Threads)
add_executable(weak_symbols programs/weak_symbols.c)
target_link_libraries(weak_symbols PRIVATE ${CMAKE_DL_LIBS})
add_library(unknown_mpi_double MODULE programs/unknown_mpi_double.c)

foreach(abi IN LISTS RANKSCOPE_MPI_ABIS)
    rankscope_add_mpi_program(scenarios-${abi} ${abi} programs/scenarios.c programs/transfers.c
        programs/collectives.c programs/endings.c programs/hangs.c programs/laggards.c LINK -pthread)
    rankscope_add_mpi_program(other-tool-${abi}.so ${abi} programs/other_tool_double.c LINK -shared)
    rankscope_add_mpi_program(every-collective-${abi} ${abi} programs/every_collective.c)

    get_filename_component(folder ${RANKSCOPE_MPICC_${abi}} DIRECTORY)
    get_filename_component(name ${RANKSCOPE_MPICC_${abi}} NAME)
    string(REPLACE mpicc mpif90 name ${name})
    if(name MATCHES mpif90 AND EXISTS ${folder}/${name})
        foreach(binding 1 2 3)
            set(program bindings-${binding}-${abi})
            add_custom_command(OUTPUT ${program}
                COMMAND ${folder}/${name} -w -DBINDING=${binding} ${programs}/bindings.F90
                    -o ${program}
                DEPENDS programs/bindings.F90 VERBATIM)
            add_custom_target(build-${program} ALL DEPENDS ${program})
        endforeach()
    endif()
endforeach()

rankscope_add_pytest(record)
