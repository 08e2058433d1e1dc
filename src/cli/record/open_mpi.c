/* cli/record/open_mpi.c: names the variables in a file of -x lines, which adds to the user's own -x
 * options. Open MPI aborts if a job also sets mca_base_env_list, so we act only where we can rule
 * that out. */
#include "cli/record/open_mpi.h"

#include <limits.h>
#include <stdio.h>

#define RIVAL "mca_base_env_list"
#define FILES_VARIABLE "OMPI_MCA_mca_base_envar_file_prefix"

static bool file_sets_rival(const char *path)
{
    FILE *file = fopen(path, "re");
    char line[256];
    bool found = false;

    while (file && !found && fgets(line, sizeof line, file))
        found = rs_bytes_starts(rs_bytes_trim(rs_bytes_of(line)), RIVAL);
    if (file)
        fclose(file);
    return found;
}

static bool may_set_rival(char *const *command, const char *launcher, struct rs_arena *arena)
{
    const char *home = getenv("HOME");
    char real[PATH_MAX];

    /* Options that name parameter files hide it from us. */
    for (; *command; command++)
        if (strstr(*command, "mca_base_") || strstr(*command, "-tune") || !strcmp(*command, "-am"))
            return true;
    if (getenv("OMPI_MCA_" RIVAL) || getenv("OMPI_MCA_mca_base_param_files") ||
        getenv(FILES_VARIABLE) || !realpath(launcher, real))
        return true;
    real[rs_path_name(real) - real] = '\0';
    return file_sets_rival(rs_arena_printf(arena, "%s../etc/openmpi-mca-params.conf", real)) ||
           file_sets_rival("/etc/openmpi/openmpi-mca-params.conf") ||
           (home && file_sets_rival(rs_arena_printf(arena, "%s/.openmpi/mca-params.conf", home)));
}

void rs_open_mpi_forward(char *const *command, const char *launcher, const char *variables,
                         struct rs_folder *folder)
{
    struct rs_bytes name = rs_bytes_of(rs_path_name(command[0]));
    const char *path = rs_folder_control_path(folder, "open-mpi.conf");
    char absolute[PATH_MAX];

    if (!(rs_bytes_starts(name, "mpirun") || rs_bytes_starts(name, "mpiexec")) ||
        strpbrk(folder->path, ",: ") || may_set_rival(command, launcher, &folder->arena))
        return;

    FILE *file = fopen(path, "we");
    if (!file)
        return;
    for (struct rs_bytes rest = rs_bytes_of(variables); rs_bytes_split(&rest, ',', &name);)
        fprintf(file, "-x %.*s\n", (int)name.size, name.data);
    if (fclose(file) == 0 && realpath(path, absolute))
        setenv(FILES_VARIABLE, absolute, 1);
}
