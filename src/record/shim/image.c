/* record/shim/image.c: see image.h. It takes none of the loader's locks, and runs no library's
 * code.
 */
#include "record/shim/image.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    HIDDEN_VERSION = 0x8000
};

/* NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as numbers */

static void take_entry(struct rs_image *image, const Elf64_Dyn *entry)
{
    uintptr_t value = entry->d_un.d_val;
    /* The loader has added the base, unless the entries are read-only. */
    void *table = (void *)(value < image->base ? value + image->base : value);

    switch (entry->d_tag) {
    case DT_SYMTAB:
        image->symbols = table;
        break;
    case DT_STRTAB:
        image->names = table;
        break;
    case DT_VERSYM:
        image->versions = table;
        break;
    case DT_HASH:
        image->hash = table;
        break;
    case DT_GNU_HASH:
        image->gnu_hash = table;
        break;
    case DT_RELA:
    case DT_JMPREL:
        image->relocations[entry->d_tag == DT_JMPREL].items = table;
        break;
    case DT_RELASZ:
    case DT_PLTRELSZ:
        image->relocations[entry->d_tag == DT_PLTRELSZ].count = value / sizeof(Elf64_Rela);
        break;
    default:
        break;
    }
}

struct rs_image rs_image_of(const struct dl_phdr_info *library)
{
    struct rs_image image = {library->dlpi_name, library->dlpi_addr, library->dlpi_phdr,
                             library->dlpi_phnum};

    for (size_t i = 0; i < image.segment_count; i++) {
        const Elf64_Dyn *entry = (const Elf64_Dyn *)(image.base + image.segments[i].p_vaddr);

        for (; image.segments[i].p_type == PT_DYNAMIC && entry->d_tag != DT_NULL; entry++)
            take_entry(&image, entry);
    }
    return image;
}

/* GNU's table does not say. Its last chain ends at the last symbol. */
size_t rs_image_symbol_count(const struct rs_image *image)
{
    if (!image->gnu_hash)
        return image->hash ? image->hash[1] : 0;

    uint32_t bucket_count = image->gnu_hash[0], first = image->gnu_hash[1], last = 0;
    const uint32_t *buckets = image->gnu_hash + 4 + 2 * (size_t)image->gnu_hash[2];
    const uint32_t *chains = buckets + bucket_count;

    for (uint32_t i = 0; i < bucket_count; i++)
        last = buckets[i] > last ? buckets[i] : last;
    if (!last)
        return 0;
    while (!(chains[last - first] & 1))
        last++;
    return (size_t)last + 1;
}

const char *rs_image_function_name(const struct rs_image *image, size_t symbol)
{
    const Elf64_Sym *entry = &image->symbols[symbol];

    if (entry->st_shndx == SHN_UNDEF || ELF64_ST_TYPE(entry->st_info) != STT_FUNC ||
        (image->versions && image->versions[symbol] & HIDDEN_VERSION))
        return NULL;
    return image->names + entry->st_name;
}

static void *function_if_named(const struct rs_image *image, size_t symbol, const char *name)
{
    const char *found = rs_image_function_name(image, symbol);

    return found && strcmp(found, name) == 0
               ? (void *)(image->base + image->symbols[symbol].st_value)
               : NULL;
}

/* The watcher asks every library, so GNU's table is used where there is one. */
void *rs_image_find(const struct rs_image *image, const char *name)
{
    const uint32_t *table = image->gnu_hash;
    void *found = NULL;
    uint32_t hash = 5381;

    if (!table) {
        for (size_t i = rs_image_symbol_count(image); !found && i-- > 0;)
            found = function_if_named(image, i, name);
        return found;
    }
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;

    const uint32_t *buckets = table + 4 + 2 * (size_t)table[2], *chains = buckets + table[0];
    for (uint32_t symbol = table[0] ? buckets[hash % table[0]] : 0; symbol && !found; symbol++) {
        uint32_t link = chains[symbol - table[1]];

        if ((link | 1) == (hash | 1))
            found = function_if_named(image, symbol, name);
        if (link & 1)
            break;
    }
    return found;
}

bool rs_image_holds(const struct rs_image *image, const void *address)
{
    for (size_t i = 0; i < image->segment_count; i++)
        if (image->segments[i].p_type == PT_LOAD &&
            (uintptr_t)address - image->base - image->segments[i].p_vaddr <
                image->segments[i].p_memsz)
            return true;
    return false;
}

/* What the loader has left the page with. It seals RELRO down to whole pages. */
static int protection_at(const struct rs_image *image, uintptr_t address, uintptr_t page_mask)
{
    int protection = PROT_NONE;

    for (size_t i = 0; i < image->segment_count; i++) {
        const Elf64_Phdr *segment = &image->segments[i];
        uintptr_t start = image->base + segment->p_vaddr, end = start + segment->p_memsz;

        if (segment->p_type == PT_GNU_RELRO && address >= (start & page_mask) &&
            address < (end & page_mask))
            return PROT_READ;
        if (segment->p_type == PT_LOAD && address >= start && address < end)
            protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                         (segment->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return protection;
}

bool rs_image_write(const struct rs_image *image, uintptr_t *place, uintptr_t value)
{
    uintptr_t page_bytes = (uintptr_t)getpagesize();
    void *page = (void *)((uintptr_t)place & -page_bytes);
    int protection = protection_at(image, (uintptr_t)place, -page_bytes);
    bool is_sealed = !(protection & PROT_WRITE);

    if (protection == PROT_NONE ||
        (is_sealed && mprotect(page, page_bytes, protection | PROT_WRITE) != 0))
        return false;
    __atomic_store_n(place, value, __ATOMIC_RELEASE);
    if (is_sealed)
        mprotect(page, page_bytes, protection);
    return true;
}

/* NOLINTEND(performance-no-int-to-ptr) */
