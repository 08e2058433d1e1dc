/* record/io/calls.c: times POSIX I/O on regular files, on the threads that make other recorded
 * calls.
 *
 * Streams reach the kernel through a table inside the C library and not by these functions' names,
 * so that table is changed too. A printf that only fills its buffer then costs nothing. */
#include "record/communication.h"
#include "record/io/descriptors.h"
#include "record/shim/attach.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/uio.h>

static struct rs_backend backend = {"io"};
static _Atomic bool is_on;

/* A handler may write, and must not run into our locks or malloc. While one runs, its signal is
 * blocked. */
static bool may_be_in_handler(void)
{
    sigset_t blocked = {0};
    struct sigaction action;
    int error = errno;
    bool found = false;

    pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    for (int signal = 1; !found && signal < NSIG && !sigisemptyset(&blocked); signal++)
        found = sigismember(&blocked, signal) == 1 && sigaction(signal, NULL, &action) == 0 &&
                action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
    errno = error;
    return found;
}

static bool may_record(void)
{
    if (!is_on || !rs_thread_may_record_io())
        return false;

    uint32_t inside = rs_thread_hide(); /* from the sampler */
    bool is_in_handler = may_be_in_handler();
    rs_thread_show(inside);
    return !is_in_handler;
}

/* 0 unless it is a regular file. */
static uint32_t path_of(int descriptor)
{
    uint32_t inside = rs_thread_hide();
    uint32_t path = rs_descriptor_may_be_file(descriptor) ? rs_descriptor_path(descriptor) : 0;

    rs_thread_show(inside);
    return path;
}

struct access {
    struct rs_call call;
    uint32_t path;
};

static bool begin(struct access *access, struct rs_function *function, int descriptor,
                  const void *caller)
{
    return rs_descriptor_may_be_file(descriptor) && may_record() &&
           (access->path = path_of(descriptor)) &&
           rs_call_begin_at(&access->call, function, caller);
}

static void end(struct access *access, enum rs_rec_access kind, ssize_t result)
{
    rs_call_stop(&access->call, result < 0);
    rs_file_add(&access->call, access->path, kind,
                kind != RS_REC_OTHER_ACCESS && result > 0 ? (uint64_t)result : 0);
    rs_call_leave(&access->call);
}

/* The kernel moves the bytes from one descriptor to another, and either may be a file. */
struct copy {
    struct rs_call call;
    uint32_t from_path, to_path;
};

static bool begin_copy(struct copy *copy, int from, int to, const void *caller)
{
    static struct rs_function function = {"copy", &backend};

    if (!(rs_descriptor_may_be_file(from) || rs_descriptor_may_be_file(to)) || !may_record())
        return false;
    copy->from_path = path_of(from);
    copy->to_path = path_of(to);
    return (copy->from_path || copy->to_path) && rs_call_begin_at(&copy->call, &function, caller);
}

/* Two files share its time. */
static void end_copy(struct copy *copy, ssize_t result)
{
    uint64_t bytes = result > 0 ? (uint64_t)result : 0;

    rs_call_stop(&copy->call, result < 0);
    if (copy->from_path && copy->to_path)
        copy->call.ticks /= 2;
    if (copy->from_path)
        rs_file_add(&copy->call, copy->from_path, RS_REC_READS, bytes);
    if (copy->to_path)
        rs_file_add(&copy->call, copy->to_path, RS_REC_WRITES, bytes);
    rs_call_leave(&copy->call);
}

/* `descriptor` is negative if it failed. */
static void end_opening(struct rs_call *call, int descriptor)
{
    rs_call_stop(call, descriptor < 0);

    uint32_t path = descriptor < 0 ? 0 : rs_descriptor_path(descriptor);
    if (path)
        rs_file_add(call, path, RS_REC_OTHER_ACCESS, 0);
    rs_call_leave(call);
}

