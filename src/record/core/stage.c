/* record/core/stage.c: where the output folder is unfit for mapping, copies the file there from
 * node-local storage, now and then and at exit. */
#include "record/core/core.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <unistd.h>

/* The latest calls are most of a default recording, and all new at each copy. */
enum {
    COPIES_FOR_ONE_OF_LATEST = 4
};

static struct stage {
    pthread_mutex_t copying;
    struct rs_extent *extents; /* NULL if nothing is staged */
    bool finished;
    unsigned copies;
    char staged[PATH_MAX];
    char target[PATH_MAX];
} stage = {.copying = PTHREAD_MUTEX_INITIALIZER};

/* On a network, a store to a mapping can stall or raise SIGBUS, and other nodes do not see it. On
 * copy-on-write file systems, claimed space does not rule out SIGBUS. */
bool rs_stage_is_needed(const char *folder)
{
    static const uint32_t unfit[] = {
        0x00006969 /* NFS */,     0x0bd00bd0 /* Lustre */, 0x47504653 /* GPFS */,
        0x19830326 /* BeeGFS */,  0x00c36400 /* Ceph */,   0xaad7aaea /* PanFS */,
        0xff534d42 /* CIFS */,    0xfe534d42 /* SMB2 */,   0x65735546 /* FUSE */,
        0x01021997 /* 9P */,      0x5346414f /* AFS */,    0x6b414653 /* kAFS */,
        0x20030528 /* OrangeFS*/, 0x18031977 /* Weka */,   0x01161970 /* GFS2 */,
        0x7461636f /* OCFS2 */,   0x9123683e /* Btrfs */,  0x2fc12fc1 /* ZFS */,
    };
    struct statfs status;

    if (rs_core_settings.stage >= 0)
        return rs_core_settings.stage != 0;
    if (statfs(folder, &status) != 0)
        return false;
    for (size_t i = 0; i < sizeof unfit / sizeof *unfit; i++)
        if ((uint32_t)status.f_type == unfit[i])
            return true;
    return false;
}

static bool write_at(int file, const void *data, size_t bytes, uint64_t offset)
{
    if (offset + bytes > rs_store_size_limit()) {
        errno = EFBIG;
        return false;
    }
    for (size_t done = 0; done < bytes;) {
        ssize_t written =
            pwrite(file, (const char *)data + done, bytes - done, (off_t)(offset + done));

        if (written < 0 && errno != EINTR)
            return false;
        done += written > 0 ? (size_t)written : 0;
    }
    return true;
}

/* One that is given new items meanwhile counts as empty. */
static void copy_latest(const struct rs_rec_trace *chunk, struct rs_rec_trace *copy)
{
    uint32_t before = __atomic_load_n(&chunk->head.sequence, __ATOMIC_ACQUIRE);
    uint32_t words = __atomic_load_n(&chunk->used_words, __ATOMIC_ACQUIRE);

    memcpy(copy, chunk, sizeof *chunk + words * sizeof *chunk->words);
    atomic_thread_fence(memory_order_acquire);
    copy->used_words =
        before % 2 == 0 && __atomic_load_n(&chunk->head.sequence, __ATOMIC_RELAXED) == before
            ? words
            : 0;
}

