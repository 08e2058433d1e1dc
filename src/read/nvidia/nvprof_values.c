/* read/nvidia/nvprof_values.c: nvprof's spelling of quantities, devices and names. */
#include "read/nvidia/nvprof_csv.h"

#include <strings.h>

static const char NANOSECONDS[] = "ns", BYTES[] = "bytes";

int32_t rs_nvprof_device(struct rs_bytes text)
{
    size_t open = text.size;

    if (text.size < 3 || text.data[text.size - 1] != ')')
        return RS_NONE;
    while (open > 0 && text.data[open - 1] != '(')
        open--;
    return rs_cuda_device(rs_parse_int((struct rs_bytes){text.data + open, text.size - 1 - open}));
}

struct rs_nvprof_unit rs_nvprof_unit(struct rs_bytes text)
{
    static const struct {
        const char *name;
        struct rs_nvprof_unit unit;
    } units[] = {
        {"", {""}},
        {"%", {"%"}},
        {"ns", {NANOSECONDS}},
        {"us", {NANOSECONDS, 3}},
        {"ms", {NANOSECONDS, 6}},
        {"s", {NANOSECONDS, 9}},
        {"B", {BYTES}},
        {"KB", {BYTES, 0, 10}},
        {"MB", {BYTES, 0, 20}},
        {"GB", {BYTES, 0, 30}},
        {"TB", {BYTES, 0, 40}},
        {"B/s", {"bytes/s"}},
        {"KB/s", {"bytes/s", 0, 10}},
        {"MB/s", {"bytes/s", 0, 20}},
        {"GB/s", {"bytes/s", 0, 30}},
        {"TB/s", {"bytes/s", 0, 40}},
    };

    for (size_t i = 0; i < RS_COUNT(units); i++)
        if (rs_bytes_is_nocase(text, units[i].name))
            return units[i].unit;
    return (struct rs_nvprof_unit){NULL};
}

static struct rs_nvprof_unit column_unit(const struct rs_nvprof *file, int position)
{
    return (size_t)position < file->headings.count ? file->headings.items[position].unit
                                                   : (struct rs_nvprof_unit){""};
}

/* With aggregation off, a value is a list of one for each instance: `[ 3 4 ]`. */
static struct rs_amount sum_of_list(struct rs_bytes list)
{
    struct rs_amount sum = rs_amount_of(0);
    struct rs_bytes rest = {list.data + 1, list.size - 1 - rs_bytes_ends(list, "]")}, item;

    while (rs_bytes_split(&rest, ' ', &item)) {
        item.size -= rs_bytes_ends(item, ",");
        if (item.size > 0)
            sum = rs_amount_add(sum, rs_amount_parse(item, 0));
    }
    return sum;
}

static struct rs_amount parse_number(struct rs_bytes text, char separator, int shift)
{
    const char *comma = memchr(text.data, ',', text.size);
    char copy[64];

    if (!comma || text.size > sizeof copy)
        return rs_amount_parse(text, shift);
    /* 1,234 may be a thousand and more. */
    if (separator != ';' && rs_bytes_end(text) - comma == 4)
        return RS_NO_AMOUNT;
    memcpy(copy, text.data, text.size);
    copy[comma - text.data] = '.';
    return rs_amount_parse((struct rs_bytes){copy, text.size}, shift);
}

struct rs_amount rs_nvprof_amount(const struct rs_nvprof *file, int position,
                                  struct rs_nvprof_unit *unit)
{
    struct rs_bytes text = rs_csv_field(&file->csv, position);
    int32_t level = rs_nvprof_device(text); /* `Low (1)` is spelled like a device */
    size_t size = text.size;