static int descriptor_of(FILE *stream)
{
    return stream ? stream->_fileno : -1;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and parameter lists. */
#define REPLACE(type, symbol, parameters)                                              \
    static type wrap_##symbol parameters;                                              \
    static struct rs_replacement replaced_##symbol = {#symbol, (void *)wrap_##symbol}; \
    static type wrap_##symbol parameters
#define REAL(symbol) ((__typeof__(wrap_##symbol) *)replaced_##symbol.real)

#define ACCESS(type, symbol, name, kind, descriptor, closes, parameters, arguments)     \
    REPLACE(type, symbol, parameters)                                                   \
    {                                                                                   \
        static struct rs_function function = {name, &backend};                          \
        struct access access;                                                           \
        int number = descriptor;                                                        \
        bool is_timed = begin(&access, &function, number, __builtin_return_address(0)); \
                                                                                        \
        if (closes)                                                                     \
            rs_descriptor_forget(number);                                               \
        type result = REAL(symbol) arguments;                                           \
        if (is_timed)                                                                   \
            end(&access, kind, result);                                                 \
        return result;                                                                  \
    }
#define ON_FILE(type, symbol, name, kind, parameters, arguments) \
    ACCESS(type, symbol, name, kind, file, false, parameters, arguments)
#define PLAIN(symbol, name, kind) \
    ON_FILE(ssize_t, symbol, name, kind, (int file, void *data, size_t size), (file, data, size))
#define POSITIONED(symbol, name, kind)                                                  \
    ON_FILE(ssize_t, symbol, name, kind, (int file, void *data, size_t size, off_t at), \
            (file, data, size, at))
#define FLAGGED(symbol, name, kind)                                                              \
    ON_FILE(ssize_t, symbol, name, kind, (int file, void *data, int count, off_t at, int flags), \
            (file, data, count, at, flags))
#define CHECKED_PREAD(symbol)                                           \
    ON_FILE(ssize_t, symbol, "read", RS_REC_READS,                      \
            (int file, void *data, size_t size, off_t at, size_t room), \
            (file, data, size, at, room))
#define BUFFERED(symbol, name, kind)                                  \
    ACCESS(ssize_t, symbol, name, kind, descriptor_of(stream), false, \
           (FILE * stream, void *data, ssize_t size), (stream, data, size))

/* Both architectures pass the optional mode as they would a fixed parameter. */
#define OPENING(type, symbol, descriptor, parameters, arguments)                         \
    REPLACE(type, symbol, parameters)                                                    \
    {                                                                                    \
        static struct rs_function function = {"open", &backend};                         \
        struct rs_call call;                                                             \
        bool is_timed = may_record() && path && !rs_path_is_special(path) &&             \
                        rs_call_begin_at(&call, &function, __builtin_return_address(0)); \
        type result = REAL(symbol) arguments;                                            \
                                                                                         \
        rs_descriptor_forget(descriptor);                                                \
        if (is_timed)                                                                    \
            end_opening(&call, descriptor);                                              \
        return result;                                                                   \
    }
#define OPEN(symbol) \
    OPENING(int, symbol, result, (const char *path, int flags, mode_t mode), (path, flags, mode))
#define OPEN_AT(symbol)                                                                  \
    OPENING(int, symbol, result, (int folder, const char *path, int flags, mode_t mode), \
            (folder, path, flags, mode))
#define OPEN_STREAM(symbol)                                                              \
    OPENING(FILE *, symbol, descriptor_of(result), (const char *path, const char *mode), \
            (path, mode))

#define COPYING(symbol, parameters, arguments)                                    \
    REPLACE(ssize_t, symbol, parameters)                                          \
    {                                                                             \
        struct copy copy;                                                         \
        bool is_timed = begin_copy(&copy, from, to, __builtin_return_address(0)); \
        ssize_t result = REAL(symbol) arguments;                                  \
                                                                                  \
        if (is_timed)                                                             \
            end_copy(&copy, result);                                              \
        return result;                                                            \
    }
#define SEND_FILE(symbol) \
    COPYING(symbol, (int to, int from, off_t *at, size_t size), (to, from, at, size))
#define COPY_RANGE(symbol)                                                                         \
    COPYING(symbol, (int from, off_t *from_at, int to, off_t *to_at, size_t size, unsigned flags), \
            (from, from_at, to, to_at, size, flags))

/* It is not timed, so that the write of what the stream still holds is. */
#define REOPEN(symbol)                                                          \
    REPLACE(FILE *, symbol, (const char *path, const char *mode, FILE *stream)) \
    {                                                                           \
        int descriptor = descriptor_of(stream);                                 \
        FILE *result = REAL(symbol)(path, mode, stream);                        \
                                                                                \
        rs_descriptor_forget(descriptor);                                       \
        return result;                                                          \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

// clang-format off
PLAIN(read, "read", RS_REC_READS)
PLAIN(readv, "read", RS_REC_READS)
POSITIONED(pread, "read", RS_REC_READS)
POSITIONED(pread64, "read", RS_REC_READS)
POSITIONED(preadv, "read", RS_REC_READS)
POSITIONED(preadv64, "read", RS_REC_READS)
FLAGGED(preadv2, "read", RS_REC_READS)
FLAGGED(preadv64v2, "read", RS_REC_READS)
ON_FILE(ssize_t, __read_chk, "read", RS_REC_READS, (int file, void *data, size_t size, size_t room),
        (file, data, size, room))
CHECKED_PREAD(__pread_chk)
CHECKED_PREAD(__pread64_chk)
PLAIN(write, "write", RS_REC_WRITES)
PLAIN(writev, "write", RS_REC_WRITES)
POSITIONED(pwrite, "write", RS_REC_WRITES)
POSITIONED(pwrite64, "write", RS_REC_WRITES)
POSITIONED(pwritev, "write", RS_REC_WRITES)
POSITIONED(pwritev64, "write", RS_REC_WRITES)
FLAGGED(pwritev2, "write", RS_REC_WRITES)
FLAGGED(pwritev64v2, "write", RS_REC_WRITES)
SEND_FILE(sendfile)
SEND_FILE(sendfile64)
COPY_RANGE(copy_file_range)
COPY_RANGE(splice)
ON_FILE(int, fsync, "fsync", RS_REC_OTHER_ACCESS, (int file), (file))
ON_FILE(int, fdatasync, "fsync", RS_REC_OTHER_ACCESS, (int file), (file))
ACCESS(int, close, "close", RS_REC_OTHER_ACCESS, file, true, (int file), (file))
OPEN(open)
OPEN(open64)
OPEN_AT(openat)
OPEN_AT(openat64)
OPEN_STREAM(fopen)
OPEN_STREAM(fopen64)
REOPEN(freopen)
REOPEN(freopen64)
BUFFERED(_IO_file_read, "read", RS_REC_READS)
BUFFERED(_IO_file_write, "write", RS_REC_WRITES)
ACCESS(int, _IO_file_close, "close", RS_REC_OTHER_ACCESS, descriptor_of(stream), true,
       (FILE *stream), (stream))
// clang-format on

REPLACE(int, dup2, (int from, int to))
{
    rs_descriptor_forget(to);
    return REAL(dup2)(from, to);
}

REPLACE(int, dup3, (int from, int to, int flags))
{
    rs_descriptor_forget(to);
    return REAL(dup3)(from, to, flags);
}

REPLACE(int, close_range, (unsigned first, unsigned last, int flags))
{
    rs_descriptors_forget_range(first, last);
    return REAL(close_range)(first, last, flags);
}

REPLACE(void, closefrom, (int first))
{
    rs_descriptors_forget_range(0, INT_MAX);
    REAL(closefrom)(first);
}

REPLACE(int, pclose, (FILE * stream))
{
    rs_descriptor_forget(descriptor_of(stream));
    return REAL(pclose)(stream);
}

static struct rs_replacement *replacements[] = {
    &replaced_read,        &replaced_readv,       &replaced_pread,
    &replaced_pread64,     &replaced_preadv,      &replaced_preadv64,
    &replaced_write,       &replaced_writev,      &replaced_pwrite,
    &replaced_pwrite64,    &replaced_pwritev,     &replaced_pwritev64,
    &replaced_fsync,       &replaced_fdatasync,   &replaced_close,
    &replaced_open,        &replaced_open64,      &replaced_openat,
    &replaced_openat64,    &replaced_fopen,       &replaced_fopen64,
    &replaced_dup2,        &replaced_dup3,        &replaced_preadv2,
    &replaced_preadv64v2,  &replaced_pwritev2,    &replaced_pwritev64v2,
    &replaced___read_chk,  &replaced___pread_chk, &replaced___pread64_chk,
    &replaced_sendfile,    &replaced_sendfile64,  &replaced_copy_file_range,
    &replaced_splice,      &replaced_freopen,     &replaced_freopen64,
    &replaced_close_range, &replaced_closefrom,   &replaced_pclose,
};

const struct rs_attachment rs_attachment = {"io", NULL, "fopen", replacements,
                                            sizeof replacements / sizeof *replacements};

static int redirect_streams(struct dl_phdr_info *library, size_t size, void *table)
{
    enum {
        TABLE_WORDS = 21
    };
    struct rs_replacement *const hooks[] = {&replaced__IO_file_read, &replaced__IO_file_write,
                                            &replaced__IO_file_close};
    struct rs_image image = rs_image_of(library);
    uintptr_t *words = table;

    (void)size;
    if (!rs_image_holds(&image, table))
        return 0;
    for (size_t i = 0; i < sizeof hooks / sizeof *hooks; i++) {
        hooks[i]->real = rs_image_find(&image, hooks[i]->symbol);
        for (size_t at = 0; hooks[i]->real && at < TABLE_WORDS; at++)
            if (words[at] == (uintptr_t)hooks[i]->real)
                rs_image_write(&image, &words[at], (uintptr_t)hooks[i]->wrapper);
    }
    return 1;
}

__attribute__((constructor)) static void start(void)
{
    is_on = rs_backend_start(&backend);
    if (!is_on)
        return;
    rs_files_announce();
    dl_iterate_phdr(redirect_streams, dlsym(RTLD_DEFAULT, "_IO_file_jumps"));
    dl_iterate_phdr(redirect_streams, dlsym(RTLD_DEFAULT, "_IO_wfile_jumps"));
}
