/* record/io/descriptors.h: which file a descriptor stands for. All of this leaves errno alone. */
#ifndef RS_RECORD_IO_DESCRIPTORS_H
#define RS_RECORD_IO_DESCRIPTORS_H

#include <stdbool.h>
#include <stdint.h>

/* False if it is known to be a socket, a pipe or the like. Safe in a signal handler. */
bool rs_descriptor_may_be_file(int descriptor);

/* The id of its path; 0 unless it is a regular file. */
uint32_t rs_descriptor_path(int descriptor);

/* When it is closed or replaced. Safe in a signal handler. */
void rs_descriptor_forget(int descriptor);
void rs_descriptors_forget_range(unsigned first, unsigned last);

/* Whether a path is of a device, or of the kernel's own files. */
bool rs_path_is_special(const char *path);

#endif
