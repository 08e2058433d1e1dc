/* record/core/store.c: the mapped file, and room for records in it.
 *
 * Disk space is claimed before it is mapped, so a full disk is an error here and never a SIGBUS
 * later. No descriptor is kept open: the program might close it and reuse its number. */
#include "record/core/core.h"
#include "record/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FIRST_EXTENT_BYTES = 32 << 10,
    LARGEST_EXTENT_BYTES = 1 << 20,
    NAME_ATTEMPTS = 1000,
};

static struct store {
    char path[PATH_MAX];
    dev_t device;
    ino_t inode;
    struct rs_rec_header *header;
    struct rs_extent *first, *last;
    uint64_t file_bytes;
    struct rs_rec_head *unused; /* the free record that ends the newest extent of counters */
    size_t next_extent_bytes;
    bool full, is_locked;
} store;

static size_t round_up(size_t bytes, size_t unit)
{
    return (bytes + unit - 1) / unit * unit;
}

uint64_t rs_store_size_limit(void)
{
    struct rlimit limit;

    return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

/* Returns 0 or an errno. */
static int claim_and_map(int file, struct rs_extent *extent)
{
    struct stat status;
    int error;

    if (fstat(file, &status) != 0)
        return errno;
    if (status.st_dev != store.device || status.st_ino != store.inode)
        return ESTALE;
    if (extent->offset + extent->bytes > rs_store_size_limit())
        return EFBIG;
    do
        error = posix_fallocate(file, (off_t)extent->offset, (off_t)extent->bytes);
    while (error == EINTR);
    if (error)
        return error;
    extent->start =
        mmap(NULL, extent->bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, (off_t)extent->offset);
    return extent->start == MAP_FAILED ? errno : 0;
}

/* Appends an extent whose bytes from `skip` on are one free record. NULL with errno on failure. */
static struct rs_rec_head *add_extent(size_t bytes, size_t skip)
{
    struct rs_extent *extent = calloc(1, sizeof *extent);

    if (!extent)
        return NULL;
    extent->offset = store.file_bytes;
    extent->bytes = round_up(bytes, (size_t)sysconf(_SC_PAGESIZE));
    int file = open(store.path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    int error = file < 0 ? errno : claim_and_map(file, extent);
    /* The mapping keeps the lock, so a reader in any container can see that the process lives. */
    if (!error && !store.first)
        store.is_locked = fcntl(file, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK}) == 0;
    if (file >= 0)
        close(file);
    if (error || !extent->start) {
        free(extent);
        errno = error;
        return NULL;
    }
    struct rs_rec_head *record = (struct rs_rec_head *)(extent->start + skip);
    record->bytes = (uint32_t)(extent->bytes - skip);
    __atomic_store_n(store.last ? &store.last->next : &store.first, extent, __ATOMIC_RELEASE);
    store.last = extent;
    store.file_bytes += extent->bytes;
    return record;
}

static struct rs_rec_head *grow(size_t bytes)
{
    struct rs_rec_head *record = add_extent(bytes, 0);

    if (record)
        __atomic_store_n(&store.header->file_bytes, store.file_bytes, __ATOMIC_RELEASE);
    else
        store.header->disk_errno = errno;
    return record;
}

void *rs_store_reserve(size_t bytes)
{
    bytes = round_up(bytes, RS_REC_ALIGN);
    if (!store.header)
        return NULL;
    if (!store.unused || store.unused->bytes < bytes) {
        size_t wanted = bytes > store.next_extent_bytes ? bytes : store.next_extent_bytes;
        struct rs_rec_head *fresh = store.full ? NULL : grow(wanted);

        /* Trying again at every call would slow the program down. */
        store.full = !fresh;
        if (!fresh)
            return NULL;
        store.unused = fresh;
        if (store.next_extent_bytes < LARGEST_EXTENT_BYTES)
            store.next_extent_bytes *= 2;
    }
    struct rs_rec_head *record = store.unused;
    store.unused = NULL;
    if (record->bytes > bytes) {
        /* In this order, a reader finds a whole chain of records at every moment. */
        store.unused = (struct rs_rec_head *)((char *)record + bytes);
        store.unused->bytes = record->bytes - (uint32_t)bytes;
        __atomic_store_n(&record->bytes, (uint32_t)bytes, __ATOMIC_RELEASE);
    }
    return record;
}

void *rs_store_reserve_apart(size_t bytes)
{
    return store.header ? grow(bytes) : NULL;
}

void rs_store_publish(struct rs_rec_head *record, enum rs_rec_type type, uint32_t thread)
{
    record->thread = thread;
    __atomic_store_n(&record->type, type, __ATOMIC_RELEASE);
    rs_course_meet(record);
}

static bool create_new(const char *path, mode_t mode)
{
    struct stat status;
    int file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);

    if (file < 0)
        return false;
    if (fstat(file, &status) == 0) {
        store.device = status.st_dev;
        store.inode = status.st_ino;
    }
    close(file);
    return true;
}

