/* read/symbols/symbols.c: opens the files that still are what ran, and remembers the answers. */
#include "read/symbols/libdw.h"

#include "base/intern.h"
#include "base/tuples.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct rs_symbols {
    pthread_mutex_t lock; /* libdw is not safe for threads */
    struct rs_libdw call;
    bool has_tried_loading;
    struct rs_error loading;
    struct rs_strings identities;
    struct rs_tuples module_numbers, place_numbers; /* one more than an index */
    RS_VEC(struct rs_open_module *) modules;
    RS_VEC(struct rs_code_place) places;
    struct rs_arena arena;
};

struct rs_symbols *rs_symbols_create(void)
{
    struct rs_symbols *symbols = calloc(1, sizeof *symbols);

    if (symbols)
        pthread_mutex_init(&symbols->lock, NULL);
    return symbols;
}

void rs_symbols_destroy(struct rs_symbols *symbols)
{
    if (!symbols)
        return;
    for (size_t i = 0; i < symbols->modules.count; i++) {
        if (symbols->modules.items[i]->session)
            symbols->call.end(symbols->modules.items[i]->session);
        RS_VEC_FREE(&symbols->modules.items[i]->functions);
        RS_VEC_FREE(&symbols->modules.items[i]->symbols);
    }
    RS_VEC_FREE(&symbols->modules);
    RS_VEC_FREE(&symbols->places);
    rs_tuples_free(&symbols->module_numbers);
    rs_tuples_free(&symbols->place_numbers);
    rs_strings_free(&symbols->identities);
    rs_arena_free(&symbols->arena);
    pthread_mutex_destroy(&symbols->lock);
    free(symbols);
}

/* A recording may name any path, and opening a device can have effects. Negative on failure. */
static int open_regular_file(const char *path, struct stat *status)
{
    return stat(path, status) == 0 && S_ISREG(status->st_mode)
               ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
               : -1;
}

static struct rs_bytes build_id_of(const struct rs_open_module *module)
{
    const unsigned char *bits = NULL;
    GElf_Addr address;
    int size = module->call->module_build_id(module->handle, &bits, &address);

    return size > 0 ? (struct rs_bytes){(const char *)bits, (size_t)size} : rs_bytes_of("");
}

static bool has_build_id_of(const struct rs_open_module *module, int file)
{
    Elf *elf = module->call->elf_begin(file);
    const void *bits = NULL;
    ssize_t size = elf ? module->call->elf_gnu_build_id(elf, &bits) : 0;
    bool is_same =
        size > 0 && rs_bytes_equal(build_id_of(module), (struct rs_bytes){bits, (size_t)size});

    module->call->elf_end(elf);
    return is_same;
}

/* Under /usr/lib/debug by its build id, or beside the file by the name that that gives. libdw's
 * usual search would go on to ask servers. */
static int find_debug_file(Dwfl_Module *handle, void **context, const char *name, Dwarf_Addr base,
                           const char *path, const char *link, GElf_Word checksum, char **found)
{
    static const char *const folders[] = {"", ".debug/"};
    const struct rs_open_module *module = *context;
    int file = module->call->build_id_find_debuginfo(handle, context, name, base, path, link,
                                                     checksum, found);

    for (size_t i = 0; file < 0 && path && link && i < RS_COUNT(folders); i++) {
        char beside[PATH_MAX];
        struct stat status;

        snprintf(beside, sizeof beside, "%.*s%s%s", (int)(rs_path_name(path) - path), path,
                 folders[i], link);
        file = open_regular_file(beside, &status);
        if (file >= 0 && !has_build_id_of(module, file)) {
            close(file);
            file = -1;
        }
    }
    return file;
}

/* Returns the problem, or NULL. */
static const char *open_module(struct rs_open_module *module, const struct rs_module *wanted)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_debug_file};
    const struct rs_libdw *call = module->call;
    struct stat status;
    int file = open_regular_file(wanted->path, &status);
    void **context;

    if (file < 0)
        return "it cannot be read here";
    module->session = call->begin(&callbacks);
    if (module->session)
        module->handle = call->report_elf(module->session, "", wanted->path, file, 0, true);
    if (!module->handle) {
        close(file);
        return "it has changed since it ran";
    }
    call->report_end(module->session, NULL, NULL);
    call->module_info(module->handle, &context, NULL, NULL, NULL, NULL, NULL, NULL);
    *context = module;

    bool is_same = wanted->build_id.size > 0 ? rs_bytes_equal(wanted->build_id, build_id_of(module))
                                             : status.st_size == wanted->file_bytes &&
                                                   status.st_mtime == wanted->modified_s;
    return is_same ? NULL : "it has changed since it ran";
}

/* Returns the problem, or NULL. */
static const char *load_library(struct rs_symbols *symbols)
{
    static const char *const names[] = {RS_LIBDW_FUNCTIONS(RS_LIBRARY_NAME) NULL};

    if (!symbols->has_tried_loading)
        rs_library_load("libdw.so.1", names, "that needs libdw (Debian: libdw1)", &symbols->loading,
                        &symbols->call);
    symbols->has_tried_loading = true;
    return *symbols->loading.message ? symbols->loading.message : NULL;
}

/* 0 if memory has run out. */
static int64_t module_number(struct rs_symbols *symbols, const struct rs_module *wanted)
{
    int64_t *number = rs_tuples_at(
        &symbols->module_numbers,
        RS_TUPLE(rs_strings_intern(&symbols->identities, rs_bytes_of(wanted->path)),
                 rs_strings_intern(&symbols->identities, wanted->build_id), wanted->file_bytes,
                 wanted->build_id.size > 0 ? 0 : wanted->modified_s));
    struct rs_open_module *module =
        *number ? NULL : RS_NEW(&symbols->arena, struct rs_open_module, 1);

    if (module && RS_PUSH(&symbols->modules, module)) {
        module->call = &symbols->call;
        module->problem = load_library(symbols);
        module->problem = module->problem ? module->problem : open_module(module, wanted);
        *number = (int64_t)symbols->modules.count;
    }
    return symbols->identities.failed || symbols->module_numbers.entries.failed ? 0 : *number;
}

static bool find(struct rs_symbols *symbols, const struct rs_module *wanted, uint64_t offset,
                 struct rs_code_place *place)
{
    int64_t number = module_number(symbols, wanted);

    if (number == 0)
        return false;

    struct rs_open_module *module = symbols->modules.items[number - 1];
    int64_t *known = rs_tuples_at(&symbols->place_numbers, RS_TUPLE(number, (int64_t)offset));
    if (!*known && RS_PUSH(&symbols->places,
                           module->problem ? (struct rs_code_place){.problem = module->problem}
                                           : rs_module_look_up(module, offset, &symbols->arena)))
        *known = (int64_t)symbols->places.count;
    if (!*known || symbols->arena.failed || symbols->place_numbers.entries.failed)
        return false;
    *place = symbols->places.items[*known - 1];
    return true;
}

bool rs_symbols_find(struct rs_symbols *symbols, const struct rs_module *module, uint64_t offset,
                     struct rs_code_place *place)
{
    pthread_mutex_lock(&symbols->lock);

    bool succeeded = find(symbols, module, offset, place);
    pthread_mutex_unlock(&symbols->lock);
    return succeeded;
}
