/* cli/manual.c: rankscope(1), in roff. */
#include "cli/generate.h"

#include <stdio.h>

static void print_escaped(struct rs_bytes text)
{
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];

        if (c == '\\')
            fputs("\\e", stdout);
        else if (c == '-')
            fputs("\\-", stdout);
        else if (c == '\'')
            fputs("\\(aq", stdout);
        else
            putchar(c);
    }
}

static void print_line(const char *request, struct rs_bytes text)
{
    /* A leading dot would start a request. */
    printf("%s%s", request, rs_bytes_starts(text, ".") ? "\\&" : "");
    print_escaped(text);
    putchar('\n');
}

/* Help is paragraphs, and indented lines that must stay as they are. */
static void print_help(const char *help)
{
    bool is_literal = false, starts_paragraph = true;

    for (struct rs_bytes rest = rs_bytes_of(help), line; rs_bytes_split(&rest, '\n', &line);) {
        if (is_literal && !rs_bytes_starts(line, " "))
            puts(".EE");
        if (starts_paragraph && line.size > 0)
            puts(".PP");
        if (!is_literal && rs_bytes_starts(line, " "))
            puts(".EX");
        is_literal = rs_bytes_starts(line, " ");
        starts_paragraph = line.size == 0;
        if (line.size > 0)
            print_line("", line);
    }
    if (is_literal)
        puts(".EE");
}

static void print_options(const struct rs_option *options)
{
    for (const struct rs_option *option = options; option && option->name; option++) {
        puts(".TP");
        if (option->letter)
            printf("\\fB\\-%c\\fR, ", option->letter);
        fputs("\\fB\\-\\-", stdout);
        print_escaped(rs_bytes_of(option->name));
        printf("\\fR%s%s%s\n", option->value ? " \\fI" : "", option->value ? option->value : "",
               option->value ? "\\fR" : "");
        print_line("", rs_bytes_of(option->help ? option->help : "accepted"));
    }
}

static void print_command(const struct rs_command *command)
{
    bool reads = false, prints = false;

    print_line(".SS ", rs_bytes_of(command->name));
    print_line(".B rankscope ", rs_bytes_of(command->name));
    print_line(*command->operands ? "[OPTIONS] " : "[OPTIONS]", rs_bytes_of(command->operands));
    print_line(".PP\n", rs_bytes_of(command->summary));
    print_help(command->help);
    for (size_t i = 0; i < RS_OPTION_LISTS_MAX; i++) {
        reads |= command->options[i] == rs_job_options;
        prints |= command->options[i] == rs_cli_output_options;
        if (command->options[i] != rs_job_options && command->options[i] != rs_cli_output_options)
            print_options(command->options[i]);
    }
    if (reads || prints)
        printf(".PP\nIt also takes the %s%s%s.\n", reads ? "INPUT OPTIONS" : "",
               reads && prints ? " and the " : "", prints ? "OUTPUT OPTIONS" : "");
}

static void print_terms(const char *title, const char *const (*terms)[2])
{
    printf(".SH %s\n", title);
    for (; (*terms)[0]; terms++) {
        print_line(".TP\n.B ", rs_bytes_of((*terms)[0]));
        print_line("", rs_bytes_of((*terms)[1]));
    }
}

void rs_generate_manual(const struct rs_command *commands, size_t count)
{
    static const char *const environment[][2] = {
        {"RANKSCOPE_COMM_KERNELS", "Further values for --comm-kernel, parted by commas."},
        {"RANKSCOPE_MPI", "The MPI library for --mpi, if the one that is found is wrong."},
        {"TMPDIR", "Where pipes and other nodes' files are copied while they are read."},
        {"NO_COLOR", "Turns colour off."},
        {"COLUMNS", "The width of text output."},
        {0},
    };
    static const char *const statuses[][2] = {
        {"0", "Done, with or without warnings. record returns its program's status."},
        {"1", "Bad input or I/O failure; with --strict, any warning."},
        {"2", "Wrong usage."},
        {"3", "A check that you asked for failed."},
        {0},
    };

    puts(".TH RANKSCOPE 1 \"\" \"rankscope " RS_VERSION "\"\n"
         ".SH NAME\n"
         "rankscope \\- profile and analyse jobs on many GPUs and ranks\n"
         ".SH SYNOPSIS\n"
         ".B rankscope\n"
         "[COMMAND] [OPTIONS] PATH...\n"
         ".br\n"
         ".B rankscope\n"
         "\\-\\-help | \\-\\-version | \\-\\-generate man|bash|zsh\n"
         ".SH DESCRIPTION\n"
         "Shows why a job on many GPUs or ranks is slow.\n"
         "A PATH is a trace, a folder of traces (searched recursively) or \\- for standard input.\n"
         "Without a command it runs \\fBsummary\\fR.\n"
         "Results go to standard output, and warnings to standard error.\n"
         ".SH COMMANDS");
    for (size_t i = 0; i < count; i++)
        print_command(&commands[i]);
    puts(".SH INPUT OPTIONS");
    print_options(rs_job_options);
    puts(".SH OUTPUT OPTIONS");
    print_options(rs_cli_output_options);
    puts(".SH FORMATS\nFormats are known by content, and may be plain, gzip or zstd.");
    for (const struct rs_reader *const *reader = rs_readers(); *reader; reader++) {
        print_line(".TP\n.B ", rs_bytes_of((*reader)->name));
        print_line("", rs_bytes_of((*reader)->summary));
    }
    print_terms("ENVIRONMENT", environment);
    print_terms("EXIT STATUS", statuses);
    puts(".SH SEE ALSO\nThe pages in \\fIshare/doc/rankscope\\fR of the installation.");
}
