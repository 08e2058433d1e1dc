/* cli/record/run.c: one rank's part in recording a job, from the folder to the report. */
#include "base/ranges.h"
#include "cli/record/deaths.h"
#include "cli/record/environment.h"
#include "cli/record/ncu.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/* The recorder takes no open ranges such as `8-`, so they are written out. */
static enum rs_status close_ranges(const char **ranks, struct rs_arena *arena,
                                   struct rs_error *error)
{
    rs_ranges ranges = {0};
    enum rs_status status = *ranks ? rs_ranges_parse(&ranges, *ranks, error) : RS_OK;
    const char *text = NULL;

    for (size_t i = 0; status == RS_OK && i < ranges.count; i++) {
        struct rs_range range = ranges.items[i];

        text = rs_arena_printf(arena, "%s%s%" PRId64 "-%" PRId64 ":%" PRId64, text ? text : "",
                               text ? "," : "", range.first, range.last, range.stride);
    }
    if (status != RS_OK)
        rs_error_prefix(error, "--traced-ranks");
    *ranks = text;
    RS_VEC_FREE(&ranges);
    return status;
}

static void explain_silence(const struct rs_record_options *options, const char *backends)
{
    const char *program = options->command[0];
    const char *obstacle = rs_environment_obstacle(program);

    fprintf(stderr, "rankscope: no call was recorded (back ends: %s).", backends);
    if (obstacle) {
        fprintf(stderr, " %s %s, so no library can be preloaded into it.\n", program, obstacle);
        return;
    }
    fputs(" Unless a message above says why:\n"
          "  - the program may have made no such call, or have MPI linked in statically\n"
          "  - a script, container or remote shell on the way may have dropped LD_PRELOAD or the\n"
          "    RANKSCOPE_ variables; put `rankscope record --` right before the program itself\n"
          "  - its ranks may have run on nodes that do not share this folder\n",
          stderr);
    if (strstr(backends, "opencl"))
        fputs("  - OpenCL needs a platform, and a loader with layers (ocl-icd 2.3 or later)\n",
              stderr);
    if (strstr(backends, "omp"))
        fputs("  - GCC's OpenMP runtime takes no tools; LD_PRELOAD=libomp.so.5 replaces it\n",
              stderr);
    if (options->ranks)
        fputs("  - --traced-ranks may name no rank of this job\n", stderr);
}

static void conclude(const struct rs_record_options *options, const struct rs_backends *backends,
                     struct rs_folder *folder, struct rs_ending ending)
{
    rs_folder_rescue(folder);
    rs_note_deaths(folder, ending);
    if (!rs_folder_leave(folder))
        return;
    rs_paths files = rs_folder_files(folder);
    if (files.count == 0) {
        if (!ending.start_errno)
            explain_silence(options, backends->names);
        rs_folder_discard(folder);
    } else if (options->report) {
        options->report(folder->name, &files, options->context);
    }
    RS_VEC_FREE(&files);
}

/* The shell of `srun --pty` has the variables of a rank, but what is typed there runs only once. */
static struct rs_launch find_launch(const char *program)
{
    struct rs_bytes name = rs_bytes_of(rs_path_name(program));
    struct rs_launch launch = rs_launch_find();
    bool starts_job = rs_bytes_starts(name, "mpirun") || rs_bytes_starts(name, "mpiexec") ||
                      rs_bytes_is(name, "srun");
    bool is_typed = getenv("SLURM_PTY_PORT") && isatty(STDIN_FILENO);

    return launch.rank == 0 && (starts_job || is_typed) ? (struct rs_launch){-1, -1} : launch;
}

static void name_rivals(const struct rs_backends *backends)
{
    for (size_t i = 0; i < backends->hooks.count; i++) {
        const struct rs_hook *hook = &backends->hooks.items[i];

        if (rs_hook_rival(hook))
            fprintf(stderr,
                    "rankscope: %s names another tool and is left to it; unset it to record all "
                    "of %s\n",
                    hook->variable, hook->backend);
    }
}

static struct rs_ending run(const struct rs_record_options *options, struct rs_backends *backends)
{
    struct rs_folder folder;
    struct rs_error error;
    enum rs_status status =
        rs_folder_join(&folder, find_launch(options->command[0]), options->folder, &error);

    if (status == RS_OK && options->ncu) {
        struct rs_ending first = rs_ncu_run(options->command, &folder);

        if (first.signal) {
            if (rs_folder_leave(&folder))
                rs_folder_discard(&folder);
            rs_folder_free(&folder);
            return first;
        }
    }
    if (status == RS_OK) {
        rs_environment_prepare(options, backends, &folder);
        if (!options->quiet && folder.launch.rank <= 0)
            fprintf(stderr, "rankscope: recording into %s%s\n", folder.name,
                    rs_folder_has_earlier_files(&folder) ? ", as a new run" : "");
        if (folder.launch.rank <= 0)
            name_rivals(backends);
    } else {
        /* A job that has waited in a queue is worth more than its profile. */
        fprintf(stderr, "rankscope: %s; the program runs unrecorded\n", error.message);
    }

    struct rs_ending ending = rs_process_run(options->command);
    if (ending.start_errno)
        fprintf(stderr, "rankscope: cannot run %s: %s\n", options->command[0],
                strerror(ending.start_errno));
    if (status == RS_OK)
        conclude(options, backends, &folder, ending);
    rs_folder_free(&folder);
    return ending;
}

struct rs_ending rs_record_run(const struct rs_record_options *given)
{
    struct rs_record_options options = *given;
    struct rs_backends backends = {0};
    struct rs_error error;
    enum rs_status status = close_ranges(&options.ranks, &backends.arena, &error);

    if (status == RS_OK)
        status = rs_backends_find(&backends, options.backends, &error);
    struct rs_ending ending = {.status = status == RS_BAD_USAGE ? 2 : 1};
    if (status == RS_OK)
        ending = run(&options, &backends);
    else
        fprintf(stderr, "rankscope: %s\n", error.message);
    rs_backends_free(&backends);
    return ending;
}

int rs_record(const struct rs_record_options *options)
{
    return rs_process_end_alike(rs_record_run(options));
}
