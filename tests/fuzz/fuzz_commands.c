/* tests/fuzz/fuzz_commands.c: command lines, a word on each line, through every parser of them.
 * None of the words is ever run as a program or written to as a path. */
#include "cli/compat/iprof.h"
#include "harness.h"

extern const struct rs_command rs_command_comscribe, rs_command_msprof, rs_command_record,
    rs_command_timeline;

enum {
    WORDS_MAX = 64
};

struct line {
    char *words[WORDS_MAX + 6]; /* with room for the words around them, and NULL */
    int count;
};

static void add_words(struct line *line, char *const *words)
{
    while (*words)
        line->words[line->count++] = *words++;
}

static void dispatch(const struct rs_command *command, char *const *before, char *const *typed,
                     char *const *after)
{
    struct line line = {{"rankscope"}, 1};

    add_words(&line, before);
    add_words(&line, typed);
    add_words(&line, after);
    rs_cli_dispatch(command, line.count, line.words);
}

static int run_nothing(struct rs_invocation *invocation)
{
    (void)invocation;
    return RS_EXIT_DONE;
}

static int parse_iprof(int argc, char **argv)
{
    struct rs_iprof_options options;
    struct rs_error error;

    rs_iprof_parse(argc, argv, &error, &options);
    rs_arena_free(&options.arena);
    return RS_EXIT_DONE;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup(size ? (const char *)data : "", size), *rest = text;
    char *empty = strdup(scratch_path("empty/")), *none[] = {NULL};
    struct rs_command parsed_only[] = {
        rs_command_record, rs_command_timeline, {.run_raw = parse_iprof}};
    struct line typed = {0};

    if (!text || !empty)
        abort();
    while (rest && *rest && typed.count < WORDS_MAX)
        typed.words[typed.count++] = strsep(&rest, "\n");
    for (size_t i = 0; i < RS_COUNT(parsed_only); i++) {
        parsed_only[i].run = run_nothing;
        dispatch(&parsed_only[i], none, typed.words, none);
    }
    /* With --from ComScribe runs nothing, and msprof takes the last -dir. */
    dispatch(&rs_command_comscribe, (char *[]){"--from", empty, NULL}, typed.words, none);
    dispatch(&rs_command_msprof, none, typed.words, (char *[]){"-dir", empty, NULL});
    free(empty);
    free(text);
    return 0;
}
