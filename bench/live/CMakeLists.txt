if(openmpi IN_LIST RANKSCOPE_MPI_ABIS)
    rankscope_add_mpi_program(job openmpi job.c)
endif()