/* After exec, or in another container, the same host and pid come again; a number tells them apart.
 */
static bool create_target(const struct rs_rec_header *header, char *path)
{
    mkdir(rs_core_settings.folder, 0777);
    for (int attempt = 0; attempt < NAME_ATTEMPTS; attempt++) {
        char again[16] = "";

        if (attempt)
            snprintf(again, sizeof again, ".%d", attempt);
        if (snprintf(path, PATH_MAX, "%s/%s.%d%s" RS_REC_SUFFIX, rs_core_settings.folder,
                     header->host, header->pid, again) >= PATH_MAX) {
            errno = ENAMETOOLONG;
            return false;
        }
        if (create_new(path, 0666))
            return true;
        if (errno != EEXIST)
            return false;
    }
    return false;
}

static bool create_staged(const char *target)
{
    unsigned long long hash = rs_launch_hash(rs_core_settings.folder);

    if (snprintf(store.path, PATH_MAX, "%s/" RS_STAGE_PREFIX "%s", rs_core_settings.stage_folder,
                 hash, strrchr(target, '/') + 1) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    return create_new(store.path, 0600);
}

static void describe_process(struct rs_rec_header *header)
{
    memcpy(header->magic, RS_REC_MAGIC, sizeof header->magic);
    header->version = RS_REC_VERSION;
    header->min_version = 1;
    header->header_bytes = (uint32_t)round_up(sizeof *header, RS_REC_ALIGN);
    header->flags = (rs_recorder_settings.trace ? RS_REC_FLAG_TRACE : 0) |
                    (rs_recorder_settings.details ? RS_REC_FLAG_DETAILS : 0) |
                    (rs_core_settings.some_ranks ? RS_REC_FLAG_SOME_RANKS : 0);
    header->pid = getpid();
    header->parent_pid = getppid();
    header->rank = rs_core_settings.rank;
    header->world_size = rs_core_settings.world_size;
    header->exit_code = RS_REC_NONE;
    gethostname(header->host, sizeof header->host - 1);
    for (char *slash; (slash = strchr(header->host, '/'));)
        *slash = '_';
    snprintf(header->program, sizeof header->program, "%s", program_invocation_short_name);
    rs_clock_start(header);
}

static struct rs_rec_header *give_up(const char *path)
{
    rs_recorder_complain("cannot write %s: %s; the program runs on unrecorded", path,
                         strerror(errno));
    return NULL;
}

struct rs_rec_header *rs_store_open(void)
{
    struct rs_rec_header header = {0};
    char target[PATH_MAX];

    describe_process(&header);
    if (!create_target(&header, target))
        return give_up(target);
    bool staged = rs_stage_is_needed(rs_core_settings.folder);
    if (!staged)
        memcpy(store.path, target, sizeof target);
    bool created = !staged || create_staged(target);
    store.unused = created ? add_extent(FIRST_EXTENT_BYTES, header.header_bytes) : NULL;
    if (!store.unused) {
        give_up(store.path);
        if (staged && created)
            unlink(store.path);
        unlink(target);
        return NULL;
    }
    header.file_bytes = store.file_bytes;
    header.flags |= staged ? RS_REC_FLAG_STAGED : store.is_locked ? RS_REC_FLAG_LOCKED : 0;
    store.next_extent_bytes = FIRST_EXTENT_BYTES;
    store.header = memcpy(store.first->start, &header, sizeof header);
    rs_clock_sample(store.header, false);
    if (staged)
        rs_stage_start(store.first, store.path, target);
    return store.header;
}

void rs_store_disown(void)
{
    /* Back ends, and calls open across the fork, still point in here. Let them write to nowhere. */
    for (struct rs_extent *extent = store.first, *next; extent; extent = next) {
        next = extent->next;
        (void)mmap(extent->start, extent->bytes, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0);
        free(extent);
    }
    store = (struct store){0};
}
