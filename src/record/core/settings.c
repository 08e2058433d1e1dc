/* record/core/settings.c: reads the RANKSCOPE_ variables. */
#include "record/core/core.h"
#include "record/launch.h"

#include <stdio.h>
#include <unistd.h>

enum {
    DEFAULT_TRACE_BYTES = 256 << 20,
    DEFAULT_DETAIL_ROWS = 4096,
    DEFAULT_STAGE_MS = 5000,
};

struct rs_recorder_settings rs_recorder_settings;
struct rs_core_settings rs_core_settings;

static char backends[256];

/* `list` is like 0,8-15,0-511:64. */
static bool list_has_rank(const char *list, long rank)
{
    for (char *end;; list = end + 1) {
        long first = strtol(list, &end, 10);
        long last = *end == '-' ? strtol(end + 1, &end, 10) : first;
        long step = *end == ':' ? strtol(end + 1, &end, 10) : 1;

        if (rank >= first && rank <= last && step > 0 && (rank - first) % step == 0)
            return true;
        if (*end != ',')
            return false;
    }
}

/* The program may change its working directory before the file is made or grown. */
static void set_folder(const char *folder)
{
    char *path = rs_core_settings.folder;
    char here[PATH_MAX] = "";

    if (*folder != '/' && !getcwd(here, sizeof here))
        return;
    if (snprintf(path, PATH_MAX, "%s%s%s", here, *here ? "/" : "", folder) >= PATH_MAX)
        *path = '\0';
}

static const char *text_or(const char *variable, const char *otherwise)
{
    const char *text = secure_getenv(variable);

    return text && *text ? text : otherwise;
}

void rs_settings_load(void)
{
    struct rs_core_settings *core = &rs_core_settings;
    struct rs_launch launch = rs_launch_find();
    const char *folder = text_or(RS_ENV_OUTPUT, NULL);
    const char *ranks = text_or(RS_ENV_RANKS, NULL);

    rs_recorder_settings = (struct rs_recorder_settings){
        .trace = rs_launch_number(RS_ENV_TRACE, 0) != 0,
        .details = rs_launch_number(RS_ENV_DETAILS, 0) != 0,
        .device_time = rs_launch_number(RS_ENV_DEVICE_TIME, 1) != 0,
    };
    core->rank = launch.rank;
    core->world_size = launch.size;
    core->some_ranks = ranks != NULL;
    core->trace_bytes = rs_launch_number(RS_ENV_TRACE_BYTES, DEFAULT_TRACE_BYTES);
    core->detail_rows = rs_launch_number(RS_ENV_DETAIL_ROWS, DEFAULT_DETAIL_ROWS);
    core->depth = rs_launch_number(RS_ENV_DEPTH, 1);
    core->depth = core->depth < 1 ? 1 : core->depth > RS_DEPTH_MAX ? RS_DEPTH_MAX : core->depth;
    core->samples = rs_launch_number(RS_ENV_SAMPLE, 0) != 0;
    core->stage = rs_launch_number(RS_ENV_STAGE, -1);
    core->stage_ms = rs_launch_number(RS_ENV_STAGE_MS, DEFAULT_STAGE_MS);
    core->system_clock = strcmp(text_or(RS_ENV_CLOCK, ""), "system") == 0;
    snprintf(core->stage_folder, sizeof core->stage_folder, "%s",
             text_or(RS_ENV_STAGE_FOLDER, RS_STAGE_DEFAULT_FOLDER));
    snprintf(backends, sizeof backends, "%s", text_or(RS_ENV_BACKENDS, ""));
    if (folder && (!ranks || list_has_rank(ranks, launch.rank < 0 ? 0 : launch.rank)))
        set_folder(folder);
}

bool rs_settings_select(const char *backend)
{
    if (!*rs_core_settings.folder)
        return false;
    for (const char *item = backends; *item; item += strspn(item, ",")) {
        size_t length = strcspn(item, ",");

        if (length == strlen(backend) && memcmp(item, backend, length) == 0)
            return true;
        item += length;
    }
    return !*backends;
}
