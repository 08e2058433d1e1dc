/* cli/watch/watch.c: looks at a job again and again, until it ends. */
#include "cli/watch/watch.h"

#include "analyze/hang/hang.h"
#include "base/shell.h"
#include "base/units.h"
#include "diagnose/thresholds.h"
#include "render/terminal.h"
#include "run/follow/follow.h"

#include <errno.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define SECOND_NS INT64_C(1000000000)

/* For a restart; a log may be buffered, and traces come minutes apart. */
static const int64_t usual_linger_ns[] = {
    [RS_FOLLOWS_TRACES] = 600 * SECOND_NS,
    [RS_FOLLOWS_LOGS] = 30 * SECOND_NS,
    [RS_FOLLOWS_RECORDING] = 15 * SECOND_NS,
};

struct watch {
    struct rs_settings *settings;
    const char *path;
    struct rs_printing printing;
    bool prints_json, redraws;
    int64_t interval_ns, wait_ns, linger_ns; /* the last two may be unknown */

    struct rs_follower *follower;
    struct rs_news news;
    struct rs_result result; /* the latest look; without tables before the first */
    struct rs_vigil vigil;
    rs_hooks hooks;
    struct rs_strings told; /* the warnings that were printed */
    struct rs_arena arena;

    int64_t now_ns, advanced_ns; /* wall times */
    int64_t longest_pause_ns;
    int64_t alarms, shown_ns;
    uint64_t shown_hash;
    bool was_alive; /* a process was seen to hold one of the files */
    bool is_over;
};

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * SECOND_NS + now.tv_nsec;
}

static const struct rs_look *latest_look(const struct watch *watch)
{
    return rs_look_of(&watch->result);
}

static int64_t quiet_ns(const struct watch *watch)
{
    return rs_max(watch->now_ns - watch->advanced_ns, 0);
}

/* A pause that has ended before is no hang, nor is one somewhat longer. */
static int64_t patience_ns(const struct watch *watch)
{
    const struct rs_look *look = latest_look(watch);
    int64_t least_ns = watch->wait_ns != RS_UNKNOWN ? watch->wait_ns
                                                    : (int64_t)RS_HANG_NS * (look->is_copy ? 2 : 1);

    return rs_max(least_ns, (int64_t)(RS_LONGER_PAUSE * (double)watch->longest_pause_ns));
}

static int64_t linger_ns(const struct watch *watch)
{
    return watch->linger_ns != RS_UNKNOWN ? watch->linger_ns
           : watch->was_alive             ? usual_linger_ns[RS_FOLLOWS_RECORDING]
                              : rs_max(usual_linger_ns[watch->news.followed], patience_ns(watch));
}

static void warn_once(struct watch *watch, const struct rs_messages *warnings)
{
    enum {
        TOLD_MOST = 100
    };
    struct rs_messages unheard = {0};

    for (size_t i = 0; i < warnings->list.count && watch->told.entries.count < TOLD_MOST; i++) {
        struct rs_message message = warnings->list.items[i];
        size_t known = watch->told.entries.count;

        if (rs_strings_intern(&watch->told, rs_bytes_of(message.text)) > known)
            rs_messages_add(&unheard, message.file, "%s", message.text);
    }
    rs_cli_tell("warning", &unheard);
    rs_messages_free(&unheard);
}

/* ---- Looking ---- */

static void start_anew(struct watch *watch)
{
    rs_vigil_free(&watch->vigil);
    watch->longest_pause_ns = 0;
    watch->was_alive = false;
}

/* Returns whether the job has advanced. */
static bool take_look(struct watch *watch, struct rs_result *result)
{
    const struct rs_look *before = latest_look(watch), *look = rs_look_of(result);
    bool is_recording = watch->news.followed == RS_FOLLOWS_RECORDING;
    /* The first rank to start need not be the first to have a file. */
    bool is_new_run = before && is_recording && look->origin_ns > before->latest_ns;
    bool has_advanced = !before || !is_recording || look->progress != before->progress;

    if (is_new_run)
        start_anew(watch);
    else if (before && has_advanced && !is_recording)
        watch->longest_pause_ns =
            rs_max(watch->longest_pause_ns, watch->news.written_ns - watch->advanced_ns);
    else if (before && has_advanced && is_recording)
        watch->longest_pause_ns =
            rs_max(watch->longest_pause_ns, quiet_ns(watch) - watch->interval_ns);
    watch->longest_pause_ns = rs_max(watch->longest_pause_ns, look->longest_pause_ns);
    for (size_t i = 0; look->has_steps && i < look->paces.count; i++)
        watch->longest_pause_ns = rs_max(
            watch->longest_pause_ns, look->paces.items[i].end_ns - look->paces.items[i].begin_ns);
    if (!is_recording)
        watch->advanced_ns = rs_min(watch->news.written_ns, watch->now_ns);
    else if (has_advanced)
        watch->advanced_ns =
            before || look->alive > 0 ? watch->now_ns : rs_min(look->latest_ns, watch->now_ns);
    rs_result_free(&watch->result);
    watch->result = *result;
    return has_advanced;
}

