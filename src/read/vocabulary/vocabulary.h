/* read/vocabulary/vocabulary.h: tables that give names their roles, by whole words.
 *
 * A name's words end at punctuation, at a change to a capital and around digits, and letter case is
 * ignored. So the phrase "data loader" is in `enumerate(DataLoader)` and `dataloader.py`, while
 * "load data" is not in `offload_data`. In a phrase, ^ is the name's start, $ its end, and * any
 * number of words. */
#ifndef RS_READ_VOCABULARY_VOCABULARY_H
#define RS_READ_VOCABULARY_VOCABULARY_H

#include "base/arena.h"
#include "base/vec.h"

/* A row of a table. A table ends in {0}, and its first row that fits a name counts. */
struct rs_term {
    const char *role; /* as users write it in a vocabulary file; NULL if they cannot add to it */
    int value;
    const char *phrases; /* separated by commas */
};

/* The user's own terms, which come before those of the tables. They have no values. */
typedef RS_VEC(struct rs_term) rs_vocabulary;

/* The value of the name's role in `table`, or -1. */
int rs_vocabulary_find(const rs_vocabulary *own, const struct rs_term *table, struct rs_bytes name);

/* Adds a file's lines, each like `loader: fetch shard, next sample`. */
enum rs_status rs_vocabulary_load(const char *path, struct rs_arena *arena, struct rs_error *error,
                                  rs_vocabulary *own);

/* Every table, by what it names. */
/* clang-format off */
#define RS_VOCABULARY_TABLES(X) \
    X(stalls) \
    X(steps) \
    X(comm_kernels) \
    X(groups) \
    X(calls) \
    X(classes) \
    X(library_frames)
/* clang-format on */

#define RS_DECLARE_TERMS(name) extern const struct rs_term rs_terms_##name[];
RS_VOCABULARY_TABLES(RS_DECLARE_TERMS)

#endif
