/* run/team/wire.c: cuts messages into chunks, and spells numbers and texts. */
#include "run/team/wire.h"

int rs_tree_parent(const struct rs_team_seat *seat)
{
    return seat->process & (seat->process - 1);
}

int rs_tree_child(const struct rs_team_seat *seat, int position)
{
    int64_t step = (int64_t)1 << position, lowest_bit = seat->process & -seat->process;

    if ((seat->process > 0 && step >= lowest_bit) || seat->process + step >= seat->processes)
        return -1;
    return (int)(seat->process + step);
}

static void pass_down(const struct rs_wire *wire, size_t size)
{
    for (int i = 0, child; (child = rs_tree_child(wire->seat, i)) >= 0; i++)
        wire->mpi->send(child, (int)wire->tag, wire->chunk, size);
}

static void send_chunk(struct rs_wire *wire, bool is_last)
{
    wire->chunk[0] = is_last;
    if (wire->peer == RS_EVERYONE)
        pass_down(wire, wire->next);
    else
        wire->mpi->send(wire->peer, (int)wire->tag, wire->chunk, wire->next);
    wire->next = 1;
}

/* False after the last. */
static bool receive_chunk(struct rs_wire *wire)
{
    int from = wire->peer == RS_EVERYONE ? rs_tree_parent(wire->seat) : wire->peer;

    if (wire->chunk[0])
        return false;
    wire->size = wire->mpi->receive(from, (int)wire->tag, wire->chunk, RS_WIRE_CHUNK);
    wire->next = 1;
    if (wire->peer == RS_EVERYONE)
        pass_down(wire, wire->size);
    return true;
}

static void begin(struct rs_wire *wire, int peer, enum rs_tag tag, bool is_writing)
{
    wire->peer = peer;
    wire->tag = tag;
    wire->is_writing = is_writing;
    wire->next = wire->size = 1;
    wire->chunk[0] = false;
}

void rs_wire_write(struct rs_wire *wire, int to, enum rs_tag tag)
{
    begin(wire, to, tag, true);
}

void rs_wire_read(struct rs_wire *wire, int from, enum rs_tag tag)
{
    begin(wire, from, tag, false);
}

void rs_wire_end(struct rs_wire *wire)
{
    if (wire->is_writing)
        send_chunk(wire, true);
    else
        while (receive_chunk(wire))
            continue;
}

void rs_put_bytes(struct rs_wire *wire, const void *data, size_t size)
{
    for (const char *p = data; size > 0;) {
        if (wire->next == RS_WIRE_CHUNK)
            send_chunk(wire, false);

        size_t room = RS_WIRE_CHUNK - wire->next, piece = size < room ? size : room;
        memcpy(wire->chunk + wire->next, p, piece);
        wire->next += piece;
        p += piece;
        size -= piece;
    }
}

/* With NULL it skips. */
void rs_take_bytes(struct rs_wire *wire, void *data, size_t size)
{
    size_t done = 0;

    while (done < size && (wire->next < wire->size || receive_chunk(wire))) {
        size_t left = wire->size - wire->next, piece = size - done < left ? size - done : left;

        if (data)
            memcpy((char *)data + done, wire->chunk + wire->next, piece);
        wire->next += piece;
        done += piece;
    }
    if (data && done < size)
        memset((char *)data + done, 0, size - done);
}

/* Seven bits a byte. Null, the commonest cell, becomes 0, and a small number of either sign stays
 * small. */
void rs_put_number(struct rs_wire *wire, int64_t number)
{
    uint64_t rest = ((uint64_t)number << 1 ^ (number < 0 ? UINT64_MAX : 0)) + 1;

    do {
        if (wire->next == RS_WIRE_CHUNK)
            send_chunk(wire, false);
        wire->chunk[wire->next++] = (unsigned char)((rest & 0x7F) | (rest > 0x7F ? 0x80 : 0));
        rest >>= 7;
    } while (rest);
}

int64_t rs_take_number(struct rs_wire *wire)
{
    uint64_t code = 0;
    unsigned byte = 0x80;

    for (int shift = 0; byte & 0x80 && shift < 64; shift += 7) {
        while (wire->next == wire->size)
            if (!receive_chunk(wire))
                return 0;
        byte = wire->chunk[wire->next++];
        code |= (uint64_t)(byte & 0x7F) << shift;
    }
    code--;
    return (int64_t)(code >> 1 ^ (code & 1 ? UINT64_MAX : 0));
}

void rs_put_text(struct rs_wire *wire, const char *text)
{
    size_t size = text ? strlen(text) + 1 : 0;

    rs_put_number(wire, (int64_t)size);
    rs_put_bytes(wire, text, size);
}

const char *rs_take_text(struct rs_wire *wire, struct rs_arena *arena)
{
    size_t size = (size_t)rs_take_number(wire);

    if (size == 0)
        return NULL;

    char *text = RS_NEW(arena, char, size);
    rs_take_bytes(wire, text, size);
    return text ? text : "";
}
