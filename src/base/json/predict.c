/* base/json/predict.c: key prediction with AVX2 compares. */
#include "base/json/predict.h"

#include <stdlib.h>

#if defined(__x86_64__)
#include <immintrin.h>

#define VECTOR_CODE __attribute__((target("avx2,bmi,bmi2,popcnt")))

enum {
    GLUE_MAX = 64,
    NODES_MAX = 2048,
    SUCCESSORS_MAX = 12
};

/* The glue before one value, or the glue that ends a record. */
struct node {
    char glue[GLUE_MAX];
    uint32_t head_mask, tail_mask; /* which of the first and second 32 bytes count */
    uint8_t size, slot;
    enum rs_json_scope scope; /* after the glue */
    struct node *successor, *sibling;
};

struct rs_json_predictor {
    const struct rs_json_keys *keys;
    struct rs_bytes window;
    /* A bit for each byte of the window: what ends a plain string, and what ends a number. */
    uint32_t *string_stops, *number_stops;
    size_t blocks; /* of 32 bytes, that each has room for */

    size_t used;
    /* One root a scope: where a record starts, and where to go on after glue too long to learn. */
    struct node roots[RS_JSON_NESTED + 1];
    struct node nodes[NODES_MAX];
};

static void forget(struct rs_json_predictor *predictor)
{
    predictor->used = 0;
    for (enum rs_json_scope scope = RS_JSON_OUTSIDE; scope <= RS_JSON_NESTED; scope++)
        predictor->roots[scope] = (struct node){.scope = scope};
}

struct rs_json_predictor *rs_json_predictor_create(const struct rs_json_keys *keys)
{
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2"))
        return NULL;

    struct rs_json_predictor *predictor = malloc(sizeof *predictor);
    if (predictor) {
        predictor->keys = keys;
        predictor->string_stops = NULL;
        predictor->blocks = 0;
        forget(predictor);
    }
    return predictor;
}

void rs_json_predictor_destroy(struct rs_json_predictor *predictor)
{
    if (predictor)
        free(predictor->string_stops);
    free(predictor);
}

static uint32_t low_bits(size_t count)
{
    return count >= 32 ? UINT32_MAX : ((uint32_t)1 << count) - 1;
}

/* Tokenises the glue that no successor of `previous` predicted, and remembers it. */
__attribute__((noinline)) static struct node *
learn(struct rs_json_predictor *predictor, struct node *previous, struct rs_json_cursor *cursor)
{
    const char *start = cursor->p;
    enum rs_json_scope scope = previous->scope;
    uint8_t slot = RS_JSON_UNWANTED;

    if (rs_json_take_glue(predictor->keys, cursor, &scope, &slot) != RS_JSON_WHOLE)
        return NULL;

    size_t size = (size_t)(cursor->p - start);
    if (predictor->used == NODES_MAX)
        forget(predictor);
    else if (size <= GLUE_MAX) {
        struct node *node = &predictor->nodes[predictor->used++];
        struct node **link = &previous->successor;

        *node = (struct node){.size = (uint8_t)size, .slot = slot, .scope = scope};
        node->head_mask = low_bits(size);
        node->tail_mask = size > 32 ? low_bits(size - 32) : 0;
        memcpy(node->glue, start, size);
        /* The order stays put, since a steady order suits the branch predictor. */
        for (int i = 1; *link && i < SUCCESSORS_MAX; i++)
            link = &(*link)->sibling;
        *link = node;
        return node;
    }
    predictor->roots[scope].slot = slot;
    return &predictor->roots[scope];
}

VECTOR_CODE static inline __m256i load(const char *p)
{
    return _mm256_loadu_si256((const __m256i *)p);
}

VECTOR_CODE static inline uint32_t bits(__m256i lanes)
{
    return (uint32_t)_mm256_movemask_epi8(lanes);
}

VECTOR_CODE static inline __m256i equal(__m256i text, char c)
{
    return _mm256_cmpeq_epi8(text, _mm256_set1_epi8(c));
}

