# The benchmarks' helper programs, a folder for each.
rankscope_add_subdirectories()
