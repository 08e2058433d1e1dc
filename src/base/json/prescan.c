/* base/json/prescan.c: notes a block's records compactly, since they cross to another core. */
#include "base/json/prescan.h"

#include "base/json/predict.h"
#include "base/vec.h"

#include <assert.h>

enum {
    TYPE_BITS = 3,
    WRONG_GUESSES_MAX = 64 /* each may scan to the block's end */
};

/* A record is its span, its slots, and a span for each slot that is present. */
union word {
    uint64_t present;
    struct {
        uint32_t start, size_and_type;
    };
};

struct rs_json_notes {
    const struct rs_json_keys *keys;
    struct rs_json_predictor *predictor;
    const char *block;
    RS_VEC(union word) words;
    size_t next;
};

static void *create(const void *context)
{
    const struct rs_json_prescan *prescan = context;
    struct rs_json_notes *notes = calloc(1, sizeof *notes);

    if (notes) {
        notes->keys = prescan->keys;
        notes->predictor = prescan->scalar ? NULL : rs_json_predictor_create(prescan->keys);
    }
    return notes;
}

static void destroy(void *opaque)
{
    struct rs_json_notes *notes = opaque;

    rs_json_predictor_destroy(notes->predictor);
    RS_VEC_FREE(&notes->words);
    free(notes);
}

static inline bool note_record(struct rs_json_notes *notes, const struct rs_json_record *record)
{
    uint64_t present = record->present & ~((uint64_t)1 << RS_JSON_UNWANTED);
    const char *block = notes->block;

    if (!RS_RESERVE(&notes->words, 2 + RS_JSON_SLOTS))
        return false;

    union word *word = notes->words.items + notes->words.count;
    *word++ = (union word){.start = (uint32_t)(record->text.data - block),
                           .size_and_type = (uint32_t)record->text.size};
    *word++ = (union word){.present = record->present};
    for (; present; present &= present - 1) {
        const struct rs_json_value *value = &record->values[__builtin_ctzll(present)];

        *word++ = (union word){.start = (uint32_t)(value->data - block),
                               .size_and_type = value->size << TYPE_BITS | value->type};
    }
    notes->words.count = (size_t)(word - notes->words.items);
    return true;
}

static inline bool scan(const struct rs_json_notes *notes, bool predicts, struct rs_bytes rest,
                        struct rs_json_record *record)
{
    if (!(predicts && rs_json_predictor_scan(notes->predictor, rest.data, record)) &&
        rs_json_scan_record(notes->keys, rest, false, record) != RS_JSON_WHOLE)
        return false;
    return !record->repaired && *rs_bytes_end(record->text) == ',';
}

static void take_notes(void *opaque, struct rs_bytes block)
{
    struct rs_json_notes *notes = opaque;
    bool predicts = notes->predictor && rs_json_predictor_index(notes->predictor, block);
    struct rs_json_record record;
    int wrong_guesses = 0;

    assert(block.size < UINT32_MAX >> TYPE_BITS);
    notes->block = block.data;
    notes->words.count = notes->next = 0;
    for (const char *p = block.data, *end = rs_bytes_end(block);
         wrong_guesses < WRONG_GUESSES_MAX;) {
        while (*p == ',' || rs_is_space(*p))
            p++;
        if (*p != '{' && !(p = memchr(p, '{', (size_t)(end - p))))
            return;
        if (!scan(notes, predicts, rs_bytes_between(p, end), &record)) {
            wrong_guesses++;
            p++;
        } else if (note_record(notes, &record)) {
            p = rs_bytes_end(record.text);
        } else {
            return;
        }
    }
}

struct rs_block_study rs_json_prescan_study(const struct rs_json_prescan *prescan)
{
    return (struct rs_block_study){create, take_notes, destroy, prescan};
}

bool rs_json_notes_recall(struct rs_json_notes *notes, const char *start,
                          struct rs_json_record *record)
{
    enum {
        WORDS_AHEAD = 64,
        BYTES_AHEAD = 1024
    };
    const uint64_t wanted = ~((uint64_t)1 << RS_JSON_UNWANTED);
    const char *block = notes->block;
    const union word *words = notes->words.items;
    size_t next = notes->next;

    while (next < notes->words.count && block + words[next].start < start)
        next += 2 + (size_t)__builtin_popcountll(words[next + 1].present & wanted);
    notes->next = next;
    if (next == notes->words.count || block + words[next].start != start)
        return false;

    /* Both lie in another core's cache. */
    __builtin_prefetch(words + next + WORDS_AHEAD);
    for (int line = 0; line < 4; line++)
        __builtin_prefetch(start + BYTES_AHEAD + 64 * line);
    record->text = (struct rs_bytes){start, words[next++].size_and_type};
    record->present = words[next++].present;
    record->repaired = false;
    record->values[RS_JSON_UNWANTED] = RS_JSON_NONE;
    for (uint64_t left = record->present & wanted; left; left &= left - 1) {
        union word word = words[next++];

        record->values[__builtin_ctzll(left)] =
            (struct rs_json_value){block + word.start, word.size_and_type >> TYPE_BITS,
                                   (enum rs_json_type)(word.size_and_type % (1 << TYPE_BITS))};
    }
    notes->next = next;
    return true;
}