/* No glue holds a NUL or ends in a quote, so none can match past the window's end. */
VECTOR_CODE static inline bool matches(const struct node *node, __m256i head, const char *p)
{
    if (~bits(_mm256_cmpeq_epi8(head, load(node->glue))) & node->head_mask)
        return false;
    return !node->tail_mask ||
           !(~bits(_mm256_cmpeq_epi8(load(p + 32), load(node->glue + 32))) & node->tail_mask);
}

/* Each value's start depends on the end of the one before. Finding that end by a vector compare
 * would put some 25 cycles into this chain; finding it in a bitmap puts in about 10. */
VECTOR_CODE bool rs_json_predictor_index(struct rs_json_predictor *predictor,
                                         struct rs_bytes window)
{
    size_t blocks = window.size / 32 + 3;

    if (blocks > predictor->blocks) {
        free(predictor->string_stops);
        predictor->string_stops = calloc(2 * blocks, sizeof(uint32_t));
        predictor->blocks = predictor->string_stops ? blocks : 0;
        if (!predictor->string_stops)
            return false;
        predictor->number_stops = predictor->string_stops + blocks;
    }
    predictor->window = window;

    uint32_t *string_stops = predictor->string_stops, *number_stops = predictor->number_stops;
    for (size_t i = 0; i < blocks; i++) {
        __m256i text = load(window.data + 32 * i);
        /* '-', '.' and the digits are neighbours, but for the '/' among them. */
        __m256i shifted = _mm256_add_epi8(text, _mm256_set1_epi8((char)(0x80 - '-')));
        __m256i outside = _mm256_cmpgt_epi8(shifted, _mm256_set1_epi8((char)(0x80 + '9' - '-')));

        string_stops[i] = bits(equal(text, '"') | equal(text, '\\') | equal(text, '\0'));
        number_stops[i] = bits(outside | equal(text, '/'));
    }
    return true;
}

/* The first stop from `at` on. The window's sentinel is one of either kind. */
VECTOR_CODE static inline size_t next_stop(const uint32_t *stops, size_t at)
{
    for (;; at += 56) {
        uint64_t word;

        memcpy(&word, (const char *)stops + at / 8, sizeof word);
        word >>= at % 8;
        if (__builtin_expect(word != 0, 1))
            return at + _tzcnt_u64(word);
    }
}

/* The closing quote of a string whose first backslash is at `at`; 0 if it has none in the window.
 * Ascend's profiler writes call stacks and shapes with escaped line ends. */
VECTOR_CODE static inline size_t escaped_end(const uint32_t *stops, struct rs_bytes window,
                                             size_t at)
{
    while (window.data[at] == '\\' && at + 2 < window.size && window.data[at + 1] != '\0')
        at = next_stop(stops, at + 2);
    return window.data[at] == '"' && at < window.size ? at : 0;
}

/* The end of an array of numbers, plain strings and such arrays; NULL for any other. */
VECTOR_CODE static inline const char *array_end(const char *p)
{
    uint32_t in_string = 0, after_string = 0; /* carried from the block before */
    int depth = 0;

    for (; depth < RS_JSON_DEPTH_MAX - 32; p += 32) {
        __m256i text = load(p);
        uint32_t quotes = bits(equal(text, '"')), inside = quotes;

        for (int shift = 1; shift < 32; shift *= 2)
            inside ^= inside << shift;
        inside ^= in_string;

        uint32_t opens = bits(equal(text, '[')) & ~inside;
        uint32_t closes = bits(equal(text, ']')) & ~inside;
        uint32_t string_ends = quotes & ~inside;
        uint32_t followers = closes | bits(equal(text, ',') | equal(text, '\n'));
        uint32_t unusual = bits(equal(text, '\\') | equal(text, '\0')) |
                           (bits(equal(text, '{') | equal(text, '}')) & ~inside) |
                           ((string_ends << 1 | after_string) & ~followers);

        for (; closes; closes = _blsr_u32(closes)) {
            uint32_t so_far = _blsmsk_u32(closes);

            if (--depth + _mm_popcnt_u32(opens & so_far) == 0)
                return unusual & so_far ? NULL : p + _tzcnt_u32(closes) + 1;
        }
        if (unusual)
            return NULL;
        depth += _mm_popcnt_u32(opens);
        in_string = -(inside >> 31);
        after_string = string_ends >> 31;
    }
    return NULL;
}

