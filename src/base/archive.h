/* base/archive.h: unpacks tar, zip and 7z archives, and single files that a stream cannot decode.
 */
#ifndef RS_BASE_ARCHIVE_H
#define RS_BASE_ARCHIVE_H

#include "base/stream.h"

enum rs_packing {
    RS_PACKING_NONE,
    RS_PACKING_ARCHIVE,
    RS_PACKING_COMPRESSED, /* by xz, bzip2, lz4 or lzip; inside may be an archive or one file */
};

/* By its first bytes. A file that cannot be read has none. */
enum rs_packing rs_packing_of(const struct rs_file *file);
enum rs_packing rs_packing_of_head(struct rs_bytes head);

/* Whether the name ends like that of such a file. */
bool rs_is_named_packed(const char *path);

struct rs_unpacking {
    const char *folder; /* empty, and private */
    /* What may still be written, in bytes. Archives inside archives draw on the same. */
    int64_t *allowance_bytes;
    /* Optional. Asked once, when the archive has turned out to be large: whether to go on. */
    bool (*is_worth_it)(void *context);
    void *context;

    /* Results. A fault keeps what was unpacked before it. */
    bool is_one_file; /* it was no archive, and is now RS_UNPACKED_NAME in the folder */
    bool was_given_up, is_over_limit;
    int64_t files;
};

#define RS_UNPACKED_NAME "contents"

/* What a file of this size may unpack to. */
int64_t rs_unpacking_allowance(int64_t size_bytes);

/* Writes only regular files and folders, and only inside the folder, whatever their names. */
enum rs_status rs_unpack(const struct rs_file *file, struct rs_unpacking *unpacking,
                         struct rs_error *error);

#endif
