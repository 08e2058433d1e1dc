/* read/datum/pickle.c: decodes the part of Python's pickle format that is only data. */
#include "base/vec.h"
#include "read/datum/datum.h"

/* Named as in Python's pickletools. */
enum opcode {
    MARK = '(',
    EMPTY_TUPLE = ')',
    STOP = '.',
    BINBYTES = 'B',
    SHORT_BINBYTES = 'C',
    BINFLOAT = 'G',
    BININT = 'J',
    BININT1 = 'K',
    BININT2 = 'M',
    NONE = 'N',
    BINUNICODE = 'X',
    EMPTY_LIST = ']',
    APPEND = 'a',
    APPENDS = 'e',
    BINGET = 'h',
    LONG_BINGET = 'j',
    BINPUT = 'q',
    LONG_BINPUT = 'r',
    SETITEM = 's',
    TUPLE = 't',
    SETITEMS = 'u',
    EMPTY_DICT = '}',
    PROTO = 0x80,
    TUPLE1 = 0x85,
    TUPLE2 = 0x86,
    TUPLE3 = 0x87,
    NEWTRUE = 0x88,
    NEWFALSE = 0x89,
    LONG1 = 0x8a,
    SHORT_BINUNICODE = 0x8c,
    MEMOIZE = 0x94,
    FRAME = 0x95,
};

/* GLOBAL, INST, OBJ, REDUCE, BUILD, PERSID, BINPERSID, NEWOBJ, EXT1 to 4, NEWOBJ_EX and
 * STACK_GLOBAL. They are listed only to word the refusal. */
static const char running_opcodes[] = "cioRbPQ\x81\x82\x83\x84\x92\x93";

enum fault {
    SOUND,
    CUT_OFF,
    BROKEN,
    NOT_DATA
};

struct machine {
    const unsigned char *p, *end;
    struct rs_arena *arena;
    RS_VEC(struct rs_datum) stack, memo;
    RS_VEC(size_t) marks;
    enum fault fault;
};

static void fail(struct machine *machine, enum fault fault)
{
    machine->fault = machine->fault ? machine->fault : fault;
}

/* NULL if the file ends first. */
static const unsigned char *take(struct machine *machine, uint64_t size)
{
    if (size > (uint64_t)(machine->end - machine->p)) {
        fail(machine, CUT_OFF);
        return NULL;
    }
    machine->p += size;
    return machine->p - size;
}

static uint64_t take_unsigned(struct machine *machine, size_t size)
{
    const unsigned char *bytes = take(machine, size);
    uint64_t value = 0;

    for (size_t i = size; bytes && i-- > 0;)
        value = value << 8 | bytes[i];
    return value;
}

static void push_int(struct machine *machine, int64_t number)
{
    RS_PUSH(&machine->stack, (struct rs_datum){RS_DATUM_INT, .number = number});
}

/* An integer beyond 64 bits is unknown. */
static void push_signed(struct machine *machine, size_t size)
{
    uint64_t value = take_unsigned(machine, size);

    if (size > 0 && size < 8 && value >> (8 * size - 1))
        value |= UINT64_MAX << 8 * size;
    push_int(machine, size > 8 ? RS_UNKNOWN : (int64_t)value);
}

static void push_real(struct machine *machine)
{
    uint64_t bits = __builtin_bswap64(take_unsigned(machine, 8));
    struct rs_datum datum = {RS_DATUM_REAL};

    memcpy(&datum.real, &bits, sizeof bits);
    RS_PUSH(&machine->stack, datum);
}

static void push_text(struct machine *machine, size_t size_bytes)
{
    uint32_t size = (uint32_t)take_unsigned(machine, size_bytes);
    const unsigned char *text = take(machine, size);

    if (text)
        RS_PUSH(&machine->stack,
                (struct rs_datum){RS_DATUM_TEXT, size, .text = (const char *)text});
}

/* How many values lie above the latest mark, which is removed. */
static size_t pop_mark(struct machine *machine)
{
    if (machine->marks.count == 0 ||
        machine->marks.items[machine->marks.count - 1] > machine->stack.count) {
        fail(machine, BROKEN);
        return 0;
    }
    return machine->stack.count - machine->marks.items[--machine->marks.count];
}

static void make_container(struct machine *machine, enum rs_datum_type type, size_t count)
{
    if (count > machine->stack.count) {
        fail(machine, BROKEN);
        return;
    }

    struct rs_datum container = rs_datum_container(type, machine->arena);
    machine->stack.count -= count;
    if (count > 0)
        rs_datum_extend(container, machine->stack.items + machine->stack.count, count,
                        machine->arena);
    RS_PUSH(&machine->stack, container);
}

