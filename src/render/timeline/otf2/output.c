/* render/timeline/otf2/output.c: writes the archive in a folder of its own, then moves it. */
#include "render/timeline/otf2/output.h"

#include "base/leftovers.h"
#include "base/number.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define STAGED_NAME "archive"

static const char *stem_of(const char *path, struct rs_arena *arena)
{
    return rs_arena_copy(arena, (struct rs_bytes){path, strlen(path) - strlen(RS_OTF2_SUFFIX)});
}

static bool exists(const char *path)
{
    struct stat info;

    return lstat(path, &info) == 0;
}

static bool is_our_anchor(const char *path)
{
    char head[256];
    struct stat info;
    FILE *file = stat(path, &info) == 0 && S_ISREG(info.st_mode) ? fopen(path, "rb") : NULL;
    size_t size = file ? fread(head, 1, sizeof head, file) : 0;

    if (file)
        fclose(file);
    return rs_bytes_contains((struct rs_bytes){head, size}, RS_OTF2_CREATOR);
}

static bool holds_only_locations(const char *path)
{
    DIR *folder = opendir(path);
    bool holds = folder != NULL;

    for (const struct dirent *entry; holds && (entry = readdir(folder));) {
        struct rs_bytes name = rs_bytes_of(entry->d_name);

        holds = rs_take_int(&name) == RS_UNKNOWN
                    ? rs_bytes_is(name, ".") || rs_bytes_is(name, "..")
                    : rs_bytes_is(name, ".evt") || rs_bytes_is(name, ".def");
    }
    if (folder)
        closedir(folder);
    return holds;
}

enum rs_status rs_otf2_output_check(const char *path, struct rs_error *error)
{
    struct rs_arena arena = {0};
    const char *stem = stem_of(path, &arena);
    const char *definitions = rs_arena_printf(&arena, "%s.def", stem), *taken = NULL;
    bool is_ours = is_our_anchor(path);
    enum rs_status status = RS_OK;

    if (exists(definitions) && !is_ours)
        taken = definitions;
    if (exists(stem) && !(is_ours && holds_only_locations(stem)))
        taken = stem;
    if (arena.failed)
        status = rs_fail_memory(error);
    else if (!*rs_path_name(stem))
        status = rs_fail(error, RS_BAD_USAGE, "an OTF2 archive needs a name before .otf2");
    else if (taken)
        status = rs_fail(error, RS_BAD_USAGE,
                         "%s is not written: an OTF2 archive also takes the name %s, which is in "
                         "use; choose another name",
                         path, taken);
    rs_arena_free(&arena);
    return status;
}

RS_PRINTF(6, 0)
static OTF2_ErrorCode keep_failure(void *context, const char *file, uint64_t line,
                                   const char *function, OTF2_ErrorCode code, const char *format,
                                   va_list arguments)
{
    struct rs_otf2_output *output = context;

    (void)file, (void)line, (void)function, (void)format, (void)arguments;
    if (code > OTF2_SUCCESS && output->status == RS_OK)
        output->status = rs_fail(&output->error, RS_IO_ERROR, "cannot write: %s",
                                 output->call.Error_GetDescription(code));
    return code;
}

static OTF2_FlushType always_flush(void *context, OTF2_FileType type, OTF2_LocationRef location,
                                   void *writer, bool is_last)
{
    (void)context, (void)type, (void)location, (void)writer, (void)is_last;
    return OTF2_FLUSH;
}

static enum rs_status open_archive(struct rs_otf2_output *output, struct rs_error *error)
{
    static const OTF2_FlushCallbacks flushing = {always_flush};
    const struct rs_otf2_calls *call = &output->call;

    call->Error_RegisterCallback(keep_failure, output);
    /* The size of the definitions' chunks follows from the number of ranks, at the end. */
    output->archive =
        call->Archive_Open(output->staging, STAGED_NAME, OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
                           OTF2_UNDEFINED_UINT64, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    if (!output->archive)
        return rs_fail_memory(error);
    call->Archive_SetFlushCallbacks(output->archive, &flushing, NULL);
    call->Archive_SetSerialCollectiveCallbacks(output->archive);
    call->Archive_SetCreator(output->archive, RS_OTF2_CREATOR);
    call->Archive_OpenEvtFiles(output->archive);
    *error = output->error;
    return output->status;
}

enum rs_status rs_otf2_output_open(struct rs_otf2_output *output, const char *path,
                                   struct rs_error *error)
{
    static const char *const names[] = {RS_OTF2_WRITING(RS_LIBRARY_NAME) NULL};
    const char *staging = rs_arena_printf(&output->arena, "%s.%d.part", path, (int)getpid());
    enum rs_status status = rs_libotf2_load(names, error, &output->call);

    output->stem = stem_of(path, &output->arena);
    if (status != RS_OK)
        return status;
    if (output->arena.failed)
        return rs_fail_memory(error);
    if (mkdir(staging, 0777) != 0)
        return rs_fail_errno(error, "cannot write");
    output->staging = staging;
    output->leftover = rs_leftovers_add(staging);
    return open_archive(output, error);
}

/* The anchor comes last. An earlier archive's folder goes into the staging one, to be removed. */
static enum rs_status publish(struct rs_otf2_output *output, struct rs_error *error)
{
    static const char *const suffixes[] = {"", ".def", RS_OTF2_SUFFIX};
    struct rs_arena *arena = &output->arena;
    const char *earlier = rs_arena_printf(arena, "%s/earlier", output->staging);
    const char *from[RS_COUNT(suffixes)], *to[RS_COUNT(suffixes)];

    for (size_t i = 0; i < RS_COUNT(suffixes); i++) {
        from[i] = rs_arena_printf(arena, "%s/" STAGED_NAME "%s", output->staging, suffixes[i]);
        to[i] = rs_arena_printf(arena, "%s%s", output->stem, suffixes[i]);
    }

    enum rs_status status =
        arena->failed ? rs_fail_memory(error) : rs_otf2_output_check(to[RS_COUNT(to) - 1], error);
    if (status == RS_OK && exists(output->stem) && rename(output->stem, earlier) != 0)
        status = rs_fail_errno(error, "cannot replace its folder");
    for (size_t i = 0; i < RS_COUNT(suffixes) && status == RS_OK; i++)
        if (rename(from[i], to[i]) != 0)
            status = rs_fail_errno(error, "cannot write");
    return status;
}

enum rs_status rs_otf2_output_close(struct rs_otf2_output *output, enum rs_status status,
                                    struct rs_error *error)
{
    if (output->archive)
        output->call.Archive_Close(output->archive);
    if (status == RS_OK && output->status != RS_OK) {
        status = output->status;
        *error = output->error;
    }
    if (status == RS_OK)
        status = publish(output, error);
    if (output->staging) {
        output->call.Error_RegisterCallback(NULL, NULL);
        rs_remove_tree(output->staging);
    }
    rs_leftovers_forget(output->leftover);
    rs_arena_free(&output->arena);
    return status;
}
