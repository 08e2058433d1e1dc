/* base/json/scan.c: walks a document through a window, and finds its way back after damage. */
#include "base/json/scan.h"

#include "base/json/predict.h"
#include "base/json/prescan.h"
#include "base/window.h"

#include <inttypes.h>
#include <stdio.h>

struct scanner {
    const struct rs_json_scan *scan;
    struct rs_window window;
    struct rs_json_keys keys;
    struct rs_json_predictor *predictor;
    struct rs_json_record record;
    struct rs_json_outcome outcome;
    struct rs_error *error;
    enum rs_status status;
};

static int64_t position(const struct scanner *scanner)
{
    return rs_window_offset(&scanner->window, scanner->window.next);
}

static void count_fault(struct rs_json_fault *fault, int64_t offset)
{
    if (fault->count++ == 0)
        fault->first_offset = offset;
}

static struct rs_json_cursor cursor_at(const struct scanner *scanner, const char *place)
{
    return (struct rs_json_cursor){place, scanner->window.end};
}

static void index_window(struct scanner *scanner)
{
    if (scanner->status == RS_OK && scanner->predictor && !scanner->window.notes &&
        !rs_json_predictor_index(scanner->predictor, rs_window_bytes(&scanner->window)))
        scanner->status = rs_fail_memory(scanner->error);
}

/* False at the end of the stream, and after a failure. */
static bool refill(struct scanner *scanner)
{
    if (scanner->window.at_end || scanner->status != RS_OK)
        return false;
    scanner->status = rs_window_refill(&scanner->window, scanner->error);
    index_window(scanner);
    return scanner->status == RS_OK;
}

/* Moves to the next byte that is no white space or `also`; false if there is none. */
static inline bool skip_filler(struct scanner *scanner, char also)
{
    do {
        const char *p = scanner->window.next;

        while (rs_is_space(*p) || *p == also)
            p++;
        scanner->window.next = p;
        if (p < scanner->window.end)
            return scanner->status == RS_OK;
    } while (refill(scanner));
    return false;
}

static void refuse_depth(struct scanner *scanner)
{
    scanner->status = rs_fail(scanner->error, RS_BAD_INPUT,
                              "at byte %" PRId64 ": nesting is deeper than the limit of %d levels",
                              position(scanner), RS_JSON_DEPTH_MAX);
}

/* An unescaped quote can close a record early, which shows only in what follows it. */
static enum rs_json_verdict check_follower(const struct scanner *scanner)
{
    struct rs_json_cursor after = cursor_at(scanner, rs_bytes_end(scanner->record.text));

    if (!rs_json_skip_space(&after))
        return scanner->window.at_end ? RS_JSON_WHOLE : RS_JSON_INCOMPLETE;
    return strchr(",]{", *after.p) ? RS_JSON_WHOLE : RS_JSON_BROKEN;
}

static enum rs_json_verdict scan_record_plainly(struct scanner *scanner)
{
    struct rs_bytes bytes = rs_window_bytes(&scanner->window);
    enum rs_json_verdict strict =
        rs_json_scan_record(&scanner->keys, bytes, false, &scanner->record);
    enum rs_json_verdict verdict = strict == RS_JSON_WHOLE ? check_follower(scanner) : strict;

    if (verdict != RS_JSON_BROKEN)
        return verdict;
    verdict = rs_json_scan_record(&scanner->keys, bytes, true, &scanner->record);
    if (verdict == RS_JSON_WHOLE)
        verdict = check_follower(scanner);
    if (verdict == RS_JSON_WHOLE || (verdict == RS_JSON_INCOMPLETE && !scanner->window.at_end))
        return verdict;
    /* No repair helps. If the record itself was sound, the fault lies in what follows. */
    return rs_json_scan_record(&scanner->keys, bytes, false, &scanner->record);
}

static inline bool scan_record_quickly(struct scanner *scanner)
{
    if (scanner->window.notes)
        return rs_json_notes_recall(scanner->window.notes, scanner->window.next, &scanner->record);
    return scanner->predictor &&
           rs_json_predictor_scan(scanner->predictor, scanner->window.next, &scanner->record) &&
           *rs_bytes_end(scanner->record.text) == ',';
}

