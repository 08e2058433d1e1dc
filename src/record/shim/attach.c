/* record/shim/attach.c: see attach.h.
 *
 * The runtime's symbol table, in memory, is given the wrappers' addresses. So every search, by the
 * loader or by dlsym, goes as it would have gone, and gives a wrapper exactly where it would have
 * given the runtime's function. The references that are bound already are changed to match. */
#include "record/shim/attach.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

static struct rs_image runtime;

static int compare_symbols(const void *a, const void *b)
{
    return strcmp((*(struct rs_replacement *const *)a)->symbol,
                  (*(struct rs_replacement *const *)b)->symbol);
}

static struct rs_replacement *replacement_of(const char *symbol)
{
    const struct rs_replacement *wanted = &(struct rs_replacement){symbol};
    struct rs_replacement **found =
        bsearch(&wanted, rs_attachment.replacements, rs_attachment.count,
                sizeof(struct rs_replacement *), compare_symbols);

    return found ? *found : NULL;
}

/* NULL unless the library is of this back end's runtime. */
static const struct rs_runtime *kind_of(const struct rs_image *image)
{
    for (size_t i = 0; i < RS_RUNTIMES; i++)
        if (strcmp(rs_runtimes[i].backend, rs_attachment.backend) == 0 &&
            rs_runtime_has(&rs_runtimes[i], image))
            return &rs_runtimes[i];
    return NULL;
}

/* ---- Finding the runtime ---- */

struct copies {
    struct rs_image first;
    const char *second_path;
};

static int find_copies(struct dl_phdr_info *library, size_t size, void *context)
{
    struct copies *copies = context;
    struct rs_image image = rs_image_of(library);

    (void)size;
    if (!kind_of(&image) || !rs_image_find(&image, rs_attachment.essential))
        return 0;
    if (copies->first.path)
        copies->second_path = image.path;
    else
        copies->first = image;
    return copies->second_path != NULL;
}

/* ---- Redirecting ---- */

struct redirection {
    uintptr_t lowest, highest; /* of the real functions */
    int error;
};

/* A library that is named like the runtime, but is not another copy, counts as a part of it. */
static int redirect_symbols(struct dl_phdr_info *library, size_t size, void *context)
{
    struct redirection *redirection = context;
    struct rs_image image = rs_image_of(library);

    (void)size;
    if (!image.symbols || !kind_of(&image) ||
        (image.symbols != runtime.symbols && rs_image_find(&image, rs_attachment.essential)))
        return 0;
    for (size_t i = rs_image_symbol_count(&image); i-- > 0;) {
        const char *name = rs_image_function_name(&image, i);
        struct rs_replacement *function = name ? replacement_of(name) : NULL;
        uintptr_t real = image.base + image.symbols[i].st_value;

        if (!function || function->real || real == (uintptr_t)function->wrapper)
            continue;
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        __atomic_store_n(&function->real, (void *)real, __ATOMIC_RELEASE);
        redirection->lowest = real < redirection->lowest ? real : redirection->lowest;
        redirection->highest = real > redirection->highest ? real : redirection->highest;
        if (!rs_image_write(&image, &image.symbols[i].st_value,
                            (uintptr_t)function->wrapper - image.base))
            return redirection->error = errno;
    }
    return 0;
}

static void redirect_reference(const struct rs_image *image, const Elf64_Rela *reference,
                               const struct redirection *redirection)
{
    size_t symbol = ELF64_R_SYM(reference->r_info);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    uintptr_t *place = (uintptr_t *)(image->base + reference->r_offset);

    if (!symbol || reference->r_offset % sizeof *place || *place < redirection->lowest ||
        *place > redirection->highest)
        return;

    const struct rs_replacement *function =
        replacement_of(image->names + image->symbols[symbol].st_name);
    if (function && *place == (uintptr_t)function->real)
        rs_image_write(image, place, (uintptr_t)function->wrapper);
}

static int redirect_references(struct dl_phdr_info *library, size_t size, void *context)
{
    struct rs_image image = rs_image_of(library);

    (void)size;
    for (size_t table = 0; table < 2; table++)
        for (size_t i = 0; i < image.relocations[table].count; i++)
            redirect_reference(&image, &image.relocations[table].items[i], context);
    return 0;
}

void rs_shim_attach(void)
{
    static bool is_sorted, was_refused, saw_second;
    struct copies copies = {0};
    struct redirection redirection = {UINTPTR_MAX};

    if (!is_sorted)
        qsort(rs_attachment.replacements, rs_attachment.count, sizeof(struct rs_replacement *),
              compare_symbols);
    is_sorted = true;
    dl_iterate_phdr(find_copies, &copies);
    if (copies.second_path && !saw_second && rs_attachment.title) {
        saw_second = true;
        rs_recorder_complain(
            "%s is loaded twice: calls to %s are recorded, and those to %s are not",
            rs_attachment.title, copies.first.path, copies.second_path);
    }
    if (!copies.first.path || was_refused ||
        rs_image_find(&copies.first, rs_attachment.essential) ==
            replacement_of(rs_attachment.essential)->wrapper)
        return;

    /* A program that only probed for the runtime may have unloaded an earlier one. */
    for (size_t i = 0; i < rs_attachment.count; i++)
        rs_attachment.replacements[i]->real = NULL;
    runtime = copies.first;
    was_refused = dl_iterate_phdr(redirect_symbols, &redirection);
    if (was_refused && rs_attachment.title)
        rs_recorder_complain("the system does not let the symbols of %s be changed (%s), so %s is "
                             "not recorded",
                             runtime.path, strerror(redirection.error), rs_attachment.title);
    if (!was_refused)
        dl_iterate_phdr(redirect_references, &redirection);
}

/* ---- The runtime, once it is attached ---- */

const char *rs_attached_path(void)
{
    return runtime.path;
}

/* Not while attaching: this would run the runtime's constructors ahead of their turn. */
void rs_attached_keep_loaded(void)
{
    static bool done;

    if (!__atomic_exchange_n(&done, true, __ATOMIC_RELAXED))
        dlopen(runtime.path, RTLD_LAZY | RTLD_NOLOAD);
}

bool rs_attached_is_vendors(void)
{
    return kind_of(&runtime)->is_vendors;
}

bool rs_attached_holds(const void *address)
{
    return rs_image_holds(&runtime, address);
}

void *rs_attached_find(const char *symbol)
{
    const struct rs_replacement *replacement = replacement_of(symbol);

    return replacement ? replacement->real : rs_image_find(&runtime, symbol);
}
