/* read/symbols/lines.c: looks an address up in a module's debug information, or else its symbols.
 */
#include "read/symbols/libdw.h"

#include "base/demangle.h"

#include <dwarf.h>

enum {
    NESTING_MAX = 64
};

struct search {
    const struct rs_libdw *call;
    Dwarf_Addr address;
    Dwarf_Die unit;
    Dwarf_Die functions[NESTING_MAX]; /* the one that was compiled, then those inlined into it */
    size_t depth;
};

static bool holds(const struct search *search, Dwarf_Die *entry)
{
    return search->call->haspc(entry, search->address) == 1;
}

/* Clang writes no table of the units' addresses. */
static bool find_unit(struct search *search, Dwarf *debug)
{
    if (search->call->addrdie(debug, search->address, &search->unit))
        return true;
    for (Dwarf_CU *unit = NULL;
         search->call->get_units(debug, unit, &unit, NULL, NULL, &search->unit, NULL) == 0;)
        if (holds(search, &search->unit))
            return true;
    return false;
}

/* Goes down to the innermost entry that holds the address. Namespaces and Fortran's modules have no
 * addresses of their own, so they are all searched. */
static void find_functions(struct search *search, Dwarf_Die *within)
{
    const struct rs_libdw *call = search->call;
    Dwarf_Die open[NESTING_MAX];
    size_t count = call->child(within, open) == 0;

    while (count > 0 && search->depth < NESTING_MAX) {
        Dwarf_Die entry = open[count - 1];
        int tag = call->tag(&entry);
        bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        bool is_found = (is_function || tag == DW_TAG_lexical_block) && holds(search, &entry);

        count -= call->siblingof(&entry, &open[count - 1]) != 0;
        if (is_found && is_function)
            search->functions[search->depth++] = entry;
        if (is_found)
            count = 0;
        if ((is_found || tag == DW_TAG_namespace || tag == DW_TAG_module) && count < NESTING_MAX)
            count += call->child(&entry, &open[count]) == 0;
    }
}

static bool search_module(struct search *search, struct rs_open_module *module, Dwarf *debug)
{
    for (size_t i = module->functions.count; i-- > 0;) {
        struct rs_known_function *known = &module->functions.items[i];

        if (holds(search, &known->function)) {
            search->unit = known->unit;
            search->functions[search->depth++] = known->function;
            find_functions(search, &known->function);
            return true;
        }
    }
    if (!find_unit(search, debug))
        return false;
    find_functions(search, &search->unit);
    if (search->depth > 0)
        RS_PUSH(&module->functions, (struct rs_known_function){search->unit, search->functions[0]});
    return true;
}

static const char *text_of(const struct search *search, Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;

    return search->call->formstring(search->call->attr_integrate(entry, name, &attribute));
}

static Dwarf_Word number_of(const struct search *search, Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;

    return search->call->formudata(search->call->attr_integrate(entry, name, &attribute),
                                   &number) == 0
               ? number
               : 0;
}

static bool is_of_standard_library(const char *file)
{
    return file && (strstr(file, "/usr/include/") || strstr(file, "/include/c++/") ||
                    strstr(file, "/lib/gcc/") || strstr(file, "/lib/clang/"));
}

static const char *plain_name(const char *symbol, struct rs_arena *arena)
{
    if (!symbol || !*symbol)
        return NULL;

    /* After these come a version, or the compiler's mark of a copy. */
    const char *bare =
        rs_arena_copy(arena, (struct rs_bytes){symbol, strcspn(symbol + 1, "@.") + 1});
    char *name = (char *)rs_arena_copy(arena, rs_bytes_of(rs_demangle(bare, arena)));
    struct rs_bytes whole = rs_bytes_of(name);

    if (arena->failed)
        return NULL;
    if (rs_bytes_ends(whole, ") const"))
        name[whole.size - strlen(" const")] = '\0';
    rs_shorten_symbol(name);
    return name + (strncmp(name, "void ", 5) == 0 ? 5 : 0);
}

