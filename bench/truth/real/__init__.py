"""Real PyTorch, MPI and LAMMPS jobs on the CPU, with planted faults and measured reruns."""