/* Files that are half written, or are being replaced, fail a look and pass a later one. */
static enum rs_status look(struct watch *watch, bool is_over, struct rs_error *error,
                           bool *has_advanced)
{
    bool may_hang = latest_look(watch) && latest_look(watch)->alive > 0 &&
                    quiet_ns(watch) >= patience_ns(watch);
    struct rs_settings settings = {0};
    struct rs_result result = {0};
    enum rs_status status = RS_OK;

    for (size_t i = 0; status == RS_OK && i < watch->settings->list.count; i++)
        status = rs_settings_add(&settings, watch->settings->list.items[i].name,
                                 watch->settings->list.items[i].value, error);
    if (status == RS_OK && may_hang)
        status = rs_hang_remember(&watch->result, quiet_ns(watch), &settings, error);
    if (status == RS_OK)
        status = rs_follower_look(watch->follower, &settings, is_over, error, &result);
    rs_settings_free(&settings);
    if (status != RS_OK && status != RS_NO_MEMORY)
        rs_messages_add(&result.warnings, NULL, "will look again: %s", error->message);
    /* A job that is only starting lacks ranks and times. */
    if (status != RS_OK || watch->vigil.past.count > 0 || is_over ||
        rs_look_of(&result)->alive == 0)
        warn_once(watch, &result.warnings);
    if (status == RS_OK)
        *has_advanced = take_look(watch, &result);
    else
        rs_result_free(&result);
    return status == RS_NO_MEMORY || status == RS_BAD_USAGE ? status : RS_OK;
}

static enum rs_job_state state_of_recording(struct watch *watch)
{
    const struct rs_look *look = latest_look(watch);
    bool is_quiet = quiet_ns(watch) >= patience_ns(watch);

    watch->was_alive |= look->alive > 0 && !look->is_copy;

    bool is_unknown = look->unknown > 0 && !watch->was_alive;
    if (look->alive > 0 && is_quiet)
        return RS_JOB_HUNG;
    if (look->alive > 0 || (is_unknown && !is_quiet))
        return quiet_ns(watch) > 0 ? RS_JOB_PAUSED : RS_JOB_RUNNING;

    bool has_finished = look->finished >= look->ranks;
    watch->is_over = has_finished || quiet_ns(watch) >= linger_ns(watch);
    return has_finished ? RS_JOB_FINISHED : is_unknown ? RS_JOB_SILENT : RS_JOB_DEAD;
}

static enum rs_job_state state_of_files(struct watch *watch)
{
    bool is_quiet = quiet_ns(watch) >= patience_ns(watch),
         is_log = watch->news.followed == RS_FOLLOWS_LOGS;
    bool may_ask =
        is_log && (is_quiet || watch->vigil.looks == 0 || quiet_ns(watch) >= linger_ns(watch));

    if (may_ask && rs_follower_has_writer(watch->follower)) {
        watch->was_alive = true;
        return is_quiet ? RS_JOB_HUNG : RS_JOB_RUNNING;
    }
    watch->is_over = quiet_ns(watch) >= linger_ns(watch);
    return watch->is_over ? RS_JOB_SILENT : is_log && is_quiet ? RS_JOB_PAUSED : RS_JOB_RUNNING;
}

/* ---- Telling ---- */

/* A file gets the page when something has changed, and otherwise once a minute. */
static bool is_worth_printing(struct watch *watch, const struct rs_bulletin *bulletin)
{
    const struct rs_table *findings = bulletin->findings;
    uint64_t hash = bulletin->state == RS_JOB_PAUSED ? RS_JOB_RUNNING : bulletin->state;

    for (size_t row = 0; row < findings->row_count; row++)
        hash += (uint64_t)rs_table_get(findings, row, "alarm").number << 8;
    hash = rs_hash_int(hash, bulletin->alarms);
    if (hash == watch->shown_hash && watch->now_ns - watch->shown_ns < 60 * SECOND_NS &&
        !watch->is_over)
        return false;
    watch->shown_hash = hash;
    watch->shown_ns = watch->now_ns;
    return true;
}

static enum rs_status publish(struct watch *watch, struct rs_bulletin *bulletin,
                              struct rs_error *error)
{
    const char *command = rs_settings_text(watch->settings, "on-finding");
    const char *metrics = rs_settings_text(watch->settings, "prometheus");
    struct rs_messages failures = {0};

