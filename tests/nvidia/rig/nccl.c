/* Reaches into the loaded NCCL, which has CUDA's runtime linked in and so ignores a preloaded one.
 * NVIDIA's builds keep their symbol table, which says where to put a jump to the double. */
#include "rig.h"

#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct function {
    uintptr_t address;
    const char *name;
};

/* By address. The names point into a map of the file, which stays. */
static struct function *functions;
static size_t function_count;

static int do_nothing(void)
{
    return 0;
}

void *rig_function(const char *name)
{
    static void *_Atomic self;

    if (!self)
        self = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);

    void *function = dlsym(self, name);
    return function ? function : (void *)do_nothing;
}

static int compare_addresses(const void *a, const void *b)
{
    uintptr_t first = ((const struct function *)a)->address;
    uintptr_t second = ((const struct function *)b)->address;

    return (first > second) - (first < second);
}

static void list_functions(const char *path, uintptr_t base)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;

    if (file < 0 || fstat(file, &status) != 0)
        err(1, "%s", path);

    const char *image = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)image;
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(image + header->e_shoff), *table = sections;
    close(file);
    while (table->sh_type != SHT_SYMTAB)
        if (++table == sections + header->e_shnum)
            errx(1, "%s has no symbol table", path);

    const Elf64_Sym *symbols = (const Elf64_Sym *)(image + table->sh_offset);
    size_t count = table->sh_size / sizeof *symbols;
    functions = calloc(count, sizeof *functions);
    for (size_t i = 0; i < count; i++)
        if (ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC && symbols[i].st_shndx != SHN_UNDEF)
            functions[function_count++] =
                (struct function){base + symbols[i].st_value,
                                  image + sections[table->sh_link].sh_offset + symbols[i].st_name};
    qsort(functions, function_count, sizeof *functions, compare_addresses);
}

/* NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as numbers */
static void divert(uintptr_t address, void *target)
{
    /* x86-64's `jmp *0(%rip)`, followed by the address that it reads. */
    unsigned char jump[6 + sizeof target] = {0xff, 0x25};
    uintptr_t page = address & -(uintptr_t)getpagesize();

    memcpy(jump + 6, &target, sizeof target);
    if (mprotect((void *)page, address + sizeof jump - page, PROT_READ | PROT_WRITE | PROT_EXEC))
        err(1, "cannot change NCCL's code");
    memcpy((void *)address, jump, sizeof jump);
}
/* NOLINTEND(performance-no-int-to-ptr) */

static int find_nccl(struct dl_phdr_info *library, size_t size, void *found)
{
    (void)size;
    *(struct dl_phdr_info *)found = *library;
    return strstr(library->dlpi_name, "/libnccl.so") != NULL;
}

/* Also called at the first use of a device, since Python loads NCCL long after the double. */
__attribute__((constructor)) void rig_capture_nccl(void)
{
    struct dl_phdr_info nccl;

    if (functions || !dl_iterate_phdr(find_nccl, &nccl))
        return;
    list_functions(nccl.dlpi_name, nccl.dlpi_addr);
    for (size_t i = 0; i < function_count; i++) {
        const char *name = functions[i].name;

        if (strncmp(name + strspn(name, "_"), "cuda", 4) == 0 && !strchr(name, '.'))
            divert(functions[i].address, rig_function(name));
    }
}

const char *rig_kernel_name(const void *host_function)
{
    const struct function *found =
        functions ? bsearch(&(struct function){(uintptr_t)host_function}, functions, function_count,
                            sizeof *functions, compare_addresses)
                  : NULL;

    return found ? found->name : "compute";
}

/* ---- The times of channels ---- */

/* For each communicator, NCCL pins a table of starts and then one of ends. Only their size marks
 * them, which other blocks can share; so they are written to only if RIG_CHANNELS is set. A
 * plugin that asks for channel events needs that, or NCCL waits for ever. */
enum {
    ENTRIES = 64 * 64,
    TABLES = 64
};

static struct entry {
    _Atomic uint64_t work, time_ns;
} * tables[TABLES];
static _Atomic size_t table_count;

void rig_note_pinned(void *block, size_t bytes)
{
    if (bytes == ENTRIES * sizeof(struct entry) && table_count < TABLES && getenv("RIG_CHANNELS")) {
        tables[table_count] = block;
        table_count++;
    }
}

void rig_stamp_channels(uint64_t start_ns, uint64_t end_ns)
{
    for (size_t table = 0; table < table_count; table++) {
        uint64_t time_ns = table % 2 ? end_ns : start_ns;

        for (size_t i = 0; i < ENTRIES; i++) {
            tables[table][i].time_ns = time_ns;
            tables[table][i].work = time_ns ? INT64_MAX : 0;
        }
    }
}
