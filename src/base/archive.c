/* base/archive.c: reads archives through libarchive, and writes their files itself. */
#include "base/archive.h"

#include "base/library.h"
#include "base/number.h"
#include "base/spool.h"
#include "base/xz.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <locale.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* clang-format off */
#define FUNCTIONS(X) \
    X(archive_, read_new) X(archive_, read_free) X(archive_, read_open) X(archive_, read_open_fd) \
    X(archive_, read_support_filter_bzip2) \
    X(archive_, read_support_filter_lzip) X(archive_, read_support_filter_lz4) \
    X(archive_, read_support_format_tar) X(archive_, read_support_format_zip) \
    X(archive_, read_support_format_7zip) X(archive_, read_support_format_raw) \
    X(archive_, read_next_header) X(archive_, read_data_block) X(archive_, format) \
    X(archive_, error_string) X(archive_, entry_pathname) \
    X(archive_, entry_filetype) X(archive_, entry_hardlink) X(archive_, entry_is_encrypted)
/* clang-format on */

struct library {
    FUNCTIONS(RS_LIBRARY_POINTER)
};

static const char *const function_names[] = {FUNCTIONS(RS_LIBRARY_NAME) NULL};

enum {
    BLOCK_SIZE = 256 << 10,
    TAR_MAGIC_AT = 257,
    HEAD_SIZE = TAR_MAGIC_AT + 5,
    FOLDERS_DEEP_MAX = 64,
    /* What a file or folder costs of the allowance, even if it is empty. */
    ENTRY_BYTES = 4096,
    /* When an archive counts as large. */
    LARGE_FILES = 256,
    LARGE_BYTES = 64 << 20,
};

/* ---- Recognising ---- */

static enum rs_packing packing_by_magic(struct rs_bytes head)
{
    static const char *const compressions[] = {RS_XZ_MAGIC, "\x04\x22\x4D\x18", "LZIP\x01"};

    if (rs_bytes_starts(head, "PK\x03\x04") || rs_bytes_starts(head, "7z\xBC\xAF\x27\x1C"))
        return RS_PACKING_ARCHIVE;
    for (size_t i = 0; i < RS_COUNT(compressions); i++)
        if (rs_bytes_starts(head, compressions[i]))
            return RS_PACKING_COMPRESSED;
    return head.size > 3 && rs_bytes_starts(head, "BZh") && rs_is_digit(head.data[3])
               ? RS_PACKING_COMPRESSED
               : RS_PACKING_NONE;
}

static struct rs_bytes read_head(const struct rs_file *file, char head[HEAD_SIZE])
{
    struct rs_stream *stream = NULL;
    struct rs_error ignored;
    size_t size = 0;

    if (rs_stream_open(file, &ignored, &stream) == RS_OK)
        rs_stream_read(stream, head, HEAD_SIZE, &ignored, &size);
    rs_stream_close(stream);
    return (struct rs_bytes){head, size};
}

enum rs_packing rs_packing_of(const struct rs_file *file)
{
    char head[HEAD_SIZE];

    return rs_packing_of_head(read_head(file, head));
}

enum rs_packing rs_packing_of_head(struct rs_bytes head)
{
    return head.size >= HEAD_SIZE && memcmp(head.data + TAR_MAGIC_AT, "ustar", 5) == 0
               ? RS_PACKING_ARCHIVE
               : packing_by_magic(head);
}

bool rs_is_named_packed(const char *path)
{
    static const char *const endings[] = {".tar", ".tar.gz", ".tar.zst", ".tgz", ".tzst",
                                          ".txz", ".tbz",    ".tbz2",    ".zip", ".7z",
                                          ".xz",  ".bz2",    ".lz4",     ".lz"};
    size_t length = strlen(path);

    for (size_t i = 0; i < RS_COUNT(endings); i++)
        if (length > strlen(endings[i]) &&
            rs_bytes_is_nocase(rs_bytes_of(path + length - strlen(endings[i])), endings[i]))
            return true;
    return false;
}

int64_t rs_unpacking_allowance(int64_t size_bytes)
{
    return rs_max(rs_multiply(size_bytes, RS_RATIO_MAX), RS_RATIO_FREE_BYTES);
}

/* ---- Reading ---- */

struct reader {
    struct library library;
    struct archive *archive;
    struct rs_unpacking *unpacking;
    struct rs_error *error;
    int folder_fd, file_fd;
    int64_t written_bytes;
    bool has_asked;

    struct rs_stream *stream;
    struct rs_xz *xz; /* decodes the stream further, if it is xz */
    enum rs_status stream_status;
    char packed[BLOCK_SIZE];
};