/* Scans the record at the window's position. INCOMPLETE means that the stream ends inside it. */
static inline enum rs_json_verdict scan_record(struct scanner *scanner)
{
    enum rs_json_verdict verdict;

    do {
        if (scan_record_quickly(scanner))
            return RS_JSON_WHOLE;
        verdict = scan_record_plainly(scanner);
    } while (verdict == RS_JSON_INCOMPLETE && refill(scanner));
    return verdict;
}

static enum rs_json_verdict judge_non_record(const struct scanner *scanner)
{
    size_t brackets = strspn(scanner->window.next, "[");

    return brackets > RS_JSON_DEPTH_MAX ? RS_JSON_TOO_DEEP : RS_JSON_BROKEN;
}

static bool is_wanted_key(const struct scanner *scanner, const char *place)
{
    enum {
        KEY_MAX = 64
    };
    struct rs_json_cursor cursor = cursor_at(scanner, place);
    struct rs_json_value key;

    if (cursor.end - cursor.p > KEY_MAX)
        cursor.end = cursor.p + KEY_MAX;
    if (rs_json_take_key(&cursor, &key) != RS_JSON_WHOLE)
        return false;
    for (const char *const *wanted = scanner->scan->member_keys; *wanted; wanted++)
        if (rs_bytes_is(rs_json_bytes(key), *wanted))
            return true;
    return rs_bytes_is(rs_json_bytes(key), scanner->scan->array_key);
}

/* Whether the bracket at `place` could close the array: a wanted key follows it; or it follows a
 * brace or starts a line, and any key or the document's end follows it. */
static bool may_close_array(const struct scanner *scanner, const char *place, char before)
{
    struct rs_json_cursor after = cursor_at(scanner, place + 1);
    struct rs_json_value key;
    bool has_comma = rs_json_expect(&after, ',') == RS_JSON_WHOLE;

    if (before != '}' && before != '\n')
        return has_comma && is_wanted_key(scanner, after.p);
    if (has_comma)
        return rs_json_take_key(&after, &key) == RS_JSON_WHOLE;
    rs_json_expect(&after, '}');
    return !rs_json_skip_space(&after);
}

/* Whether the brace at `place` opens a record, sound or not, rather than an object inside one. */
static bool starts_record(struct scanner *scanner, const char *place, bool after_colon)
{
    struct rs_bytes rest = rs_bytes_between(place, scanner->window.end);

    if (rs_json_opens_record(&scanner->keys, rest) != RS_JSON_WHOLE)
        return false;
    if (rs_json_scan_record(&scanner->keys, rest, false, &scanner->record) != RS_JSON_WHOLE)
        return !after_colon;
    return rs_json_has(&scanner->record, scanner->scan->schema->anchor_slot);
}

/* Moves from a broken record to the next record, or else to the array's closing bracket. A bracket
 * counts only once no record has turned up after it, since it may be part of the damage. */
static void find_next_record(struct scanner *scanner)
{
    enum {
        LOOK_AHEAD = 512,
        TRAILER_MAX = 16 << 20
    };
    struct rs_window *window = &scanner->window;
    bool has_bracket = false; /* then `next` rests on it */
    bool after_brace = false, after_colon = false;
    char before = '\0'; /* the last byte that was no white space, or a newline after it */
    size_t ahead = 1;

    for (;; ahead++) {
        while ((size_t)(window->end - window->next) < ahead + LOOK_AHEAD && !window->at_end) {
            if (!has_bracket || ahead > TRAILER_MAX) {
                window->next += ahead - 1;
                ahead = 1;
                has_bracket = after_brace = false;
            }
            if (!refill(scanner))
                return;
        }

        const char *p = window->next + ahead;
        if (p >= window->end) {
            window->next = has_bracket ? window->next : window->end;
            return;
        }
        if (*p == '{' && starts_record(scanner, p, after_colon)) {
            window->next = p;
            return;
        }
        /* One that only starts a line may be an indented list, so one after a brace replaces it. */
        if (*p == ']' && !after_brace && (!has_bracket || before == '}') &&
            may_close_array(scanner, p, before)) {
            window->next = p;
            ahead = 0;
            has_bracket = true;
            after_brace = before == '}';
        }
        if (!rs_is_space(*p) || (*p == '\n' && before != '}'))
            before = *p;
        after_colon = *p == ':' || (after_colon && rs_is_space(*p));
    }
}

/* Counts a broken record and moves on. False, and not counted, if nothing follows: that is a cut.
 */
