/* run/follow/logs.c: reads what has been added to operation logs, in whole lines. */
#include "base/output.h"
#include "run/follow/internal.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    /* Of more new rows than this, over all logs, the older ones are passed over. */
    MOST_BYTES = 32 << 20,
    FEWEST_BYTES_A_LOG = 16 << 10,
    COMPARED_BYTES = 64
};

extern const struct rs_reader rs_reader_oplog;

static uint64_t hash_before(int fd, int64_t offset)
{
    char bytes[COMPARED_BYTES];
    int64_t size = rs_min(offset, COMPARED_BYTES);
    ssize_t got = pread(fd, bytes, (size_t)size, offset - size);

    return got == size ? rs_hash_bytes(bytes, (size_t)size) : 0;
}

static void find_header(struct rs_follower *follower, struct rs_followed_file *file, int fd)
{
    char head[RS_HEAD_SIZE + 64] = "";
    ssize_t got = pread(fd, head, RS_HEAD_SIZE, 0);
    const char *line = strncmp(head, "\xef\xbb\xbf", 3) == 0 ? head + 3 : head, *end;

    for (; got > 0 && (end = strchr(line, '\n')); line = end + 1) {
        struct rs_head one = {file->path, rs_bytes_between(line, end + 1), true};

        if (rs_reader_oplog.probe(&one).match == RS_MATCH_CERTAIN) {
            file->header = rs_arena_copy(&follower->arena, one.bytes);
            file->read_bytes = end + 1 - head;
            return;
        }
    }
}

static void add_rows(struct rs_followed_file *file, int fd, int64_t most_bytes,
                     struct rs_log_rows *rows)
{
    int64_t from = rs_max(file->read_bytes, file->size_bytes - most_bytes);
    size_t header_size = strlen(file->header), size = (size_t)rs_max(file->size_bytes - from, 0);

    if (size == 0 || !RS_RESERVE(&rows->text, header_size + size))
        return;

    char *start = mempcpy(rows->text.items + rows->text.count, file->header, header_size);
    size_t got = (size_t)rs_max(pread(fd, start, size, from), 0);
    /* On a network file system, bytes that have not arrived yet read as zeros. */
    const char *last = memrchr(start, '\n', strnlen(start, got));
    if (!last)
        return;

    const char *first = from > file->read_bytes ? (char *)memchr(start, '\n', got) + 1 : start;
    file->read_bytes = from + (last + 1 - start);
    memmove(start, first, (size_t)(last + 1 - first));
    rows->text.count += header_size + (size_t)(last + 1 - first);
}

static void drop_rows(struct rs_follower *follower, size_t count)
{
    for (size_t i = 0; i < count; i++)
        RS_VEC_FREE(&follower->rows.items[i].text);
    follower->rows.count -= count;
    if (count > 0)
        memmove(follower->rows.items, follower->rows.items + count,
                follower->rows.count * sizeof *follower->rows.items);
}

enum rs_status rs_logs_read(struct rs_follower *follower, struct rs_error *error,
                            struct rs_news *news)
{
    struct rs_log_rows rows = {.end_ns = RS_UNKNOWN};
    int64_t logs = 0;

    for (size_t i = 0; i < follower->files.count; i++)
        logs += follower->files.items[i].kind == RS_FOLLOWS_LOGS;
    for (size_t i = 0; i < follower->files.count; i++) {
        struct rs_followed_file *file = &follower->files.items[i];
        int fd = file->kind == RS_FOLLOWS_LOGS && file->has_changed
                     ? open(file->path, O_RDONLY | O_CLOEXEC)
                     : -1;

        if (fd < 0)
            continue;
        if (file->header && hash_before(fd, file->read_bytes) != file->last_hash) {
            file->header = NULL;
            news->has_restarted = true;
        }
        if (!file->header)
            find_header(follower, file, fd);
        if (file->header) {
            add_rows(file, fd, rs_max(MOST_BYTES / logs, FEWEST_BYTES_A_LOG), &rows);
            file->last_hash = hash_before(fd, file->read_bytes);
        }
        close(fd);
    }
    if (news->has_restarted)
        drop_rows(follower, follower->rows.count);

    bool failed = rows.text.failed;
    news->is_worth_a_look = rows.text.count > 0 && RS_PUSH(&follower->rows, rows);
    if (!news->is_worth_a_look)
        RS_VEC_FREE(&rows.text);
    return failed || follower->rows.failed ? rs_fail_memory(error) : RS_OK;
}

enum rs_status rs_logs_spool(const struct rs_follower *follower, struct rs_error *error, int *fd)
{
    struct rs_output *out = NULL;
    int spool = memfd_create("rankscope-rows", MFD_CLOEXEC);
    enum rs_status status =
        spool < 0 ? rs_fail(error, RS_IO_ERROR, "cannot keep the new rows: %s", strerror(errno))
                  : rs_output_attach(spool, "the new rows", error, &out);

    for (size_t i = 0; out && i < follower->rows.count; i++)
        rs_put_bytes(out, (struct rs_bytes){follower->rows.items[i].text.items,
                                            follower->rows.items[i].text.count});
    status = rs_output_close(out, status, error);
    if (status == RS_OK)
        *fd = spool;
    else if (spool >= 0)
        close(spool);
    return status;
}

void rs_logs_forget(struct rs_follower *follower, int64_t end_ns, int64_t before_ns)
{
    size_t old = 0, bytes = 0;

    for (size_t i = follower->rows.count; i-- > 0 && old == 0;) {
        struct rs_log_rows *rows = &follower->rows.items[i];

        rows->end_ns = rows->end_ns == RS_UNKNOWN ? end_ns : rows->end_ns;
        /* A rank whose log has stopped must not make the others' rows pile up. */
        if (i + 1 < follower->rows.count &&
            (rows->end_ns < before_ns || bytes > 8 * (size_t)MOST_BYTES))
            old = i + 1;
        bytes += rows->text.count;
    }
    drop_rows(follower, old);
}

static bool is_log(const struct rs_follower *follower, const struct stat *status)
{
    for (size_t i = 0; i < follower->files.count; i++) {
        const struct rs_followed_file *file = &follower->files.items[i];

        if (file->kind == RS_FOLLOWS_LOGS && file->inode == status->st_ino &&
            file->device == status->st_dev)
            return true;
    }
    return false;
}

/* A link in /proc/PID/fd has the permissions with which its file was opened. */
static bool writes_log(const struct rs_follower *follower, const char *pid)
{
    char path[300];
    struct stat link, target;
    bool writes = false;

    snprintf(path, sizeof path, "/proc/%s/fd", pid);

    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && !writes && (entry = readdir(folder));)
        writes = fstatat(dirfd(folder), entry->d_name, &link, AT_SYMLINK_NOFOLLOW) == 0 &&
                 S_ISLNK(link.st_mode) && link.st_mode & S_IWUSR &&
                 fstatat(dirfd(folder), entry->d_name, &target, 0) == 0 &&
                 S_ISREG(target.st_mode) && is_log(follower, &target);
    if (folder)
        closedir(folder);
    return writes;
}

bool rs_follower_has_writer(const struct rs_follower *follower)
{
    DIR *processes = opendir("/proc");
    bool has = false;

    for (const struct dirent *entry; processes && !has && (entry = readdir(processes));)
        has = rs_is_digit(entry->d_name[0]) && writes_log(follower, entry->d_name);
    if (processes)
        closedir(processes);
    return has;
}
