/* A test double of an MPI whose ABI the recorder does not know. */
#define EXPORT __attribute__((visibility("default")))

EXPORT int PMPI_Init(void *argc, void *argv)
{
    return argc == argv ? 0 : 1;
}

/* More arguments than there are registers for. */
EXPORT long MPI_Sendrecv(long a, long b, long c, long d, long e, long f, long g, long h, long i,
                         long j, long k, long l)
{
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j + 11 * k +
           12 * l;
}