static bool skip_broken(struct scanner *scanner)
{
    int64_t offset = position(scanner);

    find_next_record(scanner);
    if (scanner->window.next >= scanner->window.end)
        return false;
    count_fault(&scanner->outcome.broken, offset);
    return true;
}

/* A last record that lost its end swallows the document's, which then only seems to be cut. */
static bool ends_like_a_document(const struct scanner *scanner)
{
    return scanner->status == RS_OK &&
           rs_bytes_ends(rs_bytes_trim(rs_window_bytes(&scanner->window)), "}");
}

/* Then the bracket at the window's position is a record's damaged start, not the array's end. */
static bool precedes_a_key(struct scanner *scanner)
{
    struct rs_json_cursor after;

    do
        after = cursor_at(scanner, scanner->window.next + 1);
    while (!rs_json_skip_space(&after) && refill(scanner));
    return after.p < after.end && *after.p == '"';
}

/* Scans from after the opening bracket to after the closing one. False if the text ends first. */
static bool scan_array(struct scanner *scanner)
{
    struct rs_json_outcome *outcome = &scanner->outcome;

    outcome->found_array = true;
    while (skip_filler(scanner, ',')) {
        if (*scanner->window.next == ']' && !precedes_a_key(scanner)) {
            scanner->window.next++;
            return true;
        }

        enum rs_json_verdict verdict =
            *scanner->window.next == '{' ? scan_record(scanner) : judge_non_record(scanner);
        if (verdict == RS_JSON_INCOMPLETE &&
            !(ends_like_a_document(scanner) && skip_broken(scanner)))
            return false;
        if (verdict == RS_JSON_TOO_DEEP) {
            refuse_depth(scanner);
            return false;
        }
        if (verdict == RS_JSON_BROKEN)
            skip_broken(scanner);
        if (verdict != RS_JSON_WHOLE)
            continue;
        if (!scanner->scan->on_record(scanner->scan->context, &scanner->record)) {
            count_fault(&outcome->broken, position(scanner));
        } else {
            outcome->records++;
            if (scanner->record.repaired)
                count_fault(&outcome->repaired, position(scanner));
        }
        scanner->window.next = rs_bytes_end(scanner->record.text);
    }
    return false;
}

/* Moves from a broken member to the next wanted key, or else to the document's last brace. */
static void find_next_member(struct scanner *scanner)
{
    enum {
        LOOK_AHEAD = 128
    };
    struct rs_window *window = &scanner->window;

    for (window->next++;; window->next++) {
        while (window->end - window->next < LOOK_AHEAD && refill(scanner))
            continue;
        if (window->next >= window->end || scanner->status != RS_OK)
            return;

        struct rs_json_cursor after = cursor_at(scanner, window->next + 1);
        if (*window->next == '"'
                ? is_wanted_key(scanner, window->next)
                : *window->next == '}' && window->at_end && !rs_json_skip_space(&after))
            return;
    }
}

/* Takes one top-level member. For the array of records it stops after the opening bracket. */
static enum rs_json_verdict take_member(struct scanner *scanner, bool *is_array)
{
    struct rs_json_cursor cursor = cursor_at(scanner, scanner->window.next);
    struct rs_json_value key, value;
    enum rs_json_verdict verdict = rs_json_take_key(&cursor, &key);

    if (verdict != RS_JSON_WHOLE)
        return verdict;
    *is_array = rs_bytes_is(rs_json_bytes(key), scanner->scan->array_key) &&
                rs_json_expect(&cursor, '[') == RS_JSON_WHOLE;
    if (!*is_array) {
        verdict = rs_json_take_value(&cursor, &value);
        if (verdict != RS_JSON_WHOLE)
            return verdict;
        if (!rs_json_skip_space(&cursor) && !scanner->window.at_end)
            return RS_JSON_INCOMPLETE;
        if (cursor.p < cursor.end && !strchr(",}", *cursor.p))
            return RS_JSON_BROKEN;
        if (value.type != RS_JSON_ABSENT)
            scanner->scan->on_member(scanner->scan->context, key, value);
    }
    scanner->window.next = cursor.p;
    return RS_JSON_WHOLE;
}

