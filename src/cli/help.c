/* cli/help.c: --help, made from the tables of commands, options and readers. */
#include "cli/cli.h"

#include <stdio.h>

static int finish(void)
{
    return fflush(stdout) == 0 ? RS_EXIT_DONE : RS_EXIT_FAILED;
}

static void print_option(const struct rs_option *option)
{
    char letter[] = {'-', option->letter, ',', '\0'}, spelling[64];

    snprintf(spelling, sizeof spelling, "--%s %s", option->name,
             option->value ? option->value : "");
    printf("  %-3s %-20s %s\n", option->letter ? letter : "", spelling, option->help);
}

int rs_cli_help_command(const struct rs_command *command)
{
    printf("Usage: rankscope %s [OPTIONS] %s\n\nrankscope %s: %s.\n\n%s\n\nOptions:\n",
           command->name, command->operands, command->name, command->summary, command->help);
    for (size_t i = 0; i < RS_OPTION_LISTS_MAX; i++)
        for (const struct rs_option *option = command->options[i]; option && option->name; option++)
            print_option(option);
    print_option(&(struct rs_option){"help", NULL, "show this help", 'h'});
    return finish();
}

int rs_cli_help_overview(const struct rs_command *commands, size_t count)
{
    puts("Usage: rankscope [COMMAND] [OPTIONS] PATH...\n"
         "\n"
         "Shows why a job on many GPUs or ranks is slow. A PATH is a trace, a folder of traces\n"
         "(searched recursively) or - for standard input. Start with: rankscope traces/\n"
         "\n"
         "Commands:");
    for (size_t i = 0; i < count; i++)
        printf("  %-17s %s\n", commands[i].name, commands[i].summary);
    puts("\nFormats, known by content; plain, gzip or zstd:");
    for (const struct rs_reader *const *reader = rs_readers(); *reader; reader++)
        printf("  %-17s %s\n", (*reader)->name, (*reader)->summary);
    puts("\n"
         "'rankscope COMMAND --help' lists a command's options; --version prints the version.\n"
         "--generate man, bash or zsh prints the manual page or a shell's completion.\n"
         "Exit status: 0 done, 1 bad input or I/O failure, 2 wrong usage, 3 a check failed.");
    return finish();
}
