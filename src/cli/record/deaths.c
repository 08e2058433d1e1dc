/* cli/record/deaths.c: see deaths.h. */
#include "cli/record/deaths.h"

#include "base/bytes.h"
#include "record/format.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stddef.h>
#include <unistd.h>

/* Shells and launchers pass a process's signal on in their status. */
static int signal_of(struct rs_ending ending)
{
    return ending.status > 128 && ending.status < 128 + NSIG ? ending.status - 128 : 0;
}

/* A dead process that nobody has reaped yet has let go of its lock. */
static bool is_dead(int file, const struct rs_rec_header *header)
{
    struct flock lock = {.l_type = F_WRLCK};

    if (header->flags & RS_REC_FLAG_LOCKED)
        return fcntl(file, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_UNLCK;
    return header->pid > 0 && kill(header->pid, 0) != 0 && errno == ESRCH;
}

static void note_death(const char *path, struct rs_ending ending)
{
    const ssize_t size = offsetof(struct rs_rec_header, host);
    struct rs_rec_header header;
    int file = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

    if (file < 0)
        return;
    if (pread(file, &header, (size_t)size, 0) == size &&
        memcmp(header.magic, RS_REC_MAGIC, sizeof header.magic) == 0 &&
        !(header.flags & RS_REC_FLAG_EXITED) && is_dead(file, &header)) {
        header.flags |=
            RS_REC_FLAG_KILLED | (header.pid == ending.pid ? RS_REC_FLAG_OWN_SIGNAL : 0);
        header.exit_code = signal_of(ending);
        header.killed_wall_ns = ending.wall_ns;
        /* If this fails, the recording is as good as it was. */
        (void)!pwrite(file, &header, (size_t)size, 0);
    }
    close(file);
}

void rs_note_deaths(struct rs_folder *folder, struct rs_ending ending)
{
    struct rs_rec_header own = {0};

    if (ending.status == 0 || ending.start_errno || gethostname(own.host, sizeof own.host - 1) != 0)
        return;
    /* Thousands of ranks that each list the folder would flood its file system. */
    if (folder->launch.rank >= 0) {
        note_death(rs_arena_printf(&folder->arena, "%s/%s.%d" RS_REC_SUFFIX, folder->path, own.host,
                                   ending.pid),
                   ending);
        return;
    }

    const char *prefix = rs_arena_printf(&folder->arena, "%s.", own.host);
    rs_paths files = rs_folder_files(folder);
    for (size_t i = 0; i < files.count; i++)
        if (rs_bytes_starts(rs_bytes_of(rs_path_name(files.items[i])), prefix))
            note_death(files.items[i], ending);
    RS_VEC_FREE(&files);
}
