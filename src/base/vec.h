/* base/vec.h: growable arrays. A zeroed vector is empty. */
#ifndef RS_BASE_VEC_H
#define RS_BASE_VEC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

/* `failed` sticks once memory has run out, so that a loop of pushes needs one check, after it. */
struct rs_vec {
    void *items;
    size_t count, capacity;
    bool failed;
};

/* A typed view of the same fields. */
#define RS_VEC(type)                                                      \
    union {                                                               \
        struct rs_vec raw;                                                \
        struct {                                                          \
            type *items; /* NOLINT(bugprone-macro-parentheses): a type */ \
            size_t count, capacity;                                       \
            bool failed;                                                  \
        };                                                                \
    }

/* Makes room for `extra` more items. */
bool rs_vec_grow(struct rs_vec *vec, size_t extra, size_t item_size);

#define RS_RESERVE(vec, extra)                    \
    ((vec)->capacity - (vec)->count >= (extra) || \
     rs_vec_grow(&(vec)->raw, (extra), sizeof *(vec)->items))

/* Appends a value and says whether that worked. `vec` is evaluated more than once. */
#define RS_PUSH(vec, ...)                                                                    \
    (RS_RESERVE(vec, 1) ? ((vec)->items[(vec)->count] = (__VA_ARGS__), (vec)->count++, true) \
                        : false)

#define RS_VEC_FREE(vec) rs_vec_free(&(vec)->raw)

void rs_vec_free(struct rs_vec *vec);

/* qsort, for a vector that may be empty. */
#define RS_VEC_SORT(vec, compare) \
    ((vec)->count > 1 ? qsort((vec)->items, (vec)->count, sizeof *(vec)->items, compare) : (void)0)

#endif
