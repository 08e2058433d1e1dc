/* cli/record/ncu.c: see ncu.h. */
#include "cli/record/ncu.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

/* The log has ncu's own messages before the table, or in its place. */
static const char *find_failure(const char *path, struct rs_arena *arena)
{
    FILE *file = fopen(path, "re");
    const char *failure = "it profiled no kernel";
    bool has_error = false;
    char line[512];

    while (file && failure && fgets(line, sizeof line, file)) {
        struct rs_bytes text = rs_bytes_trim(rs_bytes_of(line));

        if (rs_bytes_starts(text, "\"ID\""))
            failure = NULL;
        else if (!has_error && (has_error = rs_bytes_starts(text, "==ERROR==")))
            failure = rs_arena_copy(arena, rs_bytes_trim(rs_bytes_after(text, "==ERROR==")));
    }
    if (file)
        fclose(file);
    return failure;
}

/* ncu expands macros such as %p in the name of its log. */
static const char *without_macros(const char *path, struct rs_arena *arena)
{
    char *text = RS_NEW(arena, char, 2 * strlen(path) + 1);

    for (size_t used = 0; text && *path; path++) {
        text[used++] = *path;
        if (*path == '%')
            text[used++] = '%';
    }
    return text ? text : "";
}

struct rs_ending rs_ncu_run(char *const *command, struct rs_folder *folder)
{
    static const char metrics[] =
        "lts__t_sectors_aperture_sysmem_op_read.sum,lts__t_sectors_aperture_sysmem_op_write.sum";
    const char *path = rs_arena_printf(&folder->arena, "%s/" RS_NCU_FILE, folder->path);
    /* NCCL's kernels wait for each other, and would hang if they were replayed one at a time. By
     * default ncu locks the GPU's clocks, for its other users too; counts do not depend on them. */
    const char *start[] = {"ncu",
                           "--csv",
                           "--print-units",
                           "base",
                           "--target-processes",
                           "all",
                           "--clock-control",
                           "none",
                           "--kernel-name",
                           "regex:^(?!nccl)",
                           "--metrics",
                           metrics,
                           "--log-file",
                           without_macros(path, &folder->arena)};
    struct rs_ending ending = {.start_errno = ENOMEM};
    struct sigaction on_pipe, on_size_limit;
    RS_VEC(const char *) words = {0};

    for (size_t i = 0; i < RS_COUNT(start); i++)
        RS_PUSH(&words, start[i]);
    for (; *command; command++)
        RS_PUSH(&words, *command);
    /* The recorded run must inherit these as they were. */
    sigaction(SIGPIPE, NULL, &on_pipe);
    sigaction(SIGXFSZ, NULL, &on_size_limit);
    if (RS_PUSH(&words, NULL) && !words.failed)
        ending = rs_process_run((char *const *)words.items);
    sigaction(SIGPIPE, &on_pipe, NULL);
    sigaction(SIGXFSZ, &on_size_limit, NULL);
    RS_VEC_FREE(&words);

    const char *failure = ending.start_errno == ENOENT ? "it is not on PATH"
                          : ending.start_errno         ? strerror(ending.start_errno)
                                                       : find_failure(path, &folder->arena);
    if (failure) {
        unlink(path);
        fprintf(stderr, "rankscope: accesses to system memory stay unknown; ncu: %s\n", failure);
    } else if (ending.status != 0) {
        fprintf(stderr, "rankscope: ncu ended with status %d, so its figures may be incomplete\n",
                ending.status);
    }
    return ending;
}
