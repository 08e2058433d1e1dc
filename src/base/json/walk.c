/* base/json/walk.c: restarts a token that the window's end has cut. */
#include "base/json/walk.h"

#include <inttypes.h>
#include <stdio.h>

typedef enum rs_json_verdict token_taker(struct rs_json_cursor *cursor,
                                         struct rs_json_value *token);

void rs_json_walk_open(struct rs_json_walk *walk, const struct rs_file *file,
                       struct rs_error *error)
{
    walk->error = error;
    walk->status = rs_window_open(&walk->window, file, RS_WINDOW_SIZE, error);
}

static void fail(struct rs_json_walk *walk, enum rs_json_verdict verdict)
{
    walk->status =
        rs_fail(walk->error, RS_BAD_INPUT, "%s at byte %" PRId64 ", so the rest is missing",
                verdict == RS_JSON_INCOMPLETE ? "the file is cut off" : "the JSON is broken",
                rs_window_offset(&walk->window, walk->window.next));
}

static bool take(struct rs_json_walk *walk, token_taker *taker, struct rs_json_value *token)
{
    struct rs_window *window = &walk->window;

    while (walk->status == RS_OK) {
        struct rs_json_cursor cursor = {window->next, window->end};
        enum rs_json_verdict verdict = taker(&cursor, token);

        if (verdict == RS_JSON_WHOLE && token->type != RS_JSON_ABSENT) {
            window->next = cursor.p;
            return true;
        }
        if (verdict == RS_JSON_INCOMPLETE && !window->at_end)
            walk->status = rs_window_refill(window, walk->error);
        else
            fail(walk, verdict);
    }
    return false;
}

/* The next byte that is no space, without taking it. */
static enum rs_json_verdict peek(struct rs_json_cursor *cursor, struct rs_json_value *token)
{
    if (!rs_json_skip_space(cursor))
        return RS_JSON_INCOMPLETE;
    *token = (struct rs_json_value){cursor->p, 1, RS_JSON_BARE};
    return RS_JSON_WHOLE;
}

bool rs_json_walk_enter(struct rs_json_walk *walk, char opening)
{
    struct rs_json_value next;

    if (!take(walk, peek, &next) || *next.data != opening)
        return false;
    walk->window.next++;
    return true;
}

void rs_json_walk_expect(struct rs_json_walk *walk, char opening)
{
    if (!rs_json_walk_enter(walk, opening) && walk->status == RS_OK)
        fail(walk, RS_JSON_BROKEN);
}

bool rs_json_walk_has_more(struct rs_json_walk *walk, char closing)
{
    rs_json_walk_enter(walk, ',');
    return !rs_json_walk_enter(walk, closing) && walk->status == RS_OK;
}

bool rs_json_walk_take_key(struct rs_json_walk *walk, struct rs_json_value *key)
{
    return rs_json_walk_has_more(walk, '}') && take(walk, rs_json_take_key, key);
}

bool rs_json_walk_next_key(struct rs_json_walk *walk, char key[RS_JSON_WALK_KEY_SIZE])
{
    struct rs_json_value token;

    if (!rs_json_walk_take_key(walk, &token))
        return false;
    snprintf(key, RS_JSON_WALK_KEY_SIZE, "%.*s", (int)token.size, token.data);
    return true;
}

bool rs_json_walk_take_value(struct rs_json_walk *walk, struct rs_json_value *value)
{
    return take(walk, rs_json_take_value, value);
}

enum rs_status rs_json_walk_close(struct rs_json_walk *walk)
{
    rs_window_close(&walk->window);
    return walk->status;
}
