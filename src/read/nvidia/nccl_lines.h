/* read/nvidia/nccl_lines.h: the syntax of a line of NCCL's debug log. */
#ifndef RS_READ_NVIDIA_NCCL_LINES_H
#define RS_READ_NVIDIA_NCCL_LINES_H

#include "read/lines.h"
#include "read/nvidia/nccl_routes.h"

#define RS_NCCL_MARKER "] NCCL INFO "

/* `host:pid:tid [device] NCCL INFO message`, anywhere in a line. */
struct rs_nccl_line {
    struct rs_bytes origin; /* host:pid:tid, perhaps with program output glued to its front */
    struct rs_bytes device, message;
    bool has_glued_end; /* the message ends in the name of the next one's host */
};

void rs_nccl_lines_open(struct rs_lines *lines, const struct rs_file *file, struct rs_error *error);

/* False if the current line is not one of NCCL's. */
bool rs_nccl_split_line(const struct rs_lines *lines, struct rs_nccl_line *line);

/* False if it is not of that form. */
bool rs_nccl_split_origin(struct rs_bytes origin, struct rs_bytes *host, int64_t *pid,
                          int64_t *thread);

struct rs_nccl_call {
    int64_t bytes; /* unknown for a type that we do not know */
    int64_t root, comm;
    int64_t size; /* of the communicator; unknown in old versions */
};

/* What follows `AllReduce: opCount `. False unless it is whole. */
bool rs_nccl_parse_call(struct rs_bytes text, struct rs_nccl_call *call);

/* The hexadecimal number that follows `label`, or 0. */
int64_t rs_nccl_hex_after(struct rs_bytes text, const char *label);

/* From `... Bytes -> Algo RING proto LL channel{Lo..Hi}={0..1}`: algorithm and channels. */
void rs_nccl_parse_choice(struct rs_bytes message, struct rs_nccl_calls *calls);

#endif
