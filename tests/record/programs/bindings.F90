! The same calls through mpif.h (BINDING=1), use mpi (2) and use mpi_f08 (3).
program bindings
#if BINDING == 2
    use mpi
#elif BINDING == 3
    use mpi_f08
#endif
    implicit none
#if BINDING == 1
    include 'mpif.h'
#endif
#if BINDING == 3
    type(MPI_Request) :: requests(2)
#else
    integer :: requests(2)
#endif
    integer :: rank, ranks, error
    integer :: total(1), out(25), in(100), counts(2), places(2)

    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
    total = 1
    call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
    if (ranks /= 2 .or. total(1) /= 2) stop 9

    out = 0
    counts = [3, 5]
    places = [0, 10]
    call MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, counts, places, MPI_INTEGER, &
                        MPI_COMM_WORLD, error)
    call MPI_Irecv(in, 100, MPI_INTEGER, MPI_ANY_SOURCE, 7, MPI_COMM_WORLD, requests(1), error)
    call MPI_Isend(out, 25, MPI_INTEGER, 1 - rank, 7, MPI_COMM_WORLD, requests(2), error)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
    call MPI_Barrier(MPI_COMM_WORLD, error)
    call MPI_Finalize(error)
end program
