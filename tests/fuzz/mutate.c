/* tests/fuzz/mutate.c: changes whole numbers and lines. Most changed bytes only break the syntax,
 * and so never reach an analysis. */
#include "base/bytes.h"
#include "base/status.h"
#include "harness.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);
/* Weak, so that a target can bring its own. */
__attribute__((weak, visibility("default"))) size_t
LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);

struct span {
    size_t start, end;
};

static struct span number_from(const uint8_t *data, size_t size, size_t at)
{
    while (at < size && !rs_is_digit((char)data[at]))
        at++;

    struct span span = {at, at};
    while (span.start > 0 && rs_is_digit((char)data[span.start - 1]))
        span.start--;
    while (span.end < size && rs_is_digit((char)data[span.end]))
        span.end++;
    return span;
}

static struct span line_around(const uint8_t *data, size_t size, size_t at)
{
    const uint8_t *before = memrchr(data, '\n', at), *after = memchr(data + at, '\n', size - at);

    return (struct span){before ? (size_t)(before - data) + 1 : 0,
                         after ? (size_t)(after - data) + 1 : size};
}

static size_t replace(uint8_t *data, size_t size, size_t capacity, struct span old,
                      const void *text, size_t length)
{
    uint8_t copy[1024];
    size_t changed = size - (old.end - old.start) + length;

    if (length > sizeof copy || changed > capacity)
        return size;
    memcpy(copy, text, length);
    memmove(data + old.start + length, data + old.end, size - old.end);
    memcpy(data + old.start, copy, length);
    return changed;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    /* clang-format off */
    static const char *const edges[] = {
        "0", "1", "2", "3", "-1", "65536", "1073741823", "2147483647", "4294967296",
        /* The latest time in ms, us and ns, and the ends of 64 bits. */
        "4611686018427", "4000000000000000", "4000000000000000000", "-2000000000000000",
        "9223372036854775807", "-9223372036854775807"};
    /* clang-format on */

    if (size == 0 || seed % 3 == 0 || memchr(data, '\0', size))
        return LLVMFuzzerMutate(data, size, capacity);

    size_t here = (size_t)rand_r(&seed) % size, there = (size_t)rand_r(&seed) % size;
    const char *edge = edges[(size_t)rand_r(&seed) % RS_COUNT(edges)];
    struct span number = number_from(data, size, here), other = number_from(data, size, there);
    struct span line = line_around(data, size, here), source = line_around(data, size, there);

    switch (rand_r(&seed) % 6) {
    case 0:
        return replace(data, size, capacity, line, "", 0);
    case 1:
        return replace(data, size, capacity, (struct span){line.start, line.start},
                       data + source.start, source.end - source.start);
    case 2:
        return replace(data, size, capacity, number, data + other.start, other.end - other.start);
    default:
        return replace(data, size, capacity, number, edge, strlen(edge));
    }
}
