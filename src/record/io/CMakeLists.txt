rankscope_add_backend(io "" WATCHED calls.c descriptors.c)
