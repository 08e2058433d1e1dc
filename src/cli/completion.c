/* cli/completion.c: completion scripts for bash and zsh. */
#include "cli/generate.h"

#include <stdio.h>

enum value {
    ANY_TEXT,
    A_FILE,
    A_FOLDER,
    A_FORMAT,
    VALUES
};

static enum value value_of(const struct rs_option *option)
{
    struct rs_bytes name = rs_bytes_of(option->value);

    if (rs_bytes_is(name, "FILE") || rs_bytes_is(name, "PATH"))
        return A_FILE;
    if (rs_bytes_is(name, "DIR") || rs_bytes_is(name, "FOLDER"))
        return A_FOLDER;
    return rs_bytes_is(name, "FORMAT") ? A_FORMAT : ANY_TEXT;
}

/* The command's option after `option`, or its first after NULL. `list` starts as 0. */
static const struct rs_option *next_option(const struct rs_command *command, size_t *list,
                                           const struct rs_option *option)
{
    option = option ? option + 1 : command->options[0];
    while ((!option || !option->name) && ++*list < RS_OPTION_LISTS_MAX)
        option = command->options[*list];
    return option && option->name ? option : NULL;
}

/* "iprof" for "compat iprof"; NULL for a command of one word. */
static const char *tool_of(const struct rs_command *command)
{
    const char *space = strchr(command->name, ' ');

    return space ? space + 1 : NULL;
}

static const char *last_word(const struct rs_command *command)
{
    return tool_of(command) ? tool_of(command) : command->name;
}

/* ---- bash ---- */

static void print_bash_words(const struct rs_command *commands, size_t count, bool tools)
{
    for (size_t i = 0; i < count; i++)
        if ((tool_of(&commands[i]) != NULL) == tools)
            printf("%s ", last_word(&commands[i]));
}

static void print_bash_case(const struct rs_command *command)
{
    static const char *const actions[VALUES] = {"", "-f", "-d", "-W 'text json csv'"};
    size_t list = 0;

    printf("    '%s')\n        options='", command->name);
    for (const struct rs_option *option = NULL; (option = next_option(command, &list, option));)
        printf("--%s ", option->name);
    puts("--help'\n        case $previous in");
    list = 0;
    for (const struct rs_option *option = NULL; (option = next_option(command, &list, option));) {
        if (!option->value)
            continue;
        printf("        --%s", option->name);
        if (option->letter)
            printf(" | -%c", option->letter);
        printf(") takes_value=1 action=(%s) ;;\n", actions[value_of(option)]);
    }
    puts("        esac\n        ;;");
}

void rs_generate_bash(const struct rs_command *commands, size_t count)
{
    fputs("# Completion of rankscope for bash, made by `rankscope --generate bash`.\n"
          "_rankscope() {\n"
          "    local word=$2 previous=$3 command=${COMP_WORDS[1]} options= takes_value=\n"
          "    local action=(-f) commands='",
          stdout);
    print_bash_words(commands, count, false);
    fputs("compat'\n    local tools='", stdout);
    print_bash_words(commands, count, true);
    puts("'\n"
         "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
         "    [[ \" $commands \" == *\" $command \"* ]] || command=summary\n"
         "    [[ $command == compat ]] && command+=\" ${COMP_WORDS[2]-}\"\n"
         "    case $command in");
    for (size_t i = 0; i < count; i++)
        print_bash_case(&commands[i]);
    puts("    esac\n"
         "    if [[ $takes_value ]]; then\n"
         "        :\n"
         "    elif [[ $word == -* ]]; then\n"
         "        action=(-W \"$options\")\n"
         "    elif ((COMP_CWORD == 1)); then\n"
         "        action+=(-W \"$commands\")\n"
         "    elif ((COMP_CWORD == 2)) && [[ $previous == compat ]]; then\n"
         "        action=(-W \"$tools\")\n"
         "    fi\n"
         "    mapfile -t COMPREPLY < <(compgen \"${action[@]}\" -- \"$word\")\n"
         "}\n"
         "complete -o filenames -F _rankscope rankscope");
}

/* ---- zsh ---- */

/* Inside single quotes, and inside a field of a specification. */
static void print_zsh_text(const char *text)
{
    for (; text && *text; text++) {
        if (*text == '\'')
            fputs("'\\''", stdout);
        else
            printf("%s%c", strchr("[]:\\", *text) ? "\\" : "", *text);
    }
}

static void print_zsh_option(const struct rs_option *option)
{
    static const char *const actions[VALUES] = {" ", "_files", "_files -/", "(text json csv)"};

    if (option->letter)
        printf("            '*'{-%c%s,--%s%s}'[", option->letter, option->value ? "+" : "",
               option->name, option->value ? "=" : "");
    else
        printf("            '*--%s%s[", option->name, option->value ? "=" : "");
    print_zsh_text(option->help);
    putchar(']');
    if (option->value) {
        putchar(':');
        print_zsh_text(option->value);
        printf(":%s", actions[value_of(option)]);
    }
    puts("' \\");
}

static void print_zsh_list(const char *name, const struct rs_command *commands, size_t count,
                           bool tools)
{
    printf("    local -a %s=(\n", name);
    for (size_t i = 0; i < count; i++) {
        if ((tool_of(&commands[i]) != NULL) == tools) {
            printf("        '%s:", last_word(&commands[i]));
            print_zsh_text(commands[i].summary);
            puts("'");
        }
    }
    puts(tools ? "    )" : "        'compat:run like a tool that rankscope replaces'\n    )");
}

void rs_generate_zsh(const struct rs_command *commands, size_t count)
{
    puts("#compdef rankscope\n"
         "# Completion of rankscope for zsh, made by `rankscope --generate zsh`.\n"
         "_rankscope() {");
    print_zsh_list("subcommands", commands, count, false);
    print_zsh_list("tools", commands, count, true);
    puts("    local command=summary\n"
         "    if ((CURRENT == 2)) && [[ $PREFIX != -* ]]; then\n"
         "        _describe command subcommands\n"
         "        _files\n"
         "        return 0\n"
         "    elif ((CURRENT == 3)) && [[ $words[2] == compat ]]; then\n"
         "        _describe tool tools\n"
         "        return\n"
         "    elif [[ $words[2] == compat ]]; then\n"
         "        command=\"compat $words[3]\"\n"
         "        shift 2 words\n"
         "        ((CURRENT -= 2))\n"
         "    elif [[ -n ${(M)subcommands:#$words[2]:*} ]]; then\n"
         "        command=$words[2]\n"
         "        shift words\n"
         "        ((CURRENT--))\n"
         "    fi\n"
         "    case $command in");
    for (const struct rs_command *command = commands; command < commands + count; command++) {
        size_t list = 0;

        printf("    '%s')\n        _arguments -s -S \\\n", command->name);
        for (const struct rs_option *option = NULL; (option = next_option(command, &list, option));)
            print_zsh_option(option);
        printf("            '--help[show the help]' '%s'\n        ;;\n",
               command->options_end_at_operand ? "(-)*::program:_normal" : "*:path:_files");
    }
    puts("    esac\n"
         "}\n"
         "if [[ $funcstack[1] == _rankscope ]]; then\n"
         "    _rankscope \"$@\"\n"
         "else\n"
         "    compdef _rankscope rankscope\n"
         "fi");
}