    *unit = column_unit(file, position);
    if (level != RS_NONE)
        return rs_amount_of(level);
    if (rs_bytes_starts(text, "["))
        return sum_of_list(text);
    while (size > 0 && !rs_is_digit(text.data[size - 1]))
        size--;
    if (size > 0 && size < text.size)
        *unit =
            rs_nvprof_unit(rs_bytes_trim((struct rs_bytes){text.data + size, text.size - size}));
    if (!unit->base)
        return RS_NO_AMOUNT;

    struct rs_amount amount =
        parse_number((struct rs_bytes){text.data, size}, file->csv.separator, unit->shift);
    return unit->binary_shift ? rs_amount_of_real(ldexp(amount.real, unit->binary_shift)) : amount;
}

static int64_t rounded(struct rs_amount amount)
{
    if (amount.exact != RS_UNKNOWN)
        return amount.exact >= 0 ? amount.exact : RS_UNKNOWN;
    return amount.real >= 0 && amount.real < 0x1p62 ? llround(amount.real) : RS_UNKNOWN;
}

static int64_t quantity(const struct rs_nvprof *file, int position, const char *base)
{
    struct rs_nvprof_unit unit;

    if (rs_csv_field(&file->csv, position).size == 0)
        return RS_UNKNOWN;

    struct rs_amount amount = rs_nvprof_amount(file, position, &unit);
    return unit.base == base ? rounded(amount) : RS_UNKNOWN;
}

int64_t rs_nvprof_ns(const struct rs_nvprof *file, int position)
{
    struct rs_nvprof_unit unit = column_unit(file, position);
    struct rs_bytes text = rs_csv_field(&file->csv, position);

    if (unit.base != NANOSECONDS || text.size == 0)
        return quantity(file, position, NANOSECONDS);

    /* nvprof always prints six decimals, so in microseconds three too many for the fast parser. */
    if (unit.shift == 3 && text.size > 7 && text.data[text.size - 7] == '.') {
        int64_t picoseconds = rs_parse_padded_decimal(text, 6);

        if (picoseconds >= 0)
            return picoseconds / 1000 + (picoseconds % 1000 >= 500);
    }

    int64_t ns = rs_csv_decimal(&file->csv, position, unit.shift);
    return ns >= 0 ? ns : quantity(file, position, NANOSECONDS);
}

int64_t rs_nvprof_bytes(const struct rs_nvprof *file, int position)
{
    enum {
        MILLION = 1000000
    };
    struct rs_nvprof_unit unit = column_unit(file, position);
    int64_t millionths = unit.base == BYTES ? rs_csv_decimal(&file->csv, position, 6) : RS_UNKNOWN;

    if (millionths < 0 || millionths >= INT64_MAX >> (unit.binary_shift + 1))
        return quantity(file, position, BYTES);
    return ((millionths << unit.binary_shift) + MILLION / 2) / MILLION;
}

int64_t rs_nvprof_take_id(struct rs_bytes *name)
{
    if (name->size < 5 || name->data[name->size - 1] != ']')
        return RS_UNKNOWN;

    size_t first = name->size - 1;
    while (first > 2 && rs_is_digit(name->data[first - 1]))
        first--;

    int64_t id = rs_parse_int((struct rs_bytes){name->data + first, name->size - 1 - first});
    if (id == RS_UNKNOWN || memcmp(name->data + first - 2, " [", 2) != 0)
        return RS_UNKNOWN;
    name->size = first - 2;
    return id;
}

static bool starts_nocase(struct rs_bytes text, const char *prefix)
{
    return text.size >= strlen(prefix) && strncasecmp(text.data, prefix, strlen(prefix)) == 0;
}

enum rs_kind rs_nvprof_kind(struct rs_bytes name)
{
    if (!rs_bytes_starts(name, "["))
        return RS_KIND_KERNEL;
    if (starts_nocase(name, "[CUDA memcpy") || starts_nocase(name, "[Unified Memory Memcpy"))
        return RS_KIND_COPY;
    return starts_nocase(name, "[CUDA memset") ? RS_KIND_MEMSET : RS_KIND_DEVICE_MARK;
}
