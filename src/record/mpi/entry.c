/* record/mpi/entry.c: the entry points that replace the library's MPI_ and PMPI_ functions.
 *
 * Which MPI the program uses is not known until it calls one, and the ABIs give the same function
 * different types. So each is a bare jump, which leaves the arguments alone. Both names are
 * replaced because the Fortran bindings call PMPI_ directly. */
#include "record/mpi/binding.h"

#include "mpi_names.inc"

#define FUNCTION(name, code)                                                                 \
    __asm__(".pushsection .text\n.balign 16\n.globl " name "\n.hidden " name "\n.type " name \
            ", %function\n" name ":\n.cfi_startproc\n" code ".cfi_endproc\n.size " name      \
            ", .-" name "\n.popsection");

/* The jump leaves its entry's address in a scratch register. An entry's first target saves the
 * arguments, resolves the entry and goes on to the result. No MPI function takes a floating-point
 * argument. */
#if defined(__x86_64__)
#define JUMP(entry) "endbr64\nleaq " entry "(%rip), %r11\njmp *(%r11)\n"
#define PUSH(name) "pushq %" name "\n.cfi_adjust_cfa_offset 8\n"
#define POP(name) "popq %" name "\n.cfi_adjust_cfa_offset -8\n"
// clang-format off
#define FIRST_USE \
    "endbr64\n" \
    PUSH("rax") PUSH("rdi") PUSH("rsi") PUSH("rdx") PUSH("rcx") PUSH("r8") PUSH("r9") \
    "movq %r11, %rdi\n" \
    "call rs_mpi_resolve\n" \
    "movq %rax, %r11\n" \
    POP("r9") POP("r8") POP("rcx") POP("rdx") POP("rsi") POP("rdi") POP("rax") \
    "jmp *%r11\n"
// clang-format on
#else
#define LANDING_PAD "hint #34\n"
#define JUMP(entry) \
    LANDING_PAD "adrp x16, " entry "\nadd x16, x16, :lo12:" entry "\nldr x17, [x16]\nbr x17\n"
#define FIRST_USE                                                                      \
    LANDING_PAD "stp x29, x30, [sp, #-80]!\n"                                          \
                ".cfi_def_cfa_offset 80\n.cfi_offset x29, -80\n.cfi_offset x30, -72\n" \
                "mov x29, sp\n"                                                        \
                "stp x0, x1, [sp, #16]\nstp x2, x3, [sp, #32]\n"                       \
                "stp x4, x5, [sp, #48]\nstp x6, x7, [sp, #64]\n"                       \
                "mov x0, x16\nbl rs_mpi_resolve\nmov x17, x0\n"                        \
                "ldp x0, x1, [sp, #16]\nldp x2, x3, [sp, #32]\n"                       \
                "ldp x4, x5, [sp, #48]\nldp x6, x7, [sp, #64]\n"                       \
                "ldp x29, x30, [sp], #80\n"                                            \
                ".cfi_def_cfa_offset 0\n.cfi_restore x29\n.cfi_restore x30\n"          \
                "br x17\n"
#endif

__attribute__((visibility("hidden"))) void rs_mpi_first_use(void);
FUNCTION("rs_mpi_first_use", FIRST_USE)

#define ENTRY(symbol)                                                              \
    __attribute__((visibility("hidden"))) void rs_jump_##symbol(void);             \
    struct rs_mpi_entry rs_entry_##symbol = {(void *)rs_mpi_first_use,             \
                                             {#symbol, (void *)rs_jump_##symbol}}; \
    FUNCTION("rs_jump_" #symbol, JUMP("rs_entry_" #symbol))
#define BOTH_ENTRIES(name) ENTRY(MPI_##name) ENTRY(PMPI_##name)

EACH_MPI_FUNCTION(BOTH_ENTRIES)

#define BOTH_REPLACEMENTS(name) &rs_entry_MPI_##name.replaced, &rs_entry_PMPI_##name.replaced,

static struct rs_replacement *replacements[] = {EACH_MPI_FUNCTION(BOTH_REPLACEMENTS)};

const struct rs_attachment rs_attachment = {"mpi", "MPI", "PMPI_Init", replacements,
                                            sizeof replacements / sizeof *replacements};
