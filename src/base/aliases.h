/* base/aliases.h: takes paths, and the names of hosts and users, out of text. */
#ifndef RS_BASE_ALIASES_H
#define RS_BASE_ALIASES_H

#include "base/intern.h"

/* A zeroed list knows no names, and still hides paths and IP addresses. */
struct rs_aliases {
    struct rs_strings names;
    RS_VEC(const char *) replacements; /* by a name's id, less one */
    size_t longest, host_count;
    struct rs_arena arena;
};

/* A name keeps the replacement that it got first. */
void rs_aliases_add(struct rs_aliases *aliases, struct rs_bytes name, const char *replacement);

/* Hosts become host1, host2 and so on, with or without their domain. Accepts NULL. */
void rs_aliases_add_host(struct rs_aliases *aliases, const char *host);

/* Adds the users whose home folders the text mentions. */
void rs_aliases_find_users(struct rs_aliases *aliases, const char *text);

/* Names are replaced where they are whole words. Of any other path only a file's name is left.
 * Gives `text` itself if nothing changes, and "" if the arena runs out. */
const char *rs_aliases_apply(const struct rs_aliases *aliases, const char *text,
                             struct rs_arena *arena);

bool rs_aliases_failed(const struct rs_aliases *aliases);
void rs_aliases_free(struct rs_aliases *aliases);

#endif
