/* cli/report.c: errors, warnings and the progress bar. */
#include "base/units.h"
#include "cli/cli.h"
#include "render/terminal.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

int rs_cli_fail(const struct rs_command *command, enum rs_status status,
                const struct rs_error *error)
{
    struct rs_arena arena = {0};

    fprintf(stderr, "rankscope: %s\n", rs_safe_text(error->message, "", &arena));
    rs_arena_free(&arena);
    if (status != RS_BAD_USAGE)
        return RS_EXIT_FAILED;
    fprintf(stderr, "Try 'rankscope %s%s--help'.\n", command ? command->name : "",
            command ? " " : "");
    return RS_EXIT_USAGE;
}

/* How many messages say what the one at `first` says. With `told`, they are marked there. */
static size_t count_alike(const struct rs_messages *messages, size_t first, bool *told)
{
    size_t count = 0;

    for (size_t i = first; i < messages->list.count; i++) {
        bool is_alike = strcmp(messages->list.items[i].text, messages->list.items[first].text) == 0;

        count += is_alike;
        if (told)
            told[i] |= is_alike;
    }
    return count;
}

/* What every rank says takes one line, or it would crowd out what only one says. */
void rs_cli_tell(const char *label, const struct rs_messages *messages)
{
    enum {
        SHOWN_MAX = 30,
        REPEATS_MAX = 4
    };
    struct rs_arena arena = {0};
    bool *told = calloc(messages->list.count + 1, sizeof *told);
    size_t left = messages->list.count;

    for (size_t i = 0, shown = 0; i < messages->list.count && shown < SHOWN_MAX; i++) {
        struct rs_message message = messages->list.items[i];
        const char *file = message.file ? rs_safe_text(message.file, "", &arena) : "";
        size_t count = 1;

        if (told && told[i])
            continue;
        if (told && message.file && count_alike(messages, i, NULL) > REPEATS_MAX) {
            count = count_alike(messages, i, told);
            file = rs_arena_printf(&arena, "%s and %s more", file,
                                   rs_human_count((int64_t)count - 1).text);
        }
        fprintf(stderr, "rankscope: %s: %s%s%s\n", label, file, message.file ? ": " : "",
                rs_safe_text(message.text, "", &arena));
        left -= count;
        shown++;
    }
    if (left > 0)
        fprintf(stderr, "rankscope: and %zu more; --format json lists them all\n", left);
    free(told);
    rs_arena_free(&arena);
}

int rs_cli_warn(const struct rs_settings *settings, const struct rs_messages *warnings)
{
    rs_cli_tell("warning", warnings);
    return warnings->list.count > 0 && rs_settings_has(settings, "strict") ? RS_EXIT_FAILED
                                                                           : RS_EXIT_DONE;
}

void rs_progress_bar_draw(void *context, int64_t done_bytes, int64_t total_bytes)
{
    enum {
        CELLS = 30,
        FIGURES_WIDTH = 28,
        QUIET_TICKS = 2
    };
    static const char full[CELLS + 1] = "##############################";
    struct rs_progress_bar *bar = context;

    if (++bar->ticks <= QUIET_TICKS || total_bytes <= 0)
        return;
    done_bytes = rs_min(done_bytes, total_bytes);

    double done = rs_ratio(done_bytes, total_bytes);
    struct winsize terminal;
    int cells = CELLS;

    /* A line that wraps could not be drawn over. */
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal) == 0 && terminal.ws_col > 0)
        cells = (int)rs_min(terminal.ws_col - FIGURES_WIDTH, CELLS);
    if (cells < 1)
        return;
    fprintf(stderr, "\r[%-*.*s] %3.0f%%  %s of %s\x1b[K", cells, (int)(done * cells), full,
            done * 100, rs_human_bytes(done_bytes).text, rs_human_bytes(total_bytes).text);
    bar->is_drawn = true;
}

void rs_progress_bar_clear(struct rs_progress_bar *bar)
{
    if (bar->is_drawn)
        fputs("\r\x1b[K", stderr);
    bar->is_drawn = false;
}
