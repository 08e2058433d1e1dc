/* base/settings.h: named options, declared beside their help, and the values given for them. */
#ifndef RS_BASE_SETTINGS_H
#define RS_BASE_SETTINGS_H

#include "base/arena.h"
#include "base/vec.h"

struct rs_option {
    const char *name;  /* without dashes */
    const char *value; /* its placeholder in help; NULL for a flag */
    const char *help;
    char letter; /* 0 if it has no short form */
};

/* The option called `name` in a list that ends in {0}, or NULL. The list may be NULL. */
const struct rs_option *rs_option_find(const struct rs_option *options, const char *name);

struct rs_setting {
    const char *name, *value;
};

/* A zeroed list is empty. It owns copies of its strings. */
struct rs_settings {
    RS_VEC(struct rs_setting) list;
    struct rs_arena arena;
};

/* `value` is NULL for a flag. */
enum rs_status rs_settings_add(struct rs_settings *settings, const char *name, const char *value,
                               struct rs_error *error);

/* The last value given, "" for a flag, or NULL. */
const char *rs_settings_text(const struct rs_settings *settings, const char *name);

static inline bool rs_settings_has(const struct rs_settings *settings, const char *name)
{
    return rs_settings_text(settings, name) != NULL;
}

/* Each value of a repeated option in turn, then NULL. `position` starts as 0. */
const char *rs_settings_next(const struct rs_settings *settings, const char *name,
                             size_t *position);

/* Leaves `value` alone if the option was not given. */
enum rs_status rs_settings_int(const struct rs_settings *settings, const char *name,
                               int64_t smallest, struct rs_error *error, int64_t *value);

/* The position of `word` in `choices`, which ends in NULL; else a message that lists them. */
enum rs_status rs_settings_choose(const char *name, struct rs_bytes word,
                                  const char *const *choices, struct rs_error *error,
                                  size_t *choice);

void rs_settings_free(struct rs_settings *settings);

#endif
