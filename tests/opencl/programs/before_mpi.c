/* A million OpenCL calls before MPI_Init. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <mpi.h>

int main(int argc, char **argv)
{
    cl_uint count;

    for (int i = 0; i < 1000000; i++)
        if (clGetPlatformIDs(0, NULL, &count) != CL_SUCCESS)
            return 1;
    MPI_Init(&argc, &argv);
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
