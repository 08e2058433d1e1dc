# A toolchain file for AArch64, with Debian's cross compiler and qemu. CMAKE_FIND_ROOT_PATH names
# the folder that holds the target's libraries and their headers.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L /usr/aarch64-linux-gnu)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
# This machine's mpicc is not the target's.
set(RANKSCOPE_MPICC "" CACHE STRING "The target's MPI compiler wrappers")