/* Any other value, the plain way; returns its end. Objects are left to the scalar scanner, since
 * one may be the nested object after all, or a later record. */
__attribute__((noinline)) static const char *unusual_value(const char *p, const char *end,
                                                           struct rs_json_value *value)
{
    struct rs_json_cursor cursor = {p, end};

    if (rs_json_take_value(&cursor, value) != RS_JSON_WHOLE || value->type == RS_JSON_ABSENT ||
        (!rs_json_is_string(*value) && memchr(value->data, '{', value->size)))
        return NULL;
    return cursor.p;
}

VECTOR_CODE bool rs_json_predictor_scan(struct rs_json_predictor *predictor, const char *start,
                                        struct rs_json_record *record)
{
    const char *text = predictor->window.data, *end = rs_bytes_end(predictor->window);
    const uint32_t *string_stops = predictor->string_stops, *number_stops = predictor->number_stops;
    struct node *node = &predictor->roots[RS_JSON_OUTSIDE];
    uint64_t present = 0;

    /* Every value ends at the sentinel at the latest, and there no glue matches. */
    for (size_t at = (size_t)(start - text);;) {
        __m256i head = load(text + at);
        struct node *next = node->successor;

        while (next && !matches(next, head, text + at))
            next = next->sibling;
        if (__builtin_expect(next != NULL, 1)) {
            at += next->size;
        } else {
            struct rs_json_cursor cursor = {text + at, end};

            if (cursor.p >= end || !(next = learn(predictor, node, &cursor)))
                return false;
            at = (size_t)(cursor.p - text);
        }
        node = next;

        const char *p = text + at, *after;
        if (node->scope == RS_JSON_OUTSIDE) {
            record->present = present;
            record->text = rs_bytes_between(start, p);
            record->repaired = false;
            return true;
        }

        struct rs_json_value *value = &record->values[node->slot];
        size_t stop = at;

        present |= (uint64_t)1 << node->slot;
        if (rs_is_digit(*p) &&
            (text[stop = next_stop(number_stops, at)] == ',' || !rs_json_is_bare(text[stop]))) {
            *value = (struct rs_json_value){p, (uint32_t)(stop - at), RS_JSON_BARE};
            at = stop;
        } else if (*p == '"' && p < end && text[stop = next_stop(string_stops, at + 1)] == '"') {
            *value = (struct rs_json_value){p + 1, (uint32_t)(stop - at - 1), RS_JSON_STRING};
            at = stop + 1;
        } else if (*p == '"' && p < end &&
                   (stop = escaped_end(string_stops, predictor->window, stop))) {
            *value = (struct rs_json_value){p + 1, (uint32_t)(stop - at - 1), RS_JSON_ESCAPED};
            at = stop + 1;
        } else if (*p == '[' && (after = array_end(p))) {
            *value = (struct rs_json_value){p, (uint32_t)(after - p), RS_JSON_ARRAY};
            at = (size_t)(after - text);
        } else {
            after = unusual_value(p, end, value);
            if (!after)
                return false;
            at = (size_t)(after - text);
        }
    }
}
#else
struct rs_json_predictor *rs_json_predictor_create(const struct rs_json_keys *keys)
{
    (void)keys;
    return NULL;
}

bool rs_json_predictor_index(struct rs_json_predictor *predictor, struct rs_bytes window)
{
    (void)predictor, (void)window;
    return false;
}

bool rs_json_predictor_scan(struct rs_json_predictor *predictor, const char *start,
                            struct rs_json_record *record)
{
    (void)predictor, (void)start, (void)record;
    return false;
}

void rs_json_predictor_destroy(struct rs_json_predictor *predictor)
{
    (void)predictor;
}
#endif
