/* base/json/prescan.c: notes a block's records compactly, since they cross to another core. */
#include "base/json/prescan.h"

#include "base/json/predict.h"
#include "base/vec.h"

enum {
    COMMON_SLOTS = 8,
    RECORDS_AHEAD = 6,
    LINES_AHEAD = 3,
    WRONG_GUESSES_MAX = 64 /* each may scan to the block's end */
};

/* Nearly every record has the first slots, and copying them blindly saves mispredicted branches. */
struct note {
    struct rs_bytes text;
    uint64_t present;
    size_t first_rare;
    struct rs_json_value common[COMMON_SLOTS];
};

struct rs_json_notes {
    const struct rs_json_keys *keys;
    struct rs_json_predictor *predictor;
    RS_VEC(struct note) list;
    RS_VEC(struct rs_json_value) rare;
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
    RS_VEC_FREE(&notes->list);
    RS_VEC_FREE(&notes->rare);
    free(notes);
}

static inline uint64_t rare_slots(uint64_t present)
{
    return present >> COMMON_SLOTS << COMMON_SLOTS & ~((uint64_t)1 << RS_JSON_UNWANTED);
}

static inline bool note_record(struct rs_json_notes *notes, const struct rs_json_record *record)
{
    if (!RS_RESERVE(&notes->list, 1) || !RS_RESERVE(&notes->rare, RS_JSON_SLOTS))
        return false;

    struct note *note = &notes->list.items[notes->list.count++];
    note->text = record->text;
    note->present = record->present;
    note->first_rare = notes->rare.count;
    memcpy(note->common, record->values, sizeof note->common);
    for (uint64_t left = rare_slots(record->present); left; left &= left - 1)
        notes->rare.items[notes->rare.count++] = record->values[__builtin_ctzll(left)];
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
    struct rs_json_record record = {0};
    int wrong_guesses = 0;

    notes->list.count = notes->rare.count = notes->next = 0;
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
    while (notes->next < notes->list.count && notes->list.items[notes->next].text.data < start)
        notes->next++;
    if (notes->next == notes->list.count || notes->list.items[notes->next].text.data != start)
        return false;

    const struct note *note = &notes->list.items[notes->next++];
    const struct rs_json_value *rare = notes->rare.items + note->first_rare;

    /* The text lies in another core's cache, and only the start of each record is touched. */
    if (notes->next + RECORDS_AHEAD < notes->list.count)
        for (int line = 0; line < LINES_AHEAD; line++)
            __builtin_prefetch(note[RECORDS_AHEAD].text.data + 64 * line);
    record->text = note->text;
    record->present = note->present;
    record->repaired = false;
    memcpy(record->values, note->common, sizeof note->common);
    for (uint64_t left = rare_slots(note->present); left; left &= left - 1)
        record->values[__builtin_ctzll(left)] = *rare++;
    return true;
}