/* Copies the extent from `at` on into zeroed memory. True if it can never change again. */
static bool take_snapshot(const struct rs_extent *extent, size_t at, char *copy)
{
    bool final = true;

    for (uint32_t bytes; at < extent->bytes; at += bytes) {
        const struct rs_rec_head *record = (const struct rs_rec_head *)(extent->start + at);
        uint32_t type = __atomic_load_n(&record->type, __ATOMIC_ACQUIRE);

        bytes = __atomic_load_n(&record->bytes, __ATOMIC_ACQUIRE);
        if (type == RS_REC_TRACE) {
            const struct rs_rec_trace *trace = (const struct rs_rec_trace *)record;
            bool closed = __atomic_load_n(&record->sequence, __ATOMIC_ACQUIRE) != 0;
            uint32_t words = __atomic_load_n(&trace->used_words, __ATOMIC_ACQUIRE);
            size_t used = sizeof *trace + words * sizeof *trace->words;

            memcpy(copy + at, record, used);
            ((struct rs_rec_trace *)(copy + at))->used_words = words;
            final = final && closed;
            continue;
        }
        final = false;
        if (type == RS_REC_LATEST)
            copy_latest((const struct rs_rec_trace *)record, (struct rs_rec_trace *)(copy + at));
        else if (type == RS_REC_FREE)
            ((struct rs_rec_head *)(copy + at))->bytes = bytes;
        else
            rs_rec_copy(record, bytes, copy + at);
    }
    return final;
}

static bool copy_extent(int file, struct rs_extent *extent, size_t skip)
{
    bool may_wait = !stage.finished && stage.copies % COPIES_FOR_ONE_OF_LATEST != 0;

    if (extent->copied_for_good || (extent->holds_latest && may_wait))
        return true;
    char *copy = calloc(1, extent->bytes);
    if (!copy)
        return false;
    bool final = take_snapshot(extent, skip, copy);
    bool written = write_at(file, copy + skip, extent->bytes - skip, extent->offset + skip);
    extent->copied_for_good = written && final;
    extent->holds_latest = written && ((struct rs_rec_head *)(copy + skip))->type == RS_REC_LATEST;
    free(copy);
    return written;
}

/* In place and the header last, so that the target is a whole recording at every moment. */
static bool copy_out(void)
{
    struct rs_rec_header header = *(const struct rs_rec_header *)stage.extents->start;
    struct timespec now;
    int file = open(stage.target, O_WRONLY | O_CLOEXEC | O_NOFOLLOW);
    bool copied = file >= 0;

    for (struct rs_extent *extent = stage.extents; copied && extent;
         extent = __atomic_load_n(&extent->next, __ATOMIC_ACQUIRE)) {
        copied = copy_extent(file, extent, extent->offset ? 0 : header.header_bytes);
        header.file_bytes = extent->offset + extent->bytes;
    }
    clock_gettime(CLOCK_REALTIME, &now);
    stage.copies++;
    header.copied_wall_ns = now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
    copied = copied && write_at(file, &header, sizeof header, 0);
    int error = errno;
    if (file >= 0 && close(file) != 0)
        return false;
    errno = error;
    return copied;
}

static void *copy_periodically(void *unused)
{
    int64_t period_ms = rs_core_settings.stage_ms > 0 ? rs_core_settings.stage_ms : 1;
    struct timespec period = {period_ms / 1000, period_ms % 1000 * 1000000};

    for (bool finished = false; !finished && !rs_helpers_are_alone(); nanosleep(&period, NULL)) {
        pthread_mutex_lock(&stage.copying);
        finished = stage.finished;
        if (!finished)
            copy_out();
        pthread_mutex_unlock(&stage.copying);
    }
    return unused;
}

void rs_stage_start(struct rs_extent *extents, const char *staged, const char *target)
{
    stage.extents = extents;
    snprintf(stage.staged, sizeof stage.staged, "%s", staged);
    snprintf(stage.target, sizeof stage.target, "%s", target);
    rs_helper_start(copy_periodically, RS_HELPER_PREFIX "copy");
}

void rs_stage_finish(void)
{
    if (!stage.extents)
        return;
    pthread_mutex_lock(&stage.copying);
    stage.finished = true;
    if (copy_out())
        unlink(stage.staged);
    else
        rs_recorder_complain("cannot write %s: %s; the whole recording is in %s", stage.target,
                             strerror(errno), stage.staged);
    pthread_mutex_unlock(&stage.copying);
}

void rs_stage_disown(void)
{
    stage = (struct stage){.copying = PTHREAD_MUTEX_INITIALIZER};
}