static la_ssize_t read_stream(struct archive *archive, void *context, const void **block)
{
    struct reader *reader = context;
    size_t size = 0;

    (void)archive;
    *block = reader->packed;
    reader->stream_status =
        reader->xz
            ? rs_xz_read(reader->xz, reader->packed, BLOCK_SIZE, reader->error, &size)
            : rs_stream_read(reader->stream, reader->packed, BLOCK_SIZE, reader->error, &size);
    return reader->stream_status == RS_OK ? (la_ssize_t)size : -1;
}

static const char *damage_of(const struct reader *reader)
{
    const char *damage = rs_stream_damage(reader->stream);

    return !damage && reader->xz ? rs_xz_damage(reader->xz) : damage;
}

static enum rs_status fail(const struct reader *reader)
{
    const char *cause = damage_of(reader);

    reader->unpacking->is_over_limit = reader->stream_status == RS_BAD_INPUT;
    if (reader->stream_status != RS_OK)
        return reader->stream_status;
    cause = cause ? cause : reader->library.error_string(reader->archive);
    return rs_fail(reader->error, RS_BAD_INPUT, "it is damaged or cut off (%s)",
                   cause ? cause : "no cause given");
}

/* Our own streams decode gzip and zstd faster. A zip is read from its end, so it needs the file. */
static enum rs_status open_archive(struct reader *reader, const struct rs_file *file)
{
    const struct library *library = &reader->library;
    struct archive *archive = reader->archive = library->read_new();
    enum rs_status status = archive ? rs_stream_open(file, reader->error, &reader->stream)
                                    : rs_fail_memory(reader->error);
    char buffer[HEAD_SIZE];
    struct rs_bytes head = read_head(file, buffer);

    if (status == RS_OK && rs_bytes_starts(head, RS_XZ_MAGIC))
        status = rs_xz_create(reader->stream, reader->error, &reader->xz);
    if (status != RS_OK)
        return status;
    library->read_support_filter_bzip2(archive);
    library->read_support_filter_lzip(archive);
    library->read_support_filter_lz4(archive);
    library->read_support_format_tar(archive);
    library->read_support_format_zip(archive);
    library->read_support_format_7zip(archive);
    if (rs_packing_of_head(head) == RS_PACKING_COMPRESSED)
        library->read_support_format_raw(archive);
    if (reader->xz || rs_stream_compression(reader->stream))
        return library->read_open(archive, reader, NULL, read_stream, NULL) == ARCHIVE_OK
                   ? RS_OK
                   : fail(reader);
    status = rs_file_open(file, reader->error, &reader->file_fd);
    if (status != RS_OK)
        return status;
    lseek(reader->file_fd, 0, SEEK_SET);
    return library->read_open_fd(archive, reader->file_fd, BLOCK_SIZE) == ARCHIVE_OK ? RS_OK
                                                                                     : fail(reader);
}

/* ---- Writing ---- */

static enum rs_status spend(struct reader *reader, int64_t bytes)
{
    struct rs_unpacking *unpacking = reader->unpacking;

    reader->written_bytes = rs_add(reader->written_bytes, bytes);
    *unpacking->allowance_bytes -= bytes;
    unpacking->is_over_limit = *unpacking->allowance_bytes < 0;
    if (unpacking->is_over_limit)
        return rs_fail(reader->error, RS_BAD_INPUT,
                       "it unpacks to more than the limit of %d times its size; if it holds real "
                       "traces, unpack it first",
                       RS_RATIO_MAX);
    if (unpacking->is_worth_it && !reader->has_asked &&
        (reader->written_bytes > LARGE_BYTES || unpacking->files > LARGE_FILES)) {
        reader->has_asked = true;
        unpacking->was_given_up = !unpacking->is_worth_it(unpacking->context);
    }
    return unpacking->was_given_up ? RS_NOT_A_TRACE : RS_OK;
}

/* Leaves out `/`, `.` and `..`, so that no name leads out of the folder, and makes the folders on
 * the way. No link is ever made, so none can be followed. */
static enum rs_status prepare_path(struct reader *reader, const char *name, char path[PATH_MAX])
{
    struct rs_bytes rest = rs_bytes_of(name), part;
    enum rs_status status = RS_OK;
    size_t size = 0, depth = 0;

    *path = '\0';
    while (status == RS_OK && rs_bytes_split(&rest, '/', &part)) {
        if (part.size == 0 || rs_bytes_is(part, ".") || rs_bytes_is(part, ".."))
            continue;
        if (++depth > FOLDERS_DEEP_MAX || size + part.size > PATH_MAX / 2)
            return rs_fail(reader->error, RS_BAD_INPUT,
                           "a file's path is beyond the limit of %d folders and %d bytes",
                           FOLDERS_DEEP_MAX, PATH_MAX / 2);
        if (size > 0) {
            if (mkdirat(reader->folder_fd, path, 0700) == 0)
                status = spend(reader, ENTRY_BYTES);
            path[size++] = '/';
        }
        size = (size_t)((char *)mempcpy(path + size, part.data, part.size) - path);
        path[size] = '\0';
    }
    return status;
}

