/* read/restarts.h: the steps and captures of an input that numbers each operation. */
#ifndef RS_READ_RESTARTS_H
#define RS_READ_RESTARTS_H

#include "base/sort.h"
#include "model/rank.h"

/* `rows` are (start, end, step + 1) of all operations, with 0 for no step. It sorts them, and adds
 * the part's steps, and a capture for each time that the job was started. */
void rs_restarts_find(rs_keys *rows, struct rs_rank *part);

#endif