/* Moves the top `count` values into the container below them. */
static void fill_container(struct machine *machine, enum rs_datum_type type, size_t count)
{
    size_t first = machine->stack.count - count;

    if (count >= machine->stack.count || machine->stack.items[first - 1].type != type ||
        (type == RS_DATUM_MAP && count % 2 != 0)) {
        fail(machine, BROKEN);
        return;
    }
    rs_datum_extend(machine->stack.items[first - 1], machine->stack.items + first, count,
                    machine->arena);
    machine->stack.count = first;
}

/* Picklers number what they remember from 0 or 1, without gaps. */
static void remember(struct machine *machine, uint64_t slot)
{
    if (machine->stack.count == 0 || slot > machine->memo.count + 1) {
        fail(machine, BROKEN);
        return;
    }
    while (machine->memo.count <= slot)
        if (!RS_PUSH(&machine->memo, (struct rs_datum){0}))
            return;
    machine->memo.items[slot] = machine->stack.items[machine->stack.count - 1];
}

static void recall(struct machine *machine, uint64_t slot)
{
    if (slot < machine->memo.count)
        RS_PUSH(&machine->stack, machine->memo.items[slot]);
    else
        fail(machine, BROKEN);
}

static void step(struct machine *machine, enum opcode opcode)
{
    switch (opcode) {
    case PROTO:
    case FRAME:
        take(machine, opcode == PROTO ? 1 : 8);
        break;
    case MARK:
        RS_PUSH(&machine->marks, machine->stack.count);
        break;
    case NONE:
        RS_PUSH(&machine->stack, (struct rs_datum){0});
        break;
    case NEWTRUE:
    case NEWFALSE:
        push_int(machine, opcode == NEWTRUE);
        break;
    case BININT1:
    case BININT2:
        push_int(machine, (int64_t)take_unsigned(machine, opcode == BININT1 ? 1 : 2));
        break;
    case BININT:
    case LONG1:
        push_signed(machine, opcode == BININT ? 4 : take_unsigned(machine, 1));
        break;
    case BINFLOAT:
        push_real(machine);
        break;
    case SHORT_BINUNICODE:
    case SHORT_BINBYTES:
        push_text(machine, 1);
        break;
    case BINUNICODE:
    case BINBYTES:
        push_text(machine, 4);
        break;
    case EMPTY_DICT:
    case EMPTY_LIST:
    case EMPTY_TUPLE:
        make_container(machine, opcode == EMPTY_DICT ? RS_DATUM_MAP : RS_DATUM_LIST, 0);
        break;
    case TUPLE:
    case TUPLE1:
    case TUPLE2:
    case TUPLE3:
        make_container(machine, RS_DATUM_LIST,
                       opcode == TUPLE ? pop_mark(machine) : (size_t)opcode - TUPLE1 + 1);
        break;
    case APPEND:
    case APPENDS:
        fill_container(machine, RS_DATUM_LIST, opcode == APPEND ? 1 : pop_mark(machine));
        break;
    case SETITEM:
    case SETITEMS:
        fill_container(machine, RS_DATUM_MAP, opcode == SETITEM ? 2 : pop_mark(machine));
        break;
    case BINPUT:
    case LONG_BINPUT:
        remember(machine, take_unsigned(machine, opcode == BINPUT ? 1 : 4));
        break;
    case MEMOIZE:
        remember(machine, machine->memo.count);
        break;
    case BINGET:
    case LONG_BINGET:
        recall(machine, take_unsigned(machine, opcode == BINGET ? 1 : 4));
        break;
    default:
        fail(machine, opcode && strchr(running_opcodes, (char)opcode) ? NOT_DATA : BROKEN);
    }
}

enum rs_status rs_datum_from_pickle(struct rs_bytes bytes, struct rs_arena *arena,
                                    struct rs_error *error, struct rs_datum *root)
{
    const unsigned char *start = (const unsigned char *)bytes.data, *opcode = start;
    struct machine machine = {start, start + bytes.size, arena};
    enum rs_status status = RS_OK;

    while (!machine.fault && (opcode = take(&machine, 1)) && *opcode != STOP)
        step(&machine, *opcode);
    if (machine.stack.failed || machine.memo.failed || machine.marks.failed || arena->failed)
        status = rs_fail_memory(error);
    else if (machine.fault == CUT_OFF || !opcode)
        status = rs_fail(error, RS_BAD_INPUT, "it is cut off after %zu bytes", bytes.size);
    else if (machine.fault == NOT_DATA)
        status = rs_fail(error, RS_BAD_INPUT,
                         "the pickle would import or call something at byte %td, which plain "
                         "data never does; nothing was run",
                         opcode - start);
    else if (machine.fault || machine.stack.count != 1)
        status = rs_fail(error, RS_BAD_INPUT, "the pickle is broken at byte %td (opcode 0x%02x)",
                         opcode - start, *opcode);
    else
        *root = machine.stack.items[0];
    RS_VEC_FREE(&machine.stack);
    RS_VEC_FREE(&machine.memo);
    RS_VEC_FREE(&machine.marks);
    return status;
}
