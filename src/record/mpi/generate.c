/* record/mpi/generate.c: a build tool that finds every function in preprocessed mpi.h files.
 *
 *   generate wrappers OUTPUT HEADER   one wrapper for each function (see wrappers/wrappers.c)
 *   generate names OUTPUT HEADER...   the names that any of the headers has (see entry.c) */
#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_FUNCTIONS = 2048,
    MAX_NAME = 64,
    MAX_TEXT = 1024
};

struct function {
    char name[MAX_NAME]; /* without MPI_ */
    char result[MAX_NAME];
    char parameters[MAX_TEXT];
    char arguments[MAX_TEXT];
};

static struct function functions[MAX_FUNCTIONS];
static size_t function_count;

static _Noreturn void fail(const char *subject, const char *cause)
{
    fprintf(stderr, "generate: %s: %s\n", subject, cause);
    exit(1);
}

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

/* The word that ends at `end`, or before the blanks there. Sets `end` to its end. */
static const char *word_before(const char *text, const char **end)
{
    while (*end > text && isspace((unsigned char)(*end)[-1]))
        --*end;
    const char *start = *end;
    while (start > text && is_word_character(start[-1]))
        start--;
    return start;
}

static void append(char *list, const char *separator, const char *start, const char *end)
{
    size_t used = strlen(list);

    if (snprintf(list + used, MAX_TEXT - used, "%s%.*s", used ? separator : "", (int)(end - start),
                 start) >= (int)(MAX_TEXT - used))
        fail(list, "too many parameters");
}

/* Headers may leave a parameter unnamed; it then gets a name here. */
static void add_parameter(struct function *function, const char *start, const char *end)
{
    start += strspn(start, " ");
    const char *brackets = memchr(start, '[', (size_t)(end - start));
    const char *name_end = brackets ? brackets : end;
    const char *name = word_before(start, &name_end);
    char made_up[MAX_NAME];

    if (*start == '.' || (name == start && strncmp(start, "void", 4) == 0))
        return;
    append(function->parameters, ", ", start, name_end);
    if (name == name_end || name == start || (name == start + 6 && !strncmp(start, "const ", 6))) {
        int length = snprintf(made_up, sizeof made_up, "unnamed_%zu", strlen(function->arguments));

        append(function->parameters, " ", made_up, made_up + length);
        append(function->arguments, ", ", made_up, made_up + length);
    } else {
        append(function->arguments, ", ", name, name_end);
    }
    if (brackets)
        append(function->parameters, "", brackets, end);
}

/* The language bindings convert handles at every call; those calls are not the program's. */
static bool is_wanted(const char *name)
{
    static const char *const conversions[] = {"_c2f",   "_f2c",   "_f082",
                                              "_f2f08", "_toint", "_fromint"};

    for (size_t i = 0; i < sizeof conversions / sizeof *conversions; i++)
        if (strstr(name, conversions[i]))
            return false;
    for (size_t i = 0; i < function_count; i++)
        if (strcmp(functions[i].name, name) == 0)
            return false;
    return true;
}

/* `at` points to a PMPI_ in `text`, which may or may not start a declaration. */
static void add_function(const char *text, const char *at)
{
    struct function function = {0};
    const char *name = at + strlen("PMPI_"), *name_end = name, *result_end = at;
    const char *result = word_before(text, &result_end);

    while (is_word_character(*name_end))
        name_end++;
    const char *open = name_end + strspn(name_end, " ");
    if (*open != '(' || result == result_end || result_end == at)
        return;
    snprintf(function.name, MAX_NAME, "%.*s", (int)(name_end - name), name);
    snprintf(function.result, MAX_NAME, "%.*s", (int)(result_end - result), result);
    if (!is_wanted(function.name))
        return;
    for (const char *start = open + 1, *end; start[-1] != ')'; start = end + 1) {
        end = start + strcspn(start, ",()");
        if (*end != ',' && *end != ')')
            fail(function.name, "cannot read its parameters");
        add_parameter(&function, start, end);
    }
    if (function_count == MAX_FUNCTIONS)
        fail(function.name, "too many functions");
    functions[function_count++] = function;
}

static void read_header(const char *path)
{
    FILE *file = fopen(path, "r");
    char *text = NULL;
    size_t capacity = 0;

    if (!file || getdelim(&text, &capacity, '\0', file) < 0)
        fail(path, "cannot read it");
    fclose(file);
    for (char *at = text; *at; at++)
        if (isspace((unsigned char)*at))
            *at = ' ';
    for (const char *at = text; (at = strstr(at, "PMPI_")); at++)
        add_function(text, at);
    free(text);
    if (!function_count)
        fail(path, "it declares no PMPI_ function");
}

static void write_wrapper(FILE *out, const struct function *function)
{
    const char *name = function->name, *arguments = function->arguments;
    int length = (int)strlen(name);

    /* A large-count variant follows the rule of its plain twin. */
    if (length > 2 && strcmp(name + length - 2, "_c") == 0)
        length -= 2;
    fprintf(out, "#ifndef RULE_%.*s\n#define RULE_%.*s(...) plain, 0\n#endif\n", length, name,
            length, name);
    fprintf(out, "#ifndef ALWAYS_%s\n#define ALWAYS_%s(...)\n#endif\n", name, name);
    fprintf(out, "WRAPPER(%s, %s, (%s), (%s), ALWAYS_%s(%s), RULE_%.*s(%s))\n\n", function->result,
            name, *arguments ? function->parameters : "void", arguments, name, arguments, length,
            name, arguments);
}

int main(int argc, char **argv)
{
    if (argc < 4)
        fail("usage", "generate wrappers|names OUTPUT HEADER...");
    for (int i = 3; i < argc; i++)
        read_header(argv[i]);
    FILE *out = fopen(argv[2], "w");
    if (!out)
        fail(argv[2], "cannot write it");
    fputs("/* Written by src/record/mpi/generate.c. */\n", out);
    for (size_t i = 0; strcmp(argv[1], "wrappers") == 0 && i < function_count; i++)
        write_wrapper(out, &functions[i]);
    fputs("#define EACH_MPI_FUNCTION(X)", out);
    for (size_t i = 0; i < function_count; i++)
        fprintf(out, " \\\n    X(%s)", functions[i].name);
    fputs("\n", out);
    if (fclose(out) != 0)
        fail(argv[2], "cannot write it");
    return 0;
}
