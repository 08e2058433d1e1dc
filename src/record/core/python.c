/* record/core/python.c: reads the frames of CPython 3.8 to 3.14.
 *
 * Its API would need the interpreter's lock, which bindings give up before they call, and taking
 * that could block the program. A thread's own frames hold still while it is in C, so they are read
 * in place. */
#include "record/core/core.h"
#include "record/core/places.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    FIRST_MINOR = 8,
    MAX_FRAMES = 64,
    MAX_TEXT = 512,
    TYPE_OFFSET = 8,    /* in any object */
    LENGTH_OFFSET = 16, /* in a string */
    STATE_OFFSET = 32,
    NO_LINK = -1
};

/* Offsets in bytes, from each version's headers. */
static const struct layout {
    int16_t frame, current;              /* in a thread's state, and in what that points to */
    int16_t previous, code, instruction; /* in a frame */
    int16_t file, function, first_line;  /* in a code object */
    int16_t bytecode;                    /* there too; 0 if `instruction` is an index */
    int16_t index_bytes;                 /* what such an index counts */
    int16_t ascii_text, other_text;      /* in a string */
} layouts[] = {
    {24, NO_LINK, 24, 32, 104, 104, 112, 40, 0, 1, 48, 72},
    {24, NO_LINK, 24, 32, 104, 104, 112, 40, 0, 1, 48, 72},
    {24, NO_LINK, 24, 32, 96, 104, 112, 40, 0, 2, 48, 72},
    {56, 8, 48, 32, 56, 112, 128, 72, 184, 0, 48, 72},
    {56, 0, 8, 0, 56, 112, 128, 68, 192, 0, 40, 56},
    {72, NO_LINK, 8, 0, 56, 112, 128, 68, 200, 0, 40, 56},
    {72, NO_LINK, 8, 0, 56, 112, 128, 68, 208, 0, 40, 56},
};

static const struct layout *_Atomic layout;
static const char *(*_Atomic this_thread_state)(void);
static int (*_Atomic line_of)(const char *code, int offset);
static const void *_Atomic code_type;

void rs_python_find(void)
{
    if (layout)
        return;

    const char *(*get_version)(void) = (const char *(*)(void))dlsym(RTLD_DEFAULT, "Py_GetVersion");
    const char *version = get_version ? get_version() : "";
    size_t index =
        strncmp(version, "3.", 2) ? SIZE_MAX : strtoul(version + 2, NULL, 10) - FIRST_MINOR;

    if (index < sizeof layouts / sizeof *layouts && !strstr(version, "free-threading")) {
        this_thread_state =
            (const char *(*)(void))dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState");
        line_of = (int (*)(const char *, int))dlsym(RTLD_DEFAULT, "PyCode_Addr2Line");
        code_type = dlsym(RTLD_DEFAULT, "PyCode_Type");
        if (this_thread_state && line_of && code_type)
            layout = &layouts[index];
    }
    dlerror(); /* our failed search is not the program's */
}

bool rs_python_is_here(void)
{
    return layout;
}

/* Through the kernel, a bad address gives zeros in place of a crash. */
RS_INLINE void peek(const char *object, int offset, void *copy, size_t size, bool warily)
{
    if (object && !warily)
        memcpy(copy, object + offset, size);
    else if (!object || process_vm_readv(getpid(), &(struct iovec){copy, size}, 1,
                                         &(struct iovec){(char *)object + offset, size}, 1,
                                         0) != (ssize_t)size)
        memset(copy, 0, size);
}

RS_INLINE const char *pointer_at(const char *object, int offset, bool warily)
{
    const char *pointer;

    peek(object, offset, &pointer, sizeof pointer, warily);
    return pointer;
}

static int32_t int_at(const char *object, int offset, bool warily)
{
    int32_t number;

    peek(object, offset, &number, sizeof number, warily);
    return number;
}

static size_t encode(uint32_t character, char *out)
{
    size_t more = (size_t)(character >= 0x80) + (character >= 0x800) + (character >= 0x10000);

    out[0] = (char)(more ? 0xff80 >> more | character >> 6 * more : character);
    for (size_t i = 1; i <= more; i++)
        out[i] = (char)(0x80 | (character >> 6 * (more - i) & 0x3f));
    return more + 1;
}

