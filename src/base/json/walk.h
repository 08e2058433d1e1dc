/* base/json/walk.h: steps through nested JSON of any size, holding one small value at a time.
 * After a failure, every step is false. */
#ifndef RS_BASE_JSON_WALK_H
#define RS_BASE_JSON_WALK_H

#include "base/json/value.h"
#include "base/window.h"

enum {
    RS_JSON_WALK_KEY_SIZE = 32
};

struct rs_json_walk {
    struct rs_window window;
    struct rs_error *error;
    enum rs_status status;
};

void rs_json_walk_open(struct rs_json_walk *walk, const struct rs_file *file,
                       struct rs_error *error);

/* Steps into the next value, if that starts with `opening`. */
bool rs_json_walk_enter(struct rs_json_walk *walk, char opening);

/* The same, but anything else is a failure. */
void rs_json_walk_expect(struct rs_json_walk *walk, char opening);

/* Moves to the container's next item, or past its `closing`. */
bool rs_json_walk_has_more(struct rs_json_walk *walk, char closing);

/* Moves to the value of an object's next member. The key lives until the next step. */
bool rs_json_walk_take_key(struct rs_json_walk *walk, struct rs_json_value *key);

/* The same with a copy of the key, which is cut if it is long. */
bool rs_json_walk_next_key(struct rs_json_walk *walk, char key[RS_JSON_WALK_KEY_SIZE]);

/* The value lives until the next step. */
bool rs_json_walk_take_value(struct rs_json_walk *walk, struct rs_json_value *value);

/* Tells whether the walk failed. */
enum rs_status rs_json_walk_close(struct rs_json_walk *walk);

#endif
