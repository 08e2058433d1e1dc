/* cli/record/environment.h: finds the recorder's libraries and sets the variables that switch them
 * on in the program. */
#ifndef RS_CLI_RECORD_ENVIRONMENT_H
#define RS_CLI_RECORD_ENVIRONMENT_H

#include "cli/record/folder.h"
#include "cli/record/record.h"

/* One line of a NAME.backend file: `library` is added to the list in `variable`. */
struct rs_hook {
    const char *backend, *variable, *library;
    bool is_alone; /* written `VARIABLE=`: it holds one library, not a list */
};

/* The other tool that the user has named in a variable with room for one, or NULL. */
const char *rs_hook_rival(const struct rs_hook *hook);

/* A zeroed one is empty. */
struct rs_backends {
    const char *folder;
    RS_VEC(struct rs_hook) hooks; /* of the chosen back ends */
    const char *names;            /* of those, as in "mpi,opencl" */
    struct rs_arena arena;
};

/* `wanted` is a list of names, or NULL for all that were built. */
enum rs_status rs_backends_find(struct rs_backends *backends, const char *wanted,
                                struct rs_error *error);
bool rs_backends_have(const struct rs_backends *backends, const char *name);
void rs_backends_free(struct rs_backends *backends);

/* Changes this process's environment, for the program to inherit. */
void rs_environment_prepare(const struct rs_record_options *options, struct rs_backends *backends,
                            struct rs_folder *folder);

/* Why the loader will not preload anything into this program, or NULL. */
const char *rs_environment_obstacle(const char *program);

#endif
