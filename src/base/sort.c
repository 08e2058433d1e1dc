/* base/sort.c: natural merge sort. */
#include "base/sort.h"

#include <string.h>

static inline bool precedes(const struct rs_key *a, const struct rs_key *b)
{
    return a->major != b->major ? a->major < b->major : a->minor < b->minor;
}

static size_t run_end(const struct rs_key *keys, size_t start, size_t count)
{
    size_t end = start + 1;

    while (end < count && !precedes(&keys[end], &keys[end - 1]))
        end++;
    return end < count ? end : count;
}

static size_t count_up_to(const struct rs_key *keys, size_t count, const struct rs_key *bound)
{
    size_t low = 0;

    while (low < count) {
        size_t middle = low + (count - low) / 2;

        if (precedes(bound, &keys[middle]))
            count = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Merges the runs [start, middle) and [middle, end), moving only the keys that interleave. */
static bool merge(struct rs_key *keys, size_t start, size_t middle, size_t end, rs_keys *spare)
{
    start += count_up_to(keys + start, middle - start, &keys[middle]);
    if (start == middle)
        return true;
    if (!RS_RESERVE(spare, middle - start))
        return false;

    struct rs_key *left = memcpy(spare->items, keys + start, (middle - start) * sizeof *keys);
    struct rs_key *left_end = left + (middle - start), *right = keys + middle, *out = keys + start;

    while (left < left_end && right < keys + end)
        *out++ = precedes(right, left) ? *right++ : *left++;
    memcpy(out, left, (size_t)(left_end - left) * sizeof *keys);
    return true;
}

void rs_keys_sort(rs_keys *keys)
{
    /* Pending runs, merged like the digits of a binary counter, which bounds their number. */
    size_t starts[64], pending = 0, seen = 0;
    rs_keys spare = {0};

    for (size_t end = 0; end < keys->count && !spare.failed;) {
        starts[pending++] = end;
        end = run_end(keys->items, end, keys->count);
        for (size_t carry = ++seen; pending > 1 && (carry % 2 == 0 || end == keys->count);
             carry /= 2) {
            pending--;
            if (!merge(keys->items, starts[pending - 1], starts[pending], end, &spare))
                break;
        }
    }
    keys->failed |= spare.failed;
    RS_VEC_FREE(&spare);
}

size_t rs_keys_count_up_to(const rs_keys *keys, int64_t major, int64_t minor)
{
    return count_up_to(keys->items, keys->count, &(struct rs_key){major, minor, 0});
}

const struct rs_key *rs_keys_last_up_to(const rs_keys *keys, int64_t major, int64_t minor)
{
    size_t count = rs_keys_count_up_to(keys, major, minor);

    return count > 0 && keys->items[count - 1].major == major ? &keys->items[count - 1] : NULL;
}