/* A string as UTF-8. Of a long one, the end. */
static void copy_text(const char *string, char text[MAX_TEXT], bool warily)
{
    uint32_t state = (uint32_t)int_at(string, STATE_OFFSET, warily);
    uint32_t length = (uint32_t)int_at(string, LENGTH_OFFSET, warily), width = state >> 2 & 7;
    bool is_compact = state >> 5 & 1, is_ascii = state >> 6 & 1;
    uint32_t room = is_ascii ? MAX_TEXT - 1 : MAX_TEXT / 4 - 1,
             kept = length < room ? length : room;
    char raw[MAX_TEXT];
    size_t used = 0;

    if (!is_compact || width == 0 || width > 4 || (is_ascii && width > 1) || length > INT16_MAX)
        kept = length = 0;
    peek(string,
         (is_ascii ? layout->ascii_text : layout->other_text) + (int)((length - kept) * width), raw,
         (size_t)kept * width, warily);
    for (size_t i = 0; i < kept; i++) {
        uint32_t character = 0;

        memcpy(&character, raw + i * width, width);
        used += encode(character & (is_ascii ? 0x7f : 0x1fffff), text + used);
    }
    text[used] = '\0';
}

static bool names_library(const char *path)
{
    static const char *const frameworks[] = {"/mpi4py/", "/torch/", "/numpy/",  "/scipy/",
                                             "/cupy/",   "/jax/",   "/triton/", "/h5py/",
                                             "<frozen ", "<shim>"};

    for (size_t i = 0; i < sizeof frameworks / sizeof *frameworks; i++)
        if (strstr(path, frameworks[i]))
            return true;
    /* From 3.13 on, the interpreter's own frame around a constructor has this for its file. */
    if (strcmp(path, "__init__") == 0)
        return true;
    return strstr(path, "/lib/python3") && !strstr(path, "-packages/");
}

static bool is_library(const char *file, bool warily)
{
    /* Each holds a string's address, and the answer in the lowest bit. */
    static _Atomic uintptr_t answers[RS_CACHE_SLOTS];
    _Atomic uintptr_t *slot = &answers[rs_place_mix(0, (uintptr_t)file) % RS_CACHE_SLOTS];
    uintptr_t known = atomic_load_explicit(slot, memory_order_relaxed);

    if ((known & ~(uintptr_t)1) != (uintptr_t)file) {
        char path[MAX_TEXT];

        copy_text(file, path, warily);
        known = (uintptr_t)file | names_library(path);
        atomic_store_explicit(slot, known, memory_order_relaxed);
    }
    return known & 1;
}

size_t rs_python_places(struct rs_python_place *places, size_t room, bool interrupted)
{
    const struct layout *at = layout;
    const char *frame = at ? pointer_at(this_thread_state(), at->frame, interrupted) : NULL;
    struct rs_python_place innermost = {0};
    size_t count = 0;

    if (frame && at->current != NO_LINK)
        frame = pointer_at(frame, at->current, interrupted);
    for (int i = 0; frame && count < room && i < MAX_FRAMES;
         i++, frame = pointer_at(frame, at->previous, interrupted)) {
        const char *code = pointer_at(frame, at->code, interrupted);
        struct rs_python_place place = {code - ((uintptr_t)code & 3), -1}; /* 3.14 tags it */

        if (pointer_at(place.code, TYPE_OFFSET, interrupted) != code_type)
            continue;
        if (!interrupted && at->bytecode)
            place.offset =
                (int32_t)(pointer_at(frame, at->instruction, false) - place.code - at->bytecode);
        else if (!interrupted)
            place.offset = int_at(frame, at->instruction, false) * at->index_bytes;
        innermost = innermost.code ? innermost : place;
        if (!is_library(pointer_at(place.code, at->file, interrupted), interrupted))
            places[count++] = place;
    }
    if (count == 0 && innermost.code)
        places[count++] = innermost;
    return count;
}

struct rs_rec_frame rs_python_frame(struct rs_python_place place)
{
    bool warily = place.offset < 0;
    struct rs_rec_frame frame = {0};
    char text[MAX_TEXT];

    if (pointer_at(place.code, TYPE_OFFSET, warily) != code_type)
        return frame;

    int line =
        warily ? int_at(place.code, layout->first_line, true) : line_of(place.code, place.offset);
    frame.line = line > 0 ? (uint32_t)line : 0;
    copy_text(pointer_at(place.code, layout->file, warily), text, warily);
    frame.file = rs_recorder_name(text);
    copy_text(pointer_at(place.code, layout->function, warily), text, warily);
    frame.function = rs_recorder_name(text);
    return frame;
}

uint64_t rs_python_hash(struct rs_python_place place)
{
    bool warily = place.offset < 0;
    uint64_t hash = rs_place_mix((uintptr_t)place.code, (uint64_t)place.offset << 48);

    hash = rs_place_mix(hash, (uintptr_t)pointer_at(place.code, layout->file, warily));
    hash = rs_place_mix(hash, (uintptr_t)pointer_at(place.code, layout->function, warily));
    return rs_place_mix(hash, (uint32_t)int_at(place.code, layout->first_line, warily));
}
