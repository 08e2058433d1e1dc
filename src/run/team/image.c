/* run/team/image.c: names the program's constants in a way that holds in every process.
 *
 * An analysis need not be in the registry, nor have a name of its own, so that is how an order
 * says which to run. */
#include "run/team/internal.h"

#include <link.h>

static int take_first(struct dl_phdr_info *object, size_t size, void *program)
{
    (void)size;
    *(struct dl_phdr_info *)program = *object;
    return 1;
}

static struct dl_phdr_info find_program(void)
{
    struct dl_phdr_info program = {0};

    dl_iterate_phdr(take_first, &program);
    return program;
}

const void *rs_image_constant(int64_t offset)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers */
    return (const void *)(find_program().dlpi_addr + (uintptr_t)offset);
}

int64_t rs_image_offset(const void *constant)
{
    struct dl_phdr_info program = find_program();
    uintptr_t offset = (uintptr_t)constant - program.dlpi_addr;

    for (size_t i = 0; i < program.dlpi_phnum; i++)
        if (program.dlpi_phdr[i].p_type == PT_LOAD && offset >= program.dlpi_phdr[i].p_vaddr &&
            offset - program.dlpi_phdr[i].p_vaddr < program.dlpi_phdr[i].p_filesz)
            return (int64_t)offset;
    return RS_UNKNOWN;
}

/* The linker's build id is among the notes. */
uint64_t rs_image_build_id(void)
{
    struct dl_phdr_info program = find_program();
    uint64_t hash = 0;

    for (size_t i = 0; i < program.dlpi_phnum; i++) {
        const void *start = rs_image_constant((int64_t)program.dlpi_phdr[i].p_vaddr);

        if (program.dlpi_phdr[i].p_type == PT_NOTE)
            hash = rs_hash_int(hash, (int64_t)rs_hash_bytes(start, program.dlpi_phdr[i].p_filesz));
    }
    return hash;
}