    for (size_t row = 0; row < bulletin->findings->row_count; row++) {
        if (!rs_table_get(bulletin->findings, row, "new_alarm").number)
            continue;
        watch->alarms++;
        if (command)
            rs_hooks_start(&watch->hooks, command, bulletin->findings, row);
    }
    bulletin->alarms = watch->alarms;
    if (metrics && rs_bulletin_export(bulletin, metrics, error) != RS_OK)
        rs_messages_add(&failures, NULL, "%s", error->message);
    warn_once(watch, &failures);
    rs_messages_free(&failures);
    if (watch->prints_json)
        return rs_bulletin_print_json(bulletin, error);
    return watch->redraws || is_worth_printing(watch, bulletin)
               ? rs_bulletin_show(bulletin, &watch->printing.style,
                                  watch->redraws && !watch->is_over, error)
               : RS_OK;
}

static enum rs_status take_turn(struct watch *watch, struct rs_error *error)
{
    enum rs_status status = rs_follower_poll(watch->follower, error, &watch->news);
    enum rs_followed followed = watch->news.followed;
    bool has_advanced = false;

    watch->now_ns = read_clock(CLOCK_REALTIME);
    if (watch->news.has_restarted) {
        start_anew(watch);
        rs_result_free(&watch->result);
    }
    if (status == RS_OK && watch->news.is_worth_a_look)
        status = look(watch,
                      followed == RS_FOLLOWS_LOGS && watch->vigil.looks == 0 &&
                          watch->now_ns - watch->news.written_ns > usual_linger_ns[followed],
                      error, &has_advanced);
    if (status != RS_OK || !latest_look(watch))
        return status;

    enum rs_job_state state =
        followed == RS_FOLLOWS_RECORDING ? state_of_recording(watch) : state_of_files(watch);
    bool was_seen_whole =
        latest_look(watch)->time.start_ns - latest_look(watch)->origin_ns < (int64_t)RS_LASTING_NS;
    struct rs_circumstances circumstances = {
        has_advanced,
        state == RS_JOB_HUNG,
        quiet_ns(watch),
        followed == RS_FOLLOWS_TRACES ||
            (watch->is_over && (watch->vigil.looks == 0 || was_seen_whole)),
        watch->path,
        followed == RS_FOLLOWS_RECORDING};
    struct rs_bulletin bulletin = {watch->path,
                                   state,
                                   watch->now_ns,
                                   quiet_ns(watch),
                                   .result = &watch->result,
                                   rs_vigil_judge(&watch->vigil, &watch->result, &circumstances),
                                   &watch->vigil.past};

    status = bulletin.findings ? publish(watch, &bulletin, error) : rs_fail_memory(error);
    rs_table_destroy(bulletin.findings);
    return status;
}

/* It rests for at least as long as it has worked, and so takes half a core at most. */
static enum rs_status keep_watching(struct watch *watch, struct rs_error *error)
{
    bool stops = rs_settings_has(watch->settings, "until-finding");

    for (int64_t turn = 0;; turn++) {
        int64_t began_ns = read_clock(CLOCK_MONOTONIC),
                cpu_ns = read_clock(CLOCK_PROCESS_CPUTIME_ID);
        enum rs_status status = take_turn(watch, error);

        if (status != RS_OK || watch->is_over || (stops && watch->alarms > 0))
            return status;
        if (turn == 0 && watch->news.followed == RS_FOLLOWS_NOTHING)
            fprintf(stderr,
                    "rankscope: waiting for a recording, an operation log or traces in %s\n",
                    rs_safe_text(watch->path, "", &watch->arena));
        rs_hooks_collect(&watch->hooks, false);

        int64_t due_ns = began_ns + rs_max(watch->interval_ns,
                                           2 * (read_clock(CLOCK_PROCESS_CPUTIME_ID) - cpu_ns));
        while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                               &(struct timespec){due_ns / SECOND_NS, due_ns % SECOND_NS},
                               NULL) == EINTR)
            continue;
    }
}

/* ---- The command ---- */

static enum rs_status check_metrics_file(const char *path, struct rs_error *error)
{
    struct rs_output *out = NULL;
    enum rs_status status = rs_job_check_output(NULL, path, error);

    if (status == RS_OK)
        status = rs_output_create(path, error, &out);
    return rs_output_close(out, status, error);
}

static enum rs_status prepare(struct watch *watch, struct rs_invocation *invocation,
                              struct rs_error *error)
{
    static const char *const formats[] = {"text", "json", NULL};
    const char *format = rs_settings_text(watch->settings, "format");
    const char *metrics = rs_settings_text(watch->settings, "prometheus");
    size_t choice = 0;

