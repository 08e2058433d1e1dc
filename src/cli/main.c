/* cli/main.c: finds the command. */
#include "cli/generate.h"

#include <stdio.h>
#include <unistd.h>

/* The commands with code of their own. Every other analysis is a command as it stands. */
/* clang-format off */
#define COMMANDS(X) \
    X(summary) \
    X(matrix) \
    X(stragglers) \
    X(predict) \
    X(report) \
    X(diff) \
    X(scaling) \
    X(sql) \
    X(pipeline) \
    X(efficiency) \
    X(memory) \
    X(hang) \
    X(watch) \
    X(counters) \
    X(timeline) \
    X(record) \
    X(comscribe) \
    X(iprof) \
    X(msprof) \
    X(pipeviz)
/* clang-format on */

#define DECLARE(name) extern const struct rs_command rs_command_##name;
COMMANDS(DECLARE)

enum {
    COMMANDS_MAX = 48
};
static const char compat_prefix[] = "compat ";

struct catalogue {
    struct rs_command commands[COMMANDS_MAX];
    size_t count;
};

static struct rs_command *find(struct catalogue *catalogue, const char *prefix, const char *word)
{
    for (size_t i = 0; i < catalogue->count; i++) {
        struct rs_bytes name = rs_bytes_of(catalogue->commands[i].name);

        if (rs_bytes_starts(name, prefix) && strcmp(name.data + strlen(prefix), word) == 0)
            return &catalogue->commands[i];
    }
    return NULL;
}

static void fill(struct catalogue *catalogue)
{
#define LIST(name) &rs_command_##name,
    static const struct rs_command *const own[] = {COMMANDS(LIST) NULL};

    for (const struct rs_analysis *const *analysis = rs_analyses(); *analysis; analysis++)
        catalogue->commands[catalogue->count++] = rs_cli_analysis_command(*analysis);
    for (const struct rs_command *const *command = own; *command; command++) {
        struct rs_command *same = find(catalogue, "", (*command)->name);

        *(same ? same : &catalogue->commands[catalogue->count++]) = **command;
    }
}

static const char *nearest(const struct catalogue *catalogue, const char *prefix, const char *word)
{
    struct rs_suggestion suggestion = {word};

    for (size_t i = 0; i < catalogue->count; i++)
        if (rs_bytes_starts(rs_bytes_of(catalogue->commands[i].name), prefix))
            rs_suggestion_offer(&suggestion, catalogue->commands[i].name + strlen(prefix));
    return suggestion.best;
}

static int refuse(const char *what, const char *word, const char *suggestion)
{
    struct rs_error error;

    if (suggestion)
        rs_fail(&error, RS_BAD_USAGE, "unknown %s '%s'; did you mean '%s'?", what, word,
                suggestion);
    else
        rs_fail(&error, RS_BAD_USAGE, "unknown %s '%s'", what, word);
    return rs_cli_fail(NULL, RS_BAD_USAGE, &error);
}

static bool asks_for_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
}

static int run_compat(struct catalogue *catalogue, int argc, char **argv)
{
    if (argc < 2 || asks_for_help(argv[1])) {
        puts("Usage: rankscope compat TOOL ...\n\nRuns like a tool that rankscope replaces:");
        for (size_t i = 0; i < catalogue->count; i++)
            if (rs_bytes_starts(rs_bytes_of(catalogue->commands[i].name), compat_prefix))
                printf("  %-15s %s\n", catalogue->commands[i].name + strlen(compat_prefix),
                       catalogue->commands[i].summary);
        return argc < 2 ? RS_EXIT_USAGE : RS_EXIT_DONE;
    }

    const struct rs_command *tool = find(catalogue, compat_prefix, argv[1]);
    return tool ? rs_cli_dispatch(tool, argc - 1, argv + 1)
                : refuse("tool", argv[1], nearest(catalogue, compat_prefix, argv[1]));
}

static int generate(const struct catalogue *catalogue, const char *what)
{
    static const char *const names[] = {"man", "bash", "zsh", NULL};
    static void (*const generators[])(const struct rs_command *, size_t) = {
        rs_generate_manual, rs_generate_bash, rs_generate_zsh};
    struct rs_error error;
    size_t choice;

    if (rs_settings_choose("generate", rs_bytes_of(what), names, &error, &choice) != RS_OK)
        return rs_cli_fail(NULL, RS_BAD_USAGE, &error);
    generators[choice](catalogue->commands, catalogue->count);
    return fflush(stdout) == 0 && !ferror(stdout) ? RS_EXIT_DONE : RS_EXIT_FAILED;
}

/* The first word is no command, so it is a path or an option of `summary`, or a slip. */
static int run_default(struct catalogue *catalogue, int argc, char **argv)
{
    bool may_be_slip = argv[1][0] != '-' && !strpbrk(argv[1], "/.") && access(argv[1], F_OK) != 0;
    struct rs_error error;

    if (may_be_slip && nearest(catalogue, "", argv[1]))
        return refuse("command", argv[1], nearest(catalogue, "", argv[1]));
    if (may_be_slip && argc > 2 && argv[2][0] != '-' && access(argv[2], F_OK) == 0)
        return refuse("command", argv[1], NULL);
    for (int i = 2; i < argc; i++)
        if (find(catalogue, "", argv[i]) && access(argv[i], F_OK) != 0 &&
            strcmp(argv[i - 1], "--table") != 0 && strcmp(argv[i - 1], "-o") != 0 &&
            strcmp(argv[i - 1], "--output") != 0)
            return rs_cli_fail(
                NULL,
                rs_fail(&error, RS_BAD_USAGE, "the command comes first: rankscope %s ...", argv[i]),
                &error);
    return rs_cli_dispatch(find(catalogue, "", "summary"), argc, argv);
}

int main(int argc, char **argv)
{
    struct catalogue catalogue = {0};

    rs_cli_handle_signals();
    fill(&catalogue);

    /* A link named after a replaced tool runs like it. */
    const struct rs_command *command =
        argc > 0 ? find(&catalogue, compat_prefix, rs_path_name(argv[0])) : NULL;
    if (command)
        return rs_cli_dispatch(command, argc, argv);
    if (argc < 2) {
        rs_cli_help_overview(catalogue.commands, catalogue.count);
        return RS_EXIT_USAGE;
    }
    if (asks_for_help(argv[1])) {
        command = argc > 2 ? find(&catalogue, "", argv[2]) : NULL;
        return command ? rs_cli_dispatch(command, 2, (char *[]){argv[2], "--help", NULL})
                       : rs_cli_help_overview(catalogue.commands, catalogue.count);
    }
    if (strcmp(argv[1], "--version") == 0)
        return puts("rankscope " RS_VERSION) < 0 ? RS_EXIT_FAILED : RS_EXIT_DONE;
    if (strcmp(argv[1], "--generate") == 0)
        return generate(&catalogue, argc > 2 ? argv[2] : "");
    if (strcmp(argv[1], "compat") == 0)
        return run_compat(&catalogue, argc - 1, argv + 1);
    command = find(&catalogue, "", argv[1]);
    return command ? rs_cli_dispatch(command, argc - 1, argv + 1)
                   : run_default(&catalogue, argc, argv);
}
