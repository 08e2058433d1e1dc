/* cli/record/folder.h: the folder of one job's recording.
 *
 * Under a launcher, every rank runs its own `rankscope record`. They agree on a folder, and on who
 * reports, through files in its .rankscope/ alone; none ever waits for another. A job that is
 * started again is a new attempt, with marks of its own, whose files lie beside the earlier ones.
 */
#ifndef RS_CLI_RECORD_FOLDER_H
#define RS_CLI_RECORD_FOLDER_H

#include "base/arena.h"
#include "base/vec.h"
#include "record/launch.h"

struct rs_folder {
    struct rs_launch launch;
    const char *name; /* as the user would write it */
    const char *path; /* absolute */
    int attempt;      /* from 1 */
    bool created;     /* by this process */
    struct rs_arena arena;
};

/* Takes `wanted`, or with NULL the first free one of rankscope-1, rankscope-2, ... Fails with
 * RS_IO_ERROR if it cannot be written. */
enum rs_status rs_folder_join(struct rs_folder *folder, struct rs_launch launch, const char *wanted,
                              struct rs_error *error);

/* The path of a file among those that coordinate the job. */
const char *rs_folder_control_path(struct rs_folder *folder, const char *name);

/* Fetches what killed processes left on this node's own storage. */
void rs_folder_rescue(struct rs_folder *folder);

/* True for exactly one rank of the job: the last to get here. */
bool rs_folder_leave(struct rs_folder *folder);

bool rs_folder_has_earlier_files(struct rs_folder *folder);

typedef RS_VEC(const char *) rs_paths;

/* The files that this attempt has recorded so far. The strings belong to the folder. */
rs_paths rs_folder_files(struct rs_folder *folder);

/* For the last rank, if nothing was recorded: frees the folder for another job. */
void rs_folder_discard(struct rs_folder *folder);

void rs_folder_free(struct rs_folder *folder);

#endif
