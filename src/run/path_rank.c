/* run/path_rank.c: finds a rank in a path: rank12, rank_12 or rank-12. */
#include "run/internal.h"

#include <ctype.h>
#include <strings.h>

/* tp_rank0 or local_rank3 is a position in a group, and lora_rank8 no process at all. */
static bool is_qualified(struct rs_bytes before)
{
    static const char *const qualifiers[] = {"local", "node", "tp", "pp",  "dp",
                                             "ep",    "cp",   "mp", "lora"};

    if (before.size > 0 && isalpha((unsigned char)before.data[before.size - 1]))
        return !rs_bytes_ends(before, "global") && !rs_bytes_ends(before, "world");
    before.size -= before.size > 0;
    for (size_t i = 0; i < RS_COUNT(qualifiers); i++) {
        size_t size = strlen(qualifiers[i]);

        if (rs_bytes_ends(before, qualifiers[i]) &&
            (before.size == size || !isalpha((unsigned char)before.data[before.size - size - 1])))
            return true;
    }
    return false;
}

static int32_t component_rank(struct rs_bytes component, bool must_be_whole)
{
    const char *end = rs_bytes_end(component);

    for (const char *p = component.data; end - p > 4; p++) {
        if (strncasecmp(p, "rank", 4) != 0 || is_qualified(rs_bytes_between(component.data, p)))
            continue;

        struct rs_bytes rest = rs_bytes_between(p + 4 + (p[4] == '_' || p[4] == '-'), end);
        int64_t rank = rs_take_int(&rest);
        if (rank >= 0 && rank <= RS_RANK_MAX &&
            (!must_be_whole || (p == component.data && rest.size == 0)))
            return (int32_t)rank;
    }
    return RS_NONE;
}

int32_t rs_path_rank(const char *path, size_t root_size)
{
    const char *end = path + strlen(path);

    for (bool is_file = true; end > path; is_file = false) {
        const char *slash = memrchr(path, '/', (size_t)(end - path));
        const char *start = slash ? slash + 1 : path;
        /* A folder that holds all the inputs is more likely named after the run than a rank. */
        int32_t rank =
            component_rank(rs_bytes_between(start, end), !is_file && end <= path + root_size);

        if (rank != RS_NONE)
            return rank;
        end = slash ? slash : path;
    }
    return RS_NONE;
}
