/* read/nvidia/nsys_report.h: Nsight Systems' own reports, which only its program can read. */
#ifndef RS_READ_NVIDIA_NSYS_REPORT_H
#define RS_READ_NVIDIA_NSYS_REPORT_H

#include "base/database.h"
#include "read/reader.h"

bool rs_nsys_is_report(const struct rs_head *head);

/* Has `nsys export` make a database, and opens that. No file is left behind. */
enum rs_status rs_nsys_open_report(const struct rs_file *report, struct rs_error *error,
                                   sqlite3 **database);

#endif
