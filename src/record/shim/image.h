/* record/shim/image.h: the symbols of a loaded library, and its references to those of others. */
#ifndef RS_RECORD_SHIM_IMAGE_H
#define RS_RECORD_SHIM_IMAGE_H

#include <link.h>
#include <stdbool.h>

/* Valid while the library stays loaded. */
struct rs_image {
    const char *path;
    uintptr_t base;
    const Elf64_Phdr *segments;
    size_t segment_count;
    Elf64_Sym *symbols;
    const Elf64_Half *versions; /* or NULL */
    const char *names;
    const uint32_t *hash, *gnu_hash;
    struct rs_relocations {
        const Elf64_Rela *items;
        size_t count;
    } relocations[2]; /* of data, and of calls */
};

struct rs_image rs_image_of(const struct dl_phdr_info *library);

size_t rs_image_symbol_count(const struct rs_image *image);

/* The symbol's name if it is the default version of a function that the library defines. */
const char *rs_image_function_name(const struct rs_image *image, size_t symbol);

/* NULL if the library does not define it. */
void *rs_image_find(const struct rs_image *image, const char *name);

bool rs_image_holds(const struct rs_image *image, const void *address);

/* Stores a word in the library, even where it is read-only. False if the system refuses. */
bool rs_image_write(const struct rs_image *image, uintptr_t *place, uintptr_t value);

#endif