/* Scans from after the opening brace to after the closing one. False if the text ends first. */
static bool scan_object(struct scanner *scanner)
{
    while (skip_filler(scanner, ',')) {
        if (*scanner->window.next == '}') {
            scanner->window.next++;
            return true;
        }

        bool is_array = false;
        enum rs_json_verdict verdict = take_member(scanner, &is_array);
        if (verdict == RS_JSON_TOO_DEEP)
            refuse_depth(scanner);
        if (verdict == RS_JSON_BROKEN) {
            count_fault(&scanner->outcome.broken_members, position(scanner));
            find_next_member(scanner);
        }
        if (verdict == RS_JSON_INCOMPLETE ? !refill(scanner) : is_array && !scan_array(scanner))
            return false;
    }
    return false;
}

static bool has_trailing_text(struct scanner *scanner)
{
    /* A killed writer on a network file system leaves NULs. */
    while (skip_filler(scanner, ' '))
        if (*scanner->window.next++ != '\0')
            return true;
    return false;
}

static void scan_document(struct scanner *scanner)
{
    struct rs_window *window = &scanner->window;

    if (!skip_filler(scanner, ' ')) {
        count_fault(&scanner->outcome.cut_off, position(scanner));
        return;
    }

    char opening = *window->next++;
    if (opening != '{' && opening != '[')
        scanner->status = rs_fail(scanner->error, RS_NOT_A_TRACE, "it is not JSON");
    else if (!(opening == '{' ? scan_object(scanner) : scan_array(scanner)))
        count_fault(&scanner->outcome.cut_off, rs_window_offset(window, window->end));
    else if (has_trailing_text(scanner))
        count_fault(&scanner->outcome.trailing, position(scanner) - 1);
}

enum rs_status rs_json_scan_file(const struct rs_file *file, const struct rs_json_scan *scan,
                                 struct rs_error *error, struct rs_json_outcome *outcome)
{
    struct scanner scanner = {.scan = scan, .error = error};
    size_t window_size = scan->window_size ? scan->window_size : RS_WINDOW_SIZE;
    struct rs_json_prescan prescan = {&scanner.keys, scan->scalar};
    struct rs_block_study study = rs_json_prescan_study(&prescan);

    rs_json_keys_init(&scanner.keys, scan->schema);
    scanner.status = rs_window_open(&scanner.window, file, window_size, error);
    if (scanner.status == RS_OK) {
        scanner.window.study = &study;
        scanner.predictor = scan->scalar ? NULL : rs_json_predictor_create(&scanner.keys);
        index_window(&scanner);
        scan_document(&scanner);

        const char *damage = rs_stream_damage(scanner.window.stream);
        snprintf(scanner.outcome.stream_damage, sizeof scanner.outcome.stream_damage, "%s",
                 damage ? damage : "");
    }
    rs_json_predictor_destroy(scanner.predictor);
    rs_window_close(&scanner.window);
    *outcome = scanner.outcome;
    return scanner.status;
}

static void warn_fault(struct rs_messages *warnings, const char *path, struct rs_json_fault fault,
                       const char *verb, const char *noun, const char *cause)
{
    if (fault.count > 0)
        rs_messages_add(warnings, path, "%s %" PRId64 " %s%s%s, %sat byte %" PRId64, verb,
                        fault.count, noun, rs_plural(fault.count), cause,
                        fault.count > 1 ? "the first " : "", fault.first_offset);
}

void rs_json_outcome_warn(const struct rs_json_outcome *outcome, const char *path,
                          struct rs_messages *warnings)
{
    warn_fault(warnings, path, outcome->broken, "skipped", "broken event", "");
    warn_fault(warnings, path, outcome->repaired, "repaired", "event",
               " with an unescaped quote or a missing value");
    warn_fault(warnings, path, outcome->broken_members, "skipped", "top-level value",
               " of invalid JSON");
    if (outcome->cut_off.count > 0 && outcome->stream_damage[0])
        rs_messages_add(warnings, path, "%s; read the %" PRId64 " whole events before that",
                        outcome->stream_damage, outcome->records);
    else if (outcome->cut_off.count > 0)
        rs_messages_add(warnings, path,
                        "the file is cut off at byte %" PRId64 "; read the %" PRId64
                        " whole events before that",
                        outcome->cut_off.first_offset, outcome->records);
    else if (outcome->stream_damage[0])
        rs_messages_add(warnings, path, "%s, so its text is unchecked and may be wrong",
                        outcome->stream_damage);
    if (outcome->trailing.count > 0)
        rs_messages_add(warnings, path, "ignored text after the end of the JSON, at byte %" PRId64,
                        outcome->trailing.first_offset);
}
