/* read/nvidia/nccl_lines.c: takes NCCL's log lines apart. */
#include "read/nvidia/nccl_lines.h"

enum {
    ORIGIN_MAX = 128
};

static bool is_in_origin(char c)
{
    return rs_is_digit(c) || (unsigned char)((c | 0x20) - 'a') < 26 || c == '-' || c == '_' ||
           c == '.';
}

void rs_nccl_lines_open(struct rs_lines *lines, const struct rs_file *file, struct rs_error *error)
{
    rs_lines_open(lines, file, error);
    lines->marker = RS_NCCL_MARKER;
}

/* Takes the origin and the device that end at `close`. */
static bool split_before(struct rs_bytes text, const char *close, struct rs_nccl_line *line)
{
    const char *open = close;
    while (open > text.data && *open != '[')
        open--;
    if (open == text.data)
        return false;
    line->device = rs_bytes_between(open + 1, close);

    const char *start = open - 1;
    for (int colons = 0; start > text.data && open - start < ORIGIN_MAX; start--)
        if (!is_in_origin(start[-1]) && (start[-1] != ':' || ++colons > 2))
            break;
    line->origin = rs_bytes_between(start, open - 1);
    return true;
}

bool rs_nccl_split_line(const struct rs_lines *lines, struct rs_nccl_line *line)
{
    struct rs_nccl_line next;

    if (!lines->marked || !split_before(lines->text, lines->marked, line))
        return false;
    line->message =
        rs_bytes_between(lines->marked + strlen(RS_NCCL_MARKER), rs_bytes_end(lines->text));

    /* The next message's host is glued to this one's last word, so the cut comes after both. */
    const char *colon = lines->next_marked && split_before(line->message, lines->next_marked, &next)
                            ? memchr(next.origin.data, ':', next.origin.size)
                            : NULL;
    line->has_glued_end = colon;
    if (colon)
        line->message = rs_bytes_between(line->message.data, colon);
    return true;
}

bool rs_nccl_split_origin(struct rs_bytes origin, struct rs_bytes *host, int64_t *pid,
                          int64_t *thread)
{
    if (!rs_bytes_split(&origin, ':', host))
        return false;
    *pid = rs_take_int(&origin);
    *thread = rs_nccl_skip(&origin, ":") ? rs_take_int(&origin) : RS_UNKNOWN;
    return host->size > 0 && *pid != RS_UNKNOWN && *thread != RS_UNKNOWN;
}

static int64_t take_hex(struct rs_bytes *text)
{
    uint64_t value = 0;
    size_t i = rs_bytes_starts(*text, "0x") ? 2 : 0;

    for (; i < text->size; i++) {
        unsigned char c = (unsigned char)text->data[i];

        if (!rs_is_digit((char)c) && (unsigned char)((c | 0x20) - 'a') >= 6)
            break;
        value = value << 4 | ((c & 15u) + 9 * (c >> 6));
    }
    *text = (struct rs_bytes){text->data + i, text->size - i};
    return (int64_t)value;
}

int64_t rs_nccl_hex_after(struct rs_bytes text, const char *label)
{
    text = rs_bytes_after(text, label);
    return take_hex(&text);
}

/* Moves past a value, whatever it is, and the `label` after it. */
static inline bool skip_to(struct rs_bytes *text, const char *label)
{
    const char *space = memchr(text->data, ' ', text->size);

    *text = rs_bytes_between(space ? space : rs_bytes_end(*text), rs_bytes_end(*text));
    return rs_nccl_skip(text, label);
}

static inline bool take_labelled(struct rs_bytes *text, const char *label, int64_t *number)
{
    uint64_t value = 0;

    if (!rs_nccl_skip(text, label))
        return false;

    size_t digits = (size_t)(rs_take_padded_digits(text->data, &value) - text->data);
    if (digits == 0 || digits > 18 || digits > text->size)
        return false;
    *text = (struct rs_bytes){text->data + digits, text->size - digits};
    *number = (int64_t)value;
    return true;
}

bool rs_nccl_parse_call(struct rs_bytes text, struct rs_nccl_call *call)
{
    static const int64_t type_bytes[] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};
    int64_t count, type;

    if (!skip_to(&text, " sendbuff ") || !skip_to(&text, " recvbuff ") || !skip_to(&text, " "))
        return false;
    /* RCCL prints one more buffer. */
    if (rs_nccl_skip(&text, "acc ") && !skip_to(&text, " "))
        return false;
    if (!take_labelled(&text, "count ", &count) || !take_labelled(&text, " datatype ", &type) ||
        !rs_nccl_skip(&text, " op ") || !skip_to(&text, " root "))
        return false;
    if (!take_labelled(&text, "", &call->root))
        call->root = RS_NONE;
    if (!skip_to(&text, " comm "))
        return false;
    call->comm = take_hex(&text);
    call->bytes =
        rs_multiply(count, (uint64_t)type < RS_COUNT(type_bytes) ? type_bytes[type] : RS_UNKNOWN);
    if (!take_labelled(&text, " [nranks=", &call->size))
        call->size = RS_UNKNOWN;
    return rs_bytes_starts(text, call->size == RS_UNKNOWN ? " stream" : "]");
}

void rs_nccl_parse_choice(struct rs_bytes message, struct rs_nccl_calls *calls)
{
    struct rs_bytes rest = rs_bytes_after(message, "-> Algo "), name = rest;

    rs_bytes_split(&rest, ' ', &name);
    calls->algorithm = RS_ALGORITHM_OTHER;
    if (rs_bytes_is(name, "1") || rs_bytes_is_nocase(name, "ring"))
        calls->algorithm = RS_ALGORITHM_RING;
    else if (rs_bytes_is(name, "0") || rs_bytes_is_nocase(name, "tree"))
        calls->algorithm = RS_ALGORITHM_TREE;
    rest = rs_bytes_after(rest, "={");

    int64_t first = rs_take_int(&rest);
    int64_t last = rs_nccl_skip(&rest, "..") ? rs_take_int(&rest) : RS_UNKNOWN;
    bool is_stated =
        first >= 0 && last >= first && last < RS_NCCL_CHANNELS_MAX && rs_bytes_starts(rest, "}");
    calls->first_channel = is_stated ? (int32_t)first : 0;
    calls->channel_count = is_stated ? (int32_t)(last - first + 1) : 0;
}
