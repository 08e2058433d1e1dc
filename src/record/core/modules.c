/* record/core/modules.c: the loaded files that addresses belong to. */
#include "record/core/core.h"
#include "record/core/places.h"
#include "record/launch.h"

#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    MAX_MODULES = 1024
};

/* A module's number is one more than its index. */
static uint64_t module_hashes[MAX_MODULES];
static uint32_t module_count;

void rs_modules_disown(void)
{
    module_count = 0;
}

struct search {
    uintptr_t address, base;
    struct rs_rec_module module;
    char path[PATH_MAX];
};

static void take_build_id(const struct dl_phdr_info *library, const ElfW(Phdr) * notes,
                          struct rs_rec_module *module)
{
    size_t align = notes->p_align == 8 ? 8 : 4;

    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= notes->p_memsz;) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)(library->dlpi_addr + notes->p_vaddr + at);
        size_t start = (sizeof *note + note->n_namesz + align - 1) / align * align;

        at += (start + note->n_descsz + align - 1) / align * align;
        if (at <= notes->p_memsz && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 &&
            memcmp(note + 1, "GNU", 4) == 0 && note->n_descsz <= sizeof module->build_id) {
            memcpy(module->build_id, (const char *)note + start, note->n_descsz);
            module->build_id_bytes = note->n_descsz;
        }
    }
}

static int find_module(struct dl_phdr_info *library, size_t size, void *context)
{
    struct search *search = context;
    bool holds = false;

    (void)size;
    for (int i = 0; i < library->dlpi_phnum; i++)
        holds |= library->dlpi_phdr[i].p_type == PT_LOAD &&
                 search->address - library->dlpi_addr - library->dlpi_phdr[i].p_vaddr <
                     library->dlpi_phdr[i].p_memsz;
    if (!holds)
        return 0;
    for (int i = 0; i < library->dlpi_phnum; i++)
        if (library->dlpi_phdr[i].p_type == PT_NOTE)
            take_build_id(library, &library->dlpi_phdr[i], &search->module);
    search->base = library->dlpi_addr;
    snprintf(search->path, sizeof search->path, "%s",
             *library->dlpi_name ? library->dlpi_name : "/proc/self/exe");
    return 1;
}

static bool starts_with_any(const char *text, const char *const *starts)
{
    for (; *starts; starts++)
        if (strncmp(text, *starts, strlen(*starts)) == 0)
            return true;
    return false;
}

static enum rs_code_role role_of(const char *path)
{
    static const char *const bindings[] = {
        /* MPI's. */
        "libmpi_mpifh", "libmpi_usempi", "libmpi_cxx", "libmpichfort", "libmpichcxx", "libmpifort",
        "libmpicxx",
        /* The runtimes of languages, for file I/O. */
        "libc.so", "libstdc++.", "libc++.", "libgfortran", "libifcore", "libflang",
        /* Those of GPUs. */
        "libcupti", "libcuda.", "libcudart", "libnccl.", "libOpenCL.", NULL};
    static const char *const pythons[] = {"libpython3", "libffi", NULL};
    const char *file = basename(path);

    if (strstr(file, "librankscope-") == file)
        return RS_CODE_RECORDER;
    if (starts_with_any(file, bindings))
        return RS_CODE_BINDING;
    if (strcmp(path, "/proc/self/exe") == 0)
        return rs_python_is_here() ? RS_CODE_PYTHON : RS_CODE_PROGRAM;
    return starts_with_any(file, pythons) || strstr(file, ".cpython-") || strstr(path, "-packages/")
               ? RS_CODE_PYTHON
               : RS_CODE_PROGRAM;
}

/* With the lock. 0 if there is no room. */
static uint32_t number_of(struct search *search)
{
    uint64_t hash = rs_place_mix(rs_launch_hash(search->path), search->base), start;

    memcpy(&start, search->module.build_id, sizeof start);
    hash = rs_place_mix(hash, start);
    for (uint32_t i = 0; i < module_count; i++)
        if (module_hashes[i] == hash)
            return i + 1;

    struct rs_rec_module *record =
        module_count < MAX_MODULES ? rs_store_reserve(sizeof *record) : NULL;
    struct stat status = {0};
    if (!record)
        return 0;

    char *whole_path = realpath(search->path, NULL);
    stat(search->path, &status);
    search->module.head = record->head;
    search->module.number = module_count + 1;
    search->module.path = rs_names_intern(whole_path ? whole_path : search->path);
    search->module.file_bytes = status.st_size;
    search->module.modified_s = status.st_mtime;
    *record = search->module;
    rs_store_publish(&record->head, RS_REC_MODULE, 0);
    free(whole_path);
    module_hashes[module_count] = hash;
    return ++module_count;
}

enum rs_code_role rs_modules_locate(uintptr_t address, struct rs_rec_frame *frame)
{
    struct search search = {address};

    *frame = (struct rs_rec_frame){0};
    if (!dl_iterate_phdr(find_module, &search))
        return RS_CODE_PROGRAM;
    rs_core_lock();
    frame->module = number_of(&search);
    rs_core_unlock();
    frame->offset = frame->module ? address - search.base : 0;
    return role_of(search.path);
}

static int is_named(struct dl_phdr_info *library, size_t size, void *file_start)
{
    (void)size;
    return strncmp(basename(library->dlpi_name), file_start, strlen(file_start)) == 0;
}

bool rs_modules_have(const char *file_start)
{
    return dl_iterate_phdr(is_named, (void *)file_start);
}
