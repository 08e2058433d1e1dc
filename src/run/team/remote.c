/* run/team/remote.c: opens a file on another node's disk, by fetching it into a nameless one here.
 *
 * Tasks go where their files are, so this is for the rest: a source or a rank whose files lie on
 * several nodes, what a reader's `group` compares, and whatever the leader must see itself. */
#include "base/spool.h"
#include "run/team/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    PIECE_SIZE = 64 << 10
};

/* Each piece follows its size. The last size is 0, or minus errno. */
static void send_file(struct rs_wire *wire, int fd)
{
    char piece[PIECE_SIZE];
    ssize_t size = -1;

    for (off_t offset = 0; fd >= 0 && (size = pread(fd, piece, sizeof piece, offset)) > 0;
         offset += size) {
        rs_put_number(wire, size);
        rs_put_bytes(wire, piece, (size_t)size);
    }
    rs_put_number(wire, size < 0 ? -errno : 0);
}

static void *serve_files(void *context)
{
    struct rs_team *team = context;
    struct rs_wire *wire = &team->serving;

    for (int asker; (asker = wire->mpi->await(RS_ANY_PROCESS, RS_TAG_WANTED_FILE,
                                              &team->is_leaving)) != RS_ANY_PROCESS;) {
        struct rs_arena arena = {0};

        rs_wire_read(wire, asker, RS_TAG_WANTED_FILE);

        int spool_fd = (int)rs_take_number(wire);
        const char *path = rs_take_text(wire, &arena);
        rs_wire_end(wire);
        rs_wire_write(wire, asker, RS_TAG_FILE);

        int fd = spool_fd >= 0 ? spool_fd : open(path, O_RDONLY | O_CLOEXEC);
        send_file(wire, fd);
        rs_wire_end(wire);
        if (fd >= 0 && spool_fd < 0)
            close(fd);
        rs_arena_free(&arena);
    }
    return NULL;
}

static enum rs_status receive_file(struct rs_wire *wire, int fd, struct rs_error *error)
{
    char piece[PIECE_SIZE];
    enum rs_status status = RS_OK;
    int64_t size = 0;

    while (status == RS_OK && (size = rs_take_number(wire)) > 0) {
        rs_take_bytes(wire, piece, (size_t)size);
        status = rs_spool_write(fd, (struct rs_bytes){piece, (size_t)size}, error);
    }
    if (size >= 0)
        return status;
    errno = (int)-size;
    return rs_fail_errno(error, "cannot open");
}

static const char *local_path(const struct rs_job_file *file)
{
    const char *unpacked = file->input.file.unpacked_path;

    return unpacked ? unpacked : file->input.file.path + file->place.host_size;
}

static enum rs_status fetch(const void *origin, struct rs_error *error, int *fd)
{
    const struct rs_job_file *file = origin;
    struct rs_team *team = file->place.team;
    struct rs_wire *wire = &team->fetching;
    int holder = file->place.views[0], copy = -1;
    enum rs_status status = rs_spool_create(error, &copy);

    if (status != RS_OK)
        return status;
    pthread_mutex_lock(&team->fetching_lock);
    rs_wire_write(wire, holder, RS_TAG_WANTED_FILE);
    rs_put_number(wire, file->place.spool_fd);
    rs_put_text(wire, local_path(file));
    rs_wire_end(wire);
    rs_wire_read(wire, holder, RS_TAG_FILE);
    status = receive_file(wire, copy, error);
    rs_wire_end(wire);
    pthread_mutex_unlock(&team->fetching_lock);
    if (status == RS_OK)
        *fd = copy;
    else
        close(copy);
    return status;
}

static enum rs_status open_here(const void *origin, struct rs_error *error, int *fd)
{
    return rs_file_open(&(struct rs_file){local_path(origin)}, error, fd);
}

static bool is_seen_from(const struct rs_file_place *place, int view)
{
    for (size_t i = 0; i < place->view_count; i++)
        if (place->views[i] == view)
            return true;
    return false;
}

enum rs_status rs_remote_connect(struct rs_job *job, struct rs_error *error)
{
    struct rs_team *team = job->team;
    int view = job->view_of[team->seat.process];
    bool has_other_views = false;

    for (size_t i = 0; i < job->files.count; i++) {
        struct rs_job_file *file = &job->files.items[i];

        file->place.team = team;
        file->input.file.origin = file;
        if (!is_seen_from(&file->place, view))
            file->input.file.open = fetch;
        else if (file->place.host_size > 0)
            file->input.file.open = open_here;
    }
    for (int process = 0; process < team->seat.processes; process++)
        has_other_views |= job->view_of[process] != view;
    if (team->has_server || !has_other_views || view != team->seat.process)
        return RS_OK;
    errno = pthread_create(&team->server, NULL, serve_files, team);
    team->has_server = errno == 0;
    return team->has_server ? RS_OK : rs_fail_errno(error, "cannot start a thread");
}

void rs_remote_stop(struct rs_team *team)
{
    team->is_leaving = true;
    if (team->has_server)
        pthread_join(team->server, NULL);
}
