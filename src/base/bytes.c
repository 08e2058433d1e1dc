/* base/bytes.c: questions about text. */
#include "base/bytes.h"

#include <ctype.h>
#include <fnmatch.h>
#include <strings.h>

bool rs_bytes_is_nocase(struct rs_bytes bytes, const char *text)
{
    /* Most texts differ at once, in more than the bit of the case. */
    if (bytes.size > 0 && (bytes.data[0] ^ text[0]) & ~0x20)
        return false;
    return bytes.size == strlen(text) && strncasecmp(bytes.data, text, bytes.size) == 0;
}

bool rs_bytes_ends(struct rs_bytes bytes, const char *suffix)
{
    size_t size = strlen(suffix);

    return bytes.size >= size && memcmp(rs_bytes_end(bytes) - size, suffix, size) == 0;
}

bool rs_bytes_contains(struct rs_bytes bytes, const char *text)
{
    return memmem(bytes.data, bytes.size, text, strlen(text)) != NULL;
}

struct rs_bytes rs_bytes_after(struct rs_bytes bytes, const char *text)
{
    const char *found = memmem(bytes.data, bytes.size, text, strlen(text));
    const char *end = rs_bytes_end(bytes);

    return rs_bytes_between(found ? found + strlen(text) : end, end);
}

struct rs_bytes rs_bytes_trim(struct rs_bytes bytes)
{
    const char *start = bytes.data, *end = rs_bytes_end(bytes);

    while (start < end && rs_is_space(*start))
        start++;
    while (start < end && rs_is_space(end[-1]))
        end--;
    return rs_bytes_between(start, end);
}

bool rs_bytes_split(struct rs_bytes *rest, char separator, struct rs_bytes *field)
{
    if (rest->size == 0)
        return false;

    const char *end = rs_bytes_end(*rest);
    const char *found = memchr(rest->data, separator, rest->size);

    *field = rs_bytes_between(rest->data, found ? found : end);
    *rest = rs_bytes_between(found ? found + 1 : end, end);
    return true;
}

size_t rs_utf8_fit(struct rs_bytes text, size_t most)
{
    size_t kept = text.size < most ? text.size : most;

    while (kept < text.size && kept > 0 && (text.data[kept] & 0xC0) == 0x80)
        kept--;
    return kept;
}

size_t rs_utf8_length(struct rs_bytes bytes)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *p = (const unsigned char *)bytes.data;

    if (bytes.size == 0)
        return 0;
    if (p[0] < 0x80)
        return 1;

    size_t length = p[0] >= 0xF8 ? 0 : p[0] >= 0xF0 ? 4 : p[0] >= 0xE0 ? 3 : p[0] >= 0xC0 ? 2 : 0;
    if (length == 0 || length > bytes.size)
        return 0;

    uint32_t code = p[0] & (0x7Fu >> length);
    for (size_t i = 1; i < length; i++) {
        if ((p[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (p[i] & 0x3F);
    }
    bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code < smallest[length] || code > 0x10FFFF || surrogate ? 0 : length;
}

int rs_compare_natural(const char *a, const char *b)
{
    const char *p = a, *q = b;

    while (*p && *q) {
        if (!rs_is_digit(*p) || !rs_is_digit(*q)) {
            if (*p != *q)
                break;
            p++, q++;
            continue;
        }
        p += strspn(p, "0");
        q += strspn(q, "0");

        size_t p_digits = strspn(p, "0123456789"), q_digits = strspn(q, "0123456789");
        if (p_digits != q_digits)
            return p_digits < q_digits ? -1 : 1;

        int order = memcmp(p, q, p_digits);
        if (order != 0)
            return order;
        p += p_digits, q += q_digits;
    }
    return *p != *q ? (unsigned char)*p - (unsigned char)*q : strcmp(a, b);
}

bool rs_name_matches(const char *filter, const char *name)
{
    if (strcasestr(name, filter))
        return true;
    return strpbrk(filter, "*?") && fnmatch(filter, name, FNM_CASEFOLD | FNM_NOESCAPE) == 0;
}

enum {
    WORD_MAX = 48
};

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Insertions, deletions, substitutions and swaps of neighbours each count one. */
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size)
{
    size_t cost[WORD_MAX + 1][WORD_MAX + 1] = {{0}};

    for (size_t i = 0; i <= a_size; i++) {
        for (size_t j = 0; j <= b_size; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            bool same = tolower((unsigned char)a[i - 1]) == tolower((unsigned char)b[j - 1]);
            size_t best = smaller(cost[i - 1][j], cost[i][j - 1]) + 1;

            best = smaller(best, cost[i - 1][j - 1] + !same);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = smaller(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[a_size][b_size];
}

void rs_suggestion_offer(struct rs_suggestion *suggestion, const char *candidate)
{
    size_t typed_size = strlen(suggestion->typed), size = strlen(candidate);

    if (typed_size > WORD_MAX || size > WORD_MAX)
        return;

    size_t distance = edit_distance(suggestion->typed, typed_size, candidate, size);
    bool begins_it = typed_size >= 3 && strncmp(suggestion->typed, candidate, typed_size) == 0;
    bool near = begins_it || distance <= (typed_size <= 4 ? 1u : 2u);

    if (near && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

const char *rs_path_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}
