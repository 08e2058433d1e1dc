/* read/chrome/labels.h: the ranks of a merged trace whose pids carry labels, as in `[TP03] 500`,
 * `[TP00-PP01] 500` or `rank 3: 500`. */
#ifndef RS_READ_CHROME_LABELS_H
#define RS_READ_CHROME_LABELS_H

#include "base/buckets.h"
#include "read/chrome/part.h"

/* A zeroed one is empty. */
struct rs_chrome_labels {
    struct rs_numbering known;
    RS_VEC(struct rs_chrome_label {
        int64_t rank;  /* the first number in it */
        int64_t order; /* all of them, the first least */
        int64_t pid;
    })
    list;
    int64_t world_size;
};

/* Whether a file's first bytes show such a pid. */
bool rs_chrome_has_labels(struct rs_bytes head);

/* Labels are numbered as they first come. SIZE_MAX if the pid has none. */
size_t rs_chrome_label_of(struct rs_chrome_labels *labels, struct rs_bytes pid);

/* Gives each label's part its rank, and frees the labels. */
void rs_chrome_number_labelled(struct rs_chrome_labels *labels, struct rs_chrome_part *parts,
                               size_t count);

#endif