    if (invocation->operand_count != 1 || strcmp(invocation->operands[0], "-") == 0)
        return rs_fail(error, RS_BAD_USAGE, "give one folder or operation log to watch");

    enum rs_status status = rs_settings_choose("format", rs_bytes_of(format ? format : "text"),
                                               formats, error, &choice);
    if (status == RS_OK)
        status = rs_cli_printing_to(NULL, watch->settings, error, &watch->printing);
    if (status == RS_OK)
        status = rs_cli_duration(watch->settings, "interval", error, &watch->interval_ns);
    if (status == RS_OK)
        status = rs_cli_duration(watch->settings, "wait", error, &watch->wait_ns);
    if (status == RS_OK)
        status = rs_cli_duration(watch->settings, "linger", error, &watch->linger_ns);
    if (status == RS_OK)
        status = rs_cli_add_environment(watch->settings, error);
    if (status == RS_OK)
        status = rs_settings_add(watch->settings, RS_LOOK_BY_SUMS, NULL, error);
    if (status == RS_OK)
        status = rs_job_check_settings(watch->settings, error);
    if (status == RS_OK && metrics)
        status = check_metrics_file(metrics, error);
    if (status != RS_OK)
        return status;
    watch->prints_json = choice == 1;
    watch->redraws = rs_cli_is_terminal(STDOUT_FILENO, watch->settings);
    watch->path = rs_shell_word(invocation->operands[0], &watch->arena);
    watch->follower = rs_follower_create(invocation->operands[0], watch->settings);
    return watch->follower ? RS_OK : rs_fail_memory(error);
}

static int run(struct rs_invocation *invocation)
{
    struct watch watch = {&invocation->settings, .interval_ns = 2 * SECOND_NS, RS_UNKNOWN,
                          RS_UNKNOWN};
    struct rs_error error;
    enum rs_status status = prepare(&watch, invocation, &error);

    if (status == RS_OK)
        status = keep_watching(&watch, &error);
    rs_hooks_collect(&watch.hooks, true);
    RS_VEC_FREE(&watch.hooks);
    rs_follower_destroy(watch.follower);
    rs_result_free(&watch.result);
    rs_vigil_free(&watch.vigil);
    rs_strings_free(&watch.told);
    rs_arena_free(&watch.arena);
    if (status != RS_OK)
        return rs_cli_fail(invocation->command, status, &error);
    return watch.alarms > 0 && rs_settings_has(watch.settings, "until-finding")
               ? RS_EXIT_CHECK_FAILED
               : RS_EXIT_DONE;
}

const struct rs_command rs_command_watch = {
    .name = "watch",
    .summary = "follow a running job, and raise an alarm when it slows or hangs",
    .operands = "PATH",
    .help =
        "Follows the folder of `rankscope record`, an operation log or a folder of them, or a\n"
        "folder into which traces arrive, until the job ends. It shows the job's pace, its ranks\n"
        "by host and the current findings. Only hangs, findings with a culprit, and a job that\n"
        "has become slower than it was raise an alarm. It only reads, and never touches the job.\n"
        "\n"
        "Examples:\n"
        "  rankscope watch run/\n"
        "  rankscope watch run/ --on-finding 'mail -s rankscope $USER'\n"
        "  rankscope watch logs/ --format json --prometheus /var/lib/node_exporter/job.prom",
    .options = {(const struct rs_option[]){
        {"format", "FORMAT", "text, or json for a summary on one line for each look"},
        {"prometheus", "FILE", "keep FILE current, in the text format of the node exporter"},
        {"on-finding", "COMMAND", "run it for each alarm, with the finding as JSON on its input"},
        {"until-finding", NULL, "exit with status 3 at the first alarm"},
        {"interval", "TIME", "between two looks (default: 2s)"},
        {"wait", "TIME", "without progress, before the job counts as hung (default: 10s)"},
        {"linger", "TIME",
         "to wait for a restart or for more (default: 15s; logs 30s; traces 10min)"},
        {"ranks", "LIST", "only these ranks, as in 0,8-15,0-511:64"},
        {"layout", "SIZES", "the parallel layout, innermost first, as in tp=8,pp=4,dp=16"},
        {"comm-kernel", "TEXT",
         "count kernels with TEXT in their name as communication; repeatable"},
        {"vocabulary", "FILE",
         "your own names for loaders, checkpoints, steps and more; repeatable"},
        {"jobs", "N", "threads to read with (default: the processors, at most 16)", 'j'},
        {0}}},
    .run = run,
};
