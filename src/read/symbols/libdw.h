/* read/symbols/libdw.h: what the files of this folder share, and the functions of libdw. */
#ifndef RS_READ_SYMBOLS_LIBDW_H
#define RS_READ_SYMBOLS_LIBDW_H

#include "base/arena.h"
#include "base/library.h"
#include "base/sort.h"
#include "read/symbols/symbols.h"

#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>

/* clang-format off */
#define RS_LIBDW_FUNCTIONS(X) \
    X(dwfl_, begin) X(dwfl_, end) X(dwfl_, report_elf) X(dwfl_, report_end) \
    X(dwfl_, module_build_id) X(dwfl_, module_info) X(dwfl_, module_getsymtab) X(dwfl_, module_getsym_info) \
    X(dwfl_, module_getdwarf) X(dwfl_, build_id_find_debuginfo) \
    X(dwelf_, elf_begin) X(dwelf_, elf_gnu_build_id) X(, elf_end) \
    X(dwarf_, addrdie) X(dwarf_, get_units) X(dwarf_, haspc) X(dwarf_, child) X(dwarf_, siblingof) \
    X(dwarf_, tag) X(dwarf_, attr_integrate) X(dwarf_, formstring) X(dwarf_, formudata) \
    X(dwarf_, getsrc_die) X(dwarf_, linesrc) X(dwarf_, lineno) X(dwarf_, getsrcfiles) \
    X(dwarf_, filesrc)
/* clang-format on */

struct rs_libdw {
    RS_LIBDW_FUNCTIONS(RS_LIBRARY_POINTER)
};

struct rs_open_module {
    const struct rs_libdw *call;
    const char *problem; /* NULL if it is open */
    Dwfl *session;
    Dwfl_Module *handle;
    /* Those that were found so far. A search of a compilation unit takes milliseconds. */
    RS_VEC(struct rs_known_function {
        Dwarf_Die unit;
        Dwarf_Die function;
    })
    functions;
    /* As (start, size, index). libdw searches all of them for each address. */
    rs_keys symbols;
    bool has_listed_symbols;
};

/* lines.c */
struct rs_code_place rs_module_look_up(struct rs_open_module *module, uint64_t offset,
                                       struct rs_arena *arena);

#endif
