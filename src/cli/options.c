/* cli/options.c: feeds getopt_long from a command's option tables. */
#include "base/units.h"
#include "cli/cli.h"
#include "run/team/team.h"

#include <assert.h>
#include <getopt.h>
#include <stdio.h>

enum {
    OPTIONS_MAX = 64,
    FIRST_LONG_CODE = 256
};

struct parser {
    const struct rs_option *options[OPTIONS_MAX];
    struct option longs[OPTIONS_MAX + 1];
    char shorts[2 * OPTIONS_MAX + 3];
    size_t count;
};

static const struct rs_option help_option = {"help", NULL, NULL, 'h'};

static void add_option(struct parser *parser, const struct rs_option *option)
{
    char *end = parser->shorts + strlen(parser->shorts);

    assert(parser->count < OPTIONS_MAX);
    parser->longs[parser->count] =
        (struct option){option->name, option->value ? required_argument : no_argument, NULL,
                        FIRST_LONG_CODE + (int)parser->count};
    parser->options[parser->count++] = option;
    if (option->letter) {
        end[0] = option->letter;
        end[1] = option->value ? ':' : '\0';
    }
}

static const struct rs_option *option_for(const struct parser *parser, int code)
{
    for (size_t i = 0; i < parser->count; i++)
        if (code == FIRST_LONG_CODE + (int)i || (code && code == parser->options[i]->letter))
            return parser->options[i];
    return NULL;
}

static enum rs_status refuse_long(const struct parser *parser, const char *word,
                                  struct rs_error *error)
{
    char typed[64] = "";
    struct rs_suggestion suggestion = {typed};
    size_t size = strcspn(word + 2, "=");

    memcpy(typed, word + 2, size < sizeof typed ? size : sizeof typed - 1);
    for (const struct option *known = parser->longs; known->name; known++)
        rs_suggestion_offer(&suggestion, known->name);
    if (!suggestion.best)
        return rs_fail(error, RS_BAD_USAGE, "unknown option '--%s'", typed);
    if (strcmp(suggestion.best, typed) == 0)
        return rs_fail(error, RS_BAD_USAGE, "--%s takes no value", typed);
    return rs_fail(error, RS_BAD_USAGE, "unknown option '--%s'; did you mean '--%s'?", typed,
                   suggestion.best);
}

static enum rs_status take_option(const struct parser *parser, int code, char **argv,
                                  struct rs_settings *settings, struct rs_error *error)
{
    const struct rs_option *option = option_for(parser, code == ':' ? optopt : code);
    const char *word = argv[optind - (optarg && optarg == argv[optind - 1] ? 2 : 1)];

    if (!option && optopt > 0 && optopt < FIRST_LONG_CODE)
        return rs_fail(error, RS_BAD_USAGE, "unknown option '-%c'", optopt);
    /* An abbreviation would stop working when a later release adds a similar option. */
    if (!option || (code >= FIRST_LONG_CODE && strcspn(word + 2, "=") != strlen(option->name)))
        return refuse_long(parser, word, error);
    if (code == ':')
        return rs_fail(error, RS_BAD_USAGE, "--%s needs a value: %s", option->name, option->value);
    return rs_settings_add(settings, option->name, optarg, error);
}

static enum rs_status parse(int argc, char **argv, struct rs_invocation *invocation,
                            struct rs_error *error)
{
    const struct rs_command *command = invocation->command;
    struct parser parser = {0};
    enum rs_status status = RS_OK;

    stpcpy(parser.shorts, command->options_end_at_operand ? "+:" : ":");
    add_option(&parser, &help_option);
    for (size_t i = 0; i < RS_OPTION_LISTS_MAX; i++)
        for (const struct rs_option *option = command->options[i]; option && option->name; option++)
            add_option(&parser, option);
    optind = opterr = 0;
    for (int code; status == RS_OK &&
                   (code = getopt_long(argc, argv, parser.shorts, parser.longs, NULL)) != -1;)
        status = take_option(&parser, code, argv, &invocation->settings, error);
    invocation->operands = (const char *const *)argv + optind;
    invocation->operand_count = (size_t)(argc - optind);
    return status;
}

enum rs_status rs_cli_duration(const struct rs_settings *settings, const char *name,
                               struct rs_error *error, int64_t *ns)
{
    const char *text = rs_settings_text(settings, name);

    if (!text)
        return RS_OK;
    *ns = rs_max(rs_parse_duration(rs_bytes_of(text)), rs_parse_decimal(rs_bytes_of(text), 9));
    return *ns > 0 && *ns < RS_TIME_MAX_NS >> 2
               ? RS_OK
               : rs_fail(error, RS_BAD_USAGE,
                         "--%s takes a time above zero, such as 30s or 500ms, not '%s'", name,
                         text);
}

/* Only the leader runs the command, so only it prints, writes files and has an exit status. */
static int run_in_team(struct rs_invocation *invocation)
{
    struct rs_error error;
    int exit_status = RS_EXIT_DONE;

    if (!rs_team_is_launched()) {
        fputs("rankscope: note: no mpirun or srun started this process, so it reads alone\n",
              stderr);
        return invocation->command->run(invocation);
    }

    enum rs_status status = rs_team_join(invocation->operands, &error, &invocation->team);
    if (status != RS_OK) {
        exit_status = rs_cli_fail(invocation->command, status, &error);
        if (status != RS_BAD_USAGE)
            rs_team_give_up();
        return exit_status;
    }
    if (rs_team_leads(invocation->team))
        exit_status = invocation->command->run(invocation);
    else
        rs_team_follow(invocation->team);
    fflush(stdout);
    rs_team_leave(invocation->team);
    return exit_status;
}

int rs_cli_dispatch(const struct rs_command *command, int argc, char **argv)
{
    struct rs_invocation invocation = {.command = command};
    struct rs_error error;
    int exit_status;

    if (command->run_raw)
        return command->run_raw(argc, argv);

    enum rs_status status = parse(argc, argv, &invocation, &error);
    if (status != RS_OK)
        exit_status = rs_cli_fail(command, status, &error);
    else if (rs_settings_has(&invocation.settings, "help"))
        exit_status = rs_cli_help_command(command);
    else if (rs_settings_has(&invocation.settings, "mpi"))
        exit_status = run_in_team(&invocation);
    else
        exit_status = command->run(&invocation);
    rs_settings_free(&invocation.settings);
    return exit_status;
}
