add_executable(generate_recording generate.c)
target_link_libraries(generate_recording PRIVATE rankscope_record_core)

# Debian's EZTrace and LAMMPS are built for Open MPI.
if(openmpi IN_LIST RANKSCOPE_MPI_ABIS)
    rankscope_add_mpi_program(calls openmpi calls.c)
    rankscope_add_mpi_program(bare.so openmpi bare.c LINK -shared)
endif()
