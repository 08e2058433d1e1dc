/* record/shared/code.c: see code.h. */
#include "record/shared/code.h"

#include <errno.h>
#include <link.h>
#include <string.h>

struct search {
    uintptr_t address;
    struct rs_code found;
};

static int find_segment(struct dl_phdr_info *library, size_t size, void *context)
{
    struct search *search = context;

    (void)size;
    for (int i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        uintptr_t start = library->dlpi_addr + segment->p_vaddr;

        if (segment->p_type == PT_LOAD && search->address - start < segment->p_memsz) {
            search->found = (struct rs_code){
                *library->dlpi_name ? basename(library->dlpi_name) : program_invocation_short_name,
                search->address - library->dlpi_addr, start, segment->p_memsz};
            return 1;
        }
    }
    return 0;
}

struct rs_code rs_code_find(const void *address)
{
    struct search search = {(uintptr_t)address};

    dl_iterate_phdr(find_segment, &search);
    return search.found;
}

/* Only other callers are remembered, since hwloc unloads its plugins. */
bool rs_code_is_hwloc(const void *address)
{
    static _Thread_local struct rs_code other;

    if ((uintptr_t)address - other.segment_start < other.segment_bytes)
        return false;
    struct rs_code code = rs_code_find(address);
    if (code.file && (!strncmp(code.file, "hwloc_", 6) || !strncmp(code.file, "libhwloc", 8)))
        return true;
    other = code;
    return false;
}
