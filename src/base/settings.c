/* base/settings.c: the values given for options. */
#include "base/settings.h"

#include "base/number.h"

#include <inttypes.h>

const struct rs_option *rs_option_find(const struct rs_option *options, const char *name)
{
    for (; options && options->name; options++)
        if (strcmp(options->name, name) == 0)
            return options;
    return NULL;
}

enum rs_status rs_settings_add(struct rs_settings *settings, const char *name, const char *value,
                               struct rs_error *error)
{
    struct rs_setting setting = {
        rs_arena_copy(&settings->arena, rs_bytes_of(name)),
        rs_arena_copy(&settings->arena, rs_bytes_of(value ? value : "")),
    };

    return !settings->arena.failed && RS_PUSH(&settings->list, setting) ? RS_OK
                                                                        : rs_fail_memory(error);
}

const char *rs_settings_next(const struct rs_settings *settings, const char *name, size_t *position)
{
    while (*position < settings->list.count) {
        struct rs_setting setting = settings->list.items[(*position)++];

        if (strcmp(setting.name, name) == 0)
            return setting.value;
    }
    return NULL;
}

const char *rs_settings_text(const struct rs_settings *settings, const char *name)
{
    const char *last = NULL;
    size_t position = 0;

    for (const char *value; (value = rs_settings_next(settings, name, &position));)
        last = value;
    return last;
}

enum rs_status rs_settings_int(const struct rs_settings *settings, const char *name,
                               int64_t smallest, struct rs_error *error, int64_t *value)
{
    const char *text = rs_settings_text(settings, name);

    if (!text)
        return RS_OK;

    int64_t parsed = rs_parse_int(rs_bytes_of(text));
    if (parsed < smallest)
        return rs_fail(error, RS_BAD_USAGE,
                       "--%s takes a whole number from %" PRId64 " up, not '%s'", name, smallest,
                       text);
    *value = parsed;
    return RS_OK;
}

enum rs_status rs_settings_choose(const char *name, struct rs_bytes word,
                                  const char *const *choices, struct rs_error *error,
                                  size_t *choice)
{
    for (size_t i = 0; choices[i]; i++) {
        if (rs_bytes_is_nocase(word, choices[i])) {
            *choice = i;
            return RS_OK;
        }
    }

    struct rs_arena arena = {0};
    struct rs_suggestion suggestion = {rs_arena_copy(&arena, word)};
    const char *list = "";

    for (size_t i = 0; choices[i]; i++) {
        const char *joint = i == 0 ? "" : choices[i + 1] ? ", " : " or ";

        rs_suggestion_offer(&suggestion, choices[i]);
        list = rs_arena_printf(&arena, "%s%s%s", list, joint, choices[i]);
    }
    rs_fail(error, RS_BAD_USAGE, "--%s takes %s, not '%s'%s", name, list, suggestion.typed,
            suggestion.best ? rs_arena_printf(&arena, "; did you mean '%s'?", suggestion.best)
                            : "");
    rs_arena_free(&arena);
    return RS_BAD_USAGE;
}

void rs_settings_free(struct rs_settings *settings)
{
    RS_VEC_FREE(&settings->list);
    rs_arena_free(&settings->arena);
}
