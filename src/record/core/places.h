/* record/core/places.h: turns addresses and Python's frames into what a recording stores.
 * Call none of this with the core's lock. */
#ifndef RS_RECORD_CORE_PLACES_H
#define RS_RECORD_CORE_PLACES_H

#include "record/format.h"

/* ---- modules.c ---- */

enum rs_code_role {
    RS_CODE_PROGRAM,
    RS_CODE_RECORDER,
    RS_CODE_BINDING, /* it only passes the program's calls on */
    RS_CODE_PYTHON,  /* it runs for Python code, whose line says more */
};

/* Of an address outside every module, the frame is zero. */
enum rs_code_role rs_modules_locate(uintptr_t address, struct rs_rec_frame *frame);

/* Whether a library whose file's name starts so is loaded. */
bool rs_modules_have(const char *file_start);

/* ---- python.c ---- */

struct rs_python_place {
    const char *code; /* a code object; NULL if the thread runs no Python */
    int32_t offset;   /* of the instruction, in bytes; negative for the function as a whole */
};

/* Looks for an interpreter of a version that we know. The rest finds nothing before this. */
void rs_python_find(void);
bool rs_python_is_here(void);

/* The calling thread's innermost frames, leaving out those of Python's library and of frameworks
 * unless there are no others. Returns how many. With `interrupted`, it is safe in a signal handler.
 */
size_t rs_python_places(struct rs_python_place *places, size_t room, bool interrupted);

/* With a negative offset, this is safe even if the code object has been freed. */
struct rs_rec_frame rs_python_frame(struct rs_python_place place);

/* Differs for a new code object at the address of a freed one. */
uint64_t rs_python_hash(struct rs_python_place place);

static inline uint64_t rs_place_mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

#endif