static const char *function_name(const struct search *search, Dwarf_Die *function,
                                 struct rs_arena *arena)
{
    const char *mangled = text_of(search, function, DW_AT_linkage_name);

    /* Only that has a C++ function's class and namespace. */
    return plain_name(
        mangled && strncmp(mangled, "_Z", 2) == 0 ? mangled : text_of(search, function, DW_AT_name),
        arena);
}

static struct rs_code_place line_in(const char *file, int64_t line)
{
    return file && line > 0 && line <= INT32_MAX ? (struct rs_code_place){NULL, file, (int32_t)line}
                                                 : (struct rs_code_place){0};
}

static struct rs_code_place call_of(struct search *search, Dwarf_Die *inlined)
{
    Dwarf_Files *files;
    size_t count;

    if (search->call->getsrcfiles(&search->unit, &files, &count) != 0)
        return (struct rs_code_place){0};
    return line_in(
        search->call->filesrc(files, number_of(search, inlined, DW_AT_call_file), NULL, NULL),
        (int64_t)number_of(search, inlined, DW_AT_call_line));
}

/* What is inlined from the standard library counts for the line that uses it. */
static struct rs_code_place place_found(struct search *search, struct rs_arena *arena)
{
    Dwarf_Line *line = search->call->getsrc_die(&search->unit, search->address);
    struct rs_code_place *places = RS_NEW(arena, struct rs_code_place, search->depth + 1);
    size_t first = 0;
    int number = 0;

    if (!places)
        return (struct rs_code_place){0};
    search->call->lineno(line, &number);
    places[0] = line_in(line ? search->call->linesrc(line, NULL, NULL) : NULL, number);
    for (size_t i = 0; i < search->depth; i++) {
        Dwarf_Die *function = &search->functions[search->depth - 1 - i];

        places[i].function = function_name(search, function, arena);
        if (i + 1 < search->depth) {
            places[i + 1] = call_of(search, function);
            places[i].outer = &places[i + 1];
        }
    }
    while (places[first].outer && is_of_standard_library(places[first].file))
        first++;
    return places[first];
}

static void list_symbols(struct rs_open_module *module)
{
    int count = module->call->module_getsymtab(module->handle);

    for (int i = 0; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr start;

        if (module->call->module_getsym_info(module->handle, i, &symbol, &start, NULL, NULL,
                                             NULL) &&
            GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size > 0 &&
            symbol.st_shndx != SHN_UNDEF)
            RS_PUSH(&module->symbols,
                    (struct rs_key){(int64_t)start, (int64_t)symbol.st_size, (uint32_t)i});
    }
    rs_keys_sort(&module->symbols);
    module->has_listed_symbols = true;
}

/* In a stripped file the symbol before an address is often another function's. */
static const char *symbol_around(struct rs_open_module *module, uint64_t offset)
{
    GElf_Sym symbol;
    GElf_Addr start;

    if (!module->has_listed_symbols)
        list_symbols(module);

    size_t begun = rs_keys_count_up_to(&module->symbols, (int64_t)offset, INT64_MAX);
    const struct rs_key *last = begun > 0 ? &module->symbols.items[begun - 1] : NULL;
    return last && offset - (uint64_t)last->major < (uint64_t)last->minor
               ? module->call->module_getsym_info(module->handle, (int)last->item, &symbol, &start,
                                                  NULL, NULL, NULL)
               : NULL;
}

struct rs_code_place rs_module_look_up(struct rs_open_module *module, uint64_t offset,
                                       struct rs_arena *arena)
{
    Dwarf_Addr bias = 0;
    Dwarf *debug = module->call->module_getdwarf(module->handle, &bias);
    struct search search = {module->call, offset - bias};
    struct rs_code_place place = {0};

    if (debug && search_module(&search, module, debug))
        place = place_found(&search, arena);
    if (!place.function)
        place.function = plain_name(symbol_around(module, offset), arena);
    arena->failed |= module->functions.failed || module->symbols.failed;
    return place;
}
