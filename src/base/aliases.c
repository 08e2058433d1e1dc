/* base/aliases.c: one pass over a text, which tries each word as a name, an address and a path. */
#include "base/aliases.h"

#include "base/lookup.h"

#include <ctype.h>

static const char around_paths[] = " \t\n'\"()[]<>,;:=";

void rs_aliases_add(struct rs_aliases *aliases, struct rs_bytes name, const char *replacement)
{
    if (rs_strings_intern(&aliases->names, name) <= aliases->replacements.count)
        return;
    RS_PUSH(&aliases->replacements, rs_arena_copy(&aliases->arena, rs_bytes_of(replacement)));
    if (name.size > aliases->longest)
        aliases->longest = name.size;
}

/* NULL if it is not known. */
static const char *replacement_of(const struct rs_aliases *aliases, struct rs_bytes name)
{
    uint32_t id = rs_strings_find(&aliases->names, name);

    return id > 0 && id <= aliases->replacements.count ? aliases->replacements.items[id - 1] : NULL;
}

void rs_aliases_add_host(struct rs_aliases *aliases, const char *host)
{
    if (!host || !*host || replacement_of(aliases, rs_bytes_of(host)))
        return;

    /* The start of an address is no name. */
    bool is_address = host[strspn(host, "0123456789.")] == '\0';
    struct rs_bytes name = {host, is_address ? strlen(host) : strcspn(host, ".")};
    const char *alias = replacement_of(aliases, name);

    if (!alias)
        alias = rs_arena_printf(&aliases->arena, "host%zu", ++aliases->host_count);
    rs_aliases_add(aliases, name, alias);
    rs_aliases_add(aliases, rs_bytes_of(host), alias);
}

void rs_aliases_find_users(struct rs_aliases *aliases, const char *text)
{
    static const char *const homes[] = {"/home/", "/homes/", "/users/", "/Users/"};

    for (size_t i = 0; i < RS_COUNT(homes); i++) {
        for (const char *p = text; (p = strstr(p, homes[i])); p++) {
            const char *user = p + strlen(homes[i]);
            size_t size = strcspn(user, "/ ");

            /* Some sites sort their homes into folders of one letter. */
            if (size == 1 && user[1] == '/')
                size = strcspn(user += 2, "/ ");
            if (user[size] == '/')
                rs_aliases_add(aliases, (struct rs_bytes){user, size}, "user");
        }
    }
}

/* What stands for the text up to `end`; NULL if nothing does. */
struct match {
    const char *replacement, *end;
};

static bool is_in_word(char c)
{
    return isalnum((unsigned char)c);
}

static struct match match_name(const struct rs_aliases *aliases, const char *start)
{
    for (const char *end = start + strnlen(start, aliases->longest); end > start; end--) {
        const char *replacement = is_in_word(*end) && is_in_word(end[-1])
                                      ? NULL
                                      : replacement_of(aliases, rs_bytes_between(start, end));

        if (replacement)
            return (struct match){replacement, end};
    }
    return (struct match){0};
}

static struct match match_address(const char *start)
{
    const char *end = start;

    for (int part = 0; part < 4; part++) {
        size_t digits = strspn(end, "0123456789");

        if (digits < 1 || digits > 3 || (part < 3 && end[digits] != '.'))
            return (struct match){0};
        end += digits + (part < 3);
    }
    return (struct match){"address", end};
}

/* The folders of a file, or all of an absolute path that names none. Names like jit(f)/dot and
 * GB/s are neither. */
static struct match match_path(const char *start)
{
    const char *end = start + strcspn(start, around_paths);
    const char *slash = memrchr(start, '/', (size_t)(end - start));

    if (!slash || slash + 1 == end)
        return (struct match){slash && slash > start && strchr("/~", *start) ? "..." : NULL, end};

    const char *dot = memrchr(slash, '.', (size_t)(end - slash));
    if (dot && isalpha((unsigned char)dot[1]))
        return (struct match){".../", slash + 1};
    return (struct match){strchr("/~", *start) ? "..." : NULL, end};
}

static struct match match_at(const struct rs_aliases *aliases, const char *text, const char *start)
{
    struct match best = {0};

    if (start > text && is_in_word(start[-1]))
        return best;
    best = match_name(aliases, start);
    if (!best.replacement)
        best = match_address(start);
    /* What follows a closing bracket goes on a name, as in jit(f)/dot. */
    if (start == text || (strchr(around_paths, start[-1]) && !strchr(")]>", start[-1]))) {
        struct match path = match_path(start);

        if (path.replacement && (!best.replacement || path.end > best.end))
            return path;
    }
    return best;
}

const char *rs_aliases_apply(const struct rs_aliases *aliases, const char *text,
                             struct rs_arena *arena)
{
    RS_VEC(char) hidden = {0};
    bool has_changed = false;

    for (const char *p = text; *p;) {
        struct match match = match_at(aliases, text, p);

        for (const char *c = match.replacement; c && *c; c++)
            RS_PUSH(&hidden, *c);
        if (!match.replacement)
            RS_PUSH(&hidden, *p);
        has_changed |= match.replacement != NULL;
        p = match.replacement ? match.end : p + 1;
    }
    arena->failed |= hidden.failed;
    if (has_changed)
        text = hidden.count > 0
                   ? rs_arena_copy(arena, (struct rs_bytes){hidden.items, hidden.count})
                   : "";
    RS_VEC_FREE(&hidden);
    return text;
}

bool rs_aliases_failed(const struct rs_aliases *aliases)
{
    return aliases->names.failed || aliases->replacements.failed || aliases->arena.failed;
}

void rs_aliases_free(struct rs_aliases *aliases)
{
    rs_strings_free(&aliases->names);
    RS_VEC_FREE(&aliases->replacements);
    rs_arena_free(&aliases->arena);
}