/* A sparse file's blocks have holes between them, which read as zeros. */
static enum rs_status skip_hole(struct reader *reader, int fd, int64_t from, int64_t to)
{
    enum rs_status status = spend(reader, to - from);

    if (status == RS_OK && (ftruncate(fd, to) != 0 || lseek(fd, to, SEEK_SET) < 0))
        return rs_fail_errno(reader->error, "cannot be unpacked");
    return status;
}

/* Block by block, since a read into a buffer of ours drops what it had got when it meets a cut. */
static enum rs_status copy_data(struct reader *reader, int fd)
{
    enum rs_status status = spend(reader, ENTRY_BYTES);

    for (int64_t end = 0; status == RS_OK;) {
        const void *block = NULL;
        size_t size = 0;
        la_int64_t offset = end;
        int result = reader->library.read_data_block(reader->archive, &block, &size, &offset);

        if (result != ARCHIVE_OK && result != ARCHIVE_EOF)
            return fail(reader);
        if (offset > end) {
            status = skip_hole(reader, fd, end, offset);
            end = offset;
        }
        if (status != RS_OK || result == ARCHIVE_EOF)
            break;
        end += (int64_t)size;
        status = rs_spool_write(fd, (struct rs_bytes){block, size}, reader->error);
        if (status == RS_OK)
            status = spend(reader, (int64_t)size);
    }
    return status;
}

static enum rs_status take_entry(struct reader *reader, struct archive_entry *entry)
{
    const struct library *library = &reader->library;
    const char *name = library->entry_pathname(entry);
    char path[PATH_MAX];

    if (library->entry_filetype(entry) != AE_IFREG || library->entry_hardlink(entry))
        return RS_OK;
    if (library->entry_is_encrypted(entry))
        return rs_fail(reader->error, RS_BAD_INPUT, "it needs a password; unpack it first");
    reader->unpacking->is_one_file = library->format(reader->archive) == ARCHIVE_FORMAT_RAW;

    enum rs_status status = prepare_path(reader,
                                         reader->unpacking->is_one_file ? RS_UNPACKED_NAME
                                         : name                         ? name
                                                                        : "",
                                         path);
    if (status != RS_OK)
        return status;

    /* A later file of the same name replaces the earlier, as with tar. */
    int fd = openat(reader->folder_fd, path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0) {
        status = errno == ENOSPC || errno == EDQUOT ? RS_IO_ERROR : RS_BAD_INPUT;
        rs_fail_errno(reader->error, "cannot be unpacked");
        rs_error_prefix(reader->error, *path ? path : "a file without a name");
        return status;
    }
    reader->unpacking->files++;
    status = copy_data(reader, fd);
    close(fd);
    return status;
}

static enum rs_status take_entries(struct reader *reader)
{
    enum rs_status status = RS_OK;

    while (status == RS_OK) {
        struct archive_entry *entry;
        int result = reader->library.read_next_header(reader->archive, &entry);

        if (result == ARCHIVE_EOF)
            return damage_of(reader) ? fail(reader) : RS_OK;
        status = result == ARCHIVE_OK || result == ARCHIVE_WARN ? take_entry(reader, entry)
                                                                : fail(reader);
    }
    return status;
}

enum rs_status rs_unpack(const struct rs_file *file, struct rs_unpacking *unpacking,
                         struct rs_error *error)
{
    struct reader *reader = calloc(1, sizeof *reader);

    if (!reader)
        return rs_fail_memory(error);
    reader->unpacking = unpacking;
    reader->error = error;
    reader->file_fd = reader->folder_fd = -1;

    /* libarchive drops a name that the locale cannot spell. */
    locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL), before = uselocale(unicode);
    enum rs_status status = rs_library_load("libarchive.so.13", function_names,
                                            "unpacking it needs libarchive (Debian: libarchive13)",
                                            error, &reader->library);
    if (status == RS_OK) {
        reader->folder_fd = open(unpacking->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        status = reader->folder_fd < 0 ? rs_fail_errno(error, "cannot open a folder in TMPDIR")
                                       : open_archive(reader, file);
    }
    if (status == RS_OK)
        status = take_entries(reader);
    if (reader->archive)
        reader->library.read_free(reader->archive);
    uselocale(before);
    if (unicode)
        freelocale(unicode);
    rs_xz_destroy(reader->xz);
    rs_stream_close(reader->stream);
    if (reader->file_fd >= 0)
        close(reader->file_fd);
    if (reader->folder_fd >= 0)
        close(reader->folder_fd);
    free(reader);
    return status;
}
