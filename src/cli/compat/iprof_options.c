/* cli/compat/iprof_options.c: iprof's command line. It has a parser of its own, since two of the
 * flags take the next word only if there is one. */
#include "cli/compat/iprof.h"

#include <getopt.h>
#include <sys/stat.h>

const struct rs_option rs_iprof_flags[] = {
    {"replay", "[PATH]", "analyse a recording (default: the newest rankscope-N here)", 'r'},
    {"kernel-verbose", NULL, "split kernels by geometry and traffic by datatype and count", 'k'},
    {"json", NULL, "print the tally as JSON", 'j'},
    {"extended", NULL, "a table for each host, process, thread and device", 'e'},
    {"trace", NULL, "keep every call, and print them all instead of the tally", 't'},
    {"timeline", "[PATH]", "keep every call, and write a timeline (default: out.pftrace)", 'l'},
    {"backends", "LIST", "such as mpi,ze or omp:1,ze:1; equal levels share a table", 'b'},
    {"max-name-size", "N", "cut the middle out of longer names (default: 80; -1: never)"},
    {"traced-ranks", "LIST", "record only these ranks (default: -1, which is all)"},
    {"trace-output", "PATH", "the recording's folder (default: the first free rankscope-N)"},
    {"analysis-output", "FILE", "write the tally or the calls to FILE"},
    {"no-profile", NULL, "do not time kernels and copies on the device"},
    {"no-analysis", NULL, "keep every call, and print nothing"},
    {"version", NULL, "print rankscope's version", 'v'},
    {0},
};

/* They ask for what happens anyway, or are refused below. */
static const struct rs_option unlisted_flags[] = {
    {"help", NULL, NULL, 'h'},           {"profile"}, {"analysis"}, {"no-archive"},
    {"tracing-mode", "MODE", NULL, 'm'}, {0},
};

/* The help is the reason. */
static const struct rs_option refused_flags[] = {
    {"sample", NULL, "rankscope samples no GPU or network counters", 's'},
    {"archive", NULL, "totals are kept as the program runs, and -r reads them at any time"},
    {"metadata", NULL, "a recording holds no user metadata"},
    {"debug", "[N]", "there is no daemon or pipeline to log"},
    {0},
};

/* In the order of their titles, as headers list them. */
static const struct rs_iprof_backend backends[RS_IPROF_BACKENDS] = {
    {"cuda", "cuda", "BACKEND_CUDA", 1, true},   {"cxi", "cxi", "BACKEND_CXI", 4, true},
    {"hip", "hip", "BACKEND_HIP", 1, true},      {"itt", "itt", "BACKEND_ITT", 5, true},
    {"mpi", "mpi", "BACKEND_MPI", 3, true},      {"omp", "omp", "BACKEND_OMP", 2, true},
    {"cl", "opencl", "BACKEND_OPENCL", 1, true}, {"ze", "ze", "BACKEND_ZE", 1, true},
    {"", "", "BACKEND_UNKNOWN", 0, true},
};

/* ---- From words to settings ---- */

enum {
    FLAGS_MAX = RS_COUNT(rs_iprof_flags) + RS_COUNT(unlisted_flags) + RS_COUNT(refused_flags),
    FIRST_LONG_CODE = 256
};

struct parser {
    const struct rs_option *flags[FLAGS_MAX];
    struct option longs[FLAGS_MAX];
    char shorts[3 * FLAGS_MAX];
    int count;
};

static bool is_optional(const struct rs_option *flag)
{
    return flag->value && flag->value[0] == '[';
}

static void add_flags(struct parser *parser, const struct rs_option *flag)
{
    for (; flag->name; flag++) {
        int kind = is_optional(flag) ? optional_argument
                   : flag->value     ? required_argument
                                     : no_argument;
        char *end = parser->shorts + strlen(parser->shorts);

        parser->longs[parser->count] = (struct option){
            flag->name, kind, NULL, flag->letter ? flag->letter : FIRST_LONG_CODE + parser->count};
        parser->flags[parser->count++] = flag;
        if (flag->letter) {
            *end++ = flag->letter;
            stpcpy(end, is_optional(flag) ? "::" : flag->value ? ":" : "");
        }
    }
}

static const struct rs_option *flag_for(const struct parser *parser, int code)
{
    for (int i = 0; i < parser->count; i++)
        if (parser->longs[i].val == code)
            return parser->flags[i];
    return NULL;
}

static enum rs_status take_flag(const struct parser *parser, int code, char **argv,
                                struct rs_settings *settings, struct rs_error *error)
{
    const struct rs_option *flag = flag_for(parser, code == ':' || code == '?' ? optopt : code);
    const char *value = optarg;

    if (!flag && optopt)
        return rs_fail(error, RS_BAD_USAGE, "unknown option '-%c'", optopt);
    if (!flag)
        return rs_fail(error, RS_BAD_USAGE, "unknown option '%s'", argv[optind - 1]);
    if (rs_option_find(refused_flags, flag->name))
        return rs_fail(error, RS_BAD_USAGE, "--%s%s has no meaning here: %s", flag->name,
                       flag->letter ? (char[]){' ', '(', '-', flag->letter, ')', '\0'} : "",
                       flag->help);
    if (code == '?')
        return rs_fail(error, RS_BAD_USAGE, "--%s takes no value", flag->name);
    if (is_optional(flag) && !value && argv[optind] && argv[optind][0] != '-')
        value = argv[optind++];
    if (code == ':' || (flag->value && value && !*value))
        return rs_fail(error, RS_BAD_USAGE, "--%s needs a value: %s", flag->name, flag->value);
    return rs_settings_add(settings, flag->name, value, error);
}

/* Leaves `optind` at the program. */
static enum rs_status read_flags(int argc, char **argv, struct rs_settings *settings,
                                 struct rs_error *error)
{
    struct parser parser = {.shorts = "+:"};
    enum rs_status status = RS_OK;

    add_flags(&parser, rs_iprof_flags);
    add_flags(&parser, unlisted_flags);
    add_flags(&parser, refused_flags);
    optind = opterr = 0;
    while (status == RS_OK) {
        int code = getopt_long(argc, argv, parser.shorts, parser.longs, NULL);
        const char *replay = rs_settings_text(settings, "replay");

        if (code != -1)
            status = take_flag(&parser, code, argv, settings, error);
        else if (optind < argc && replay && !*replay && strcmp(argv[optind - 1], "--") != 0)
            status = rs_settings_add(settings, "replay", argv[optind++], error); /* -r -k PATH */
        else
            break;
    }
    return status;
}

/* ---- From settings to options ---- */

static enum rs_status choose_backend(struct rs_bytes item, struct rs_iprof_options *options,
                                     struct rs_error *error)
{
    const char *colon = memchr(item.data, ':', item.size);
    struct rs_bytes name = colon ? rs_bytes_between(item.data, colon) : item;

    for (size_t i = 0; i + 1 < RS_IPROF_BACKENDS; i++) {
        struct rs_iprof_backend *backend = &options->backends[i];
        const char *list = options->record.backends;
        int64_t level = colon ? rs_parse_int(rs_bytes_after(item, ":")) : backend->level;

        if (!rs_bytes_is(name, backend->flag) && !rs_bytes_is(name, backend->name))
            continue;
        if (level < 0 || level > INT32_MAX)
            return rs_fail(error, RS_BAD_USAGE, "--backends: the level in '%.*s' is no number",
                           (int)item.size, item.data);
        backend->chosen = true;
        backend->level = (int)level;
        options->record.backends = rs_arena_printf(&options->arena, "%s%s%s", list ? list : "",
                                                   list ? "," : "", backend->name);
        return RS_OK;
    }
    return rs_fail(error, RS_BAD_USAGE,
                   "--backends: iprof has no back end '%.*s'; try mpi, omp, cl, ze, hip or cuda",
                   (int)name.size, name.data);
}

static enum rs_status choose_backends(const char *list, struct rs_iprof_options *options,
                                      struct rs_error *error)
{
    enum rs_status status = RS_OK;

    for (size_t i = 0; i < RS_IPROF_BACKENDS; i++) {
        options->backends[i] = backends[i];
        options->backends[i].chosen = !list;
    }
    for (struct rs_bytes rest = rs_bytes_of(list ? list : ""), item;
         status == RS_OK && rs_bytes_split(&rest, ',', &item);)
        status = choose_backend(item, options, error);
    return status;
}

static enum rs_status check_combinations(const struct rs_settings *settings, struct rs_error *error)
{
    static const struct {
        const char *mode, *others[7];
    } conflicts[] = {
        {"replay", {"traced-ranks", "trace-output", "no-profile", "no-analysis"}},
        {"trace", {"timeline", "json", "extended"}},
        {"timeline", {"json", "extended", "analysis-output"}},
        {"no-analysis", {"json", "extended", "analysis-output"}},
    };
    const char *mode = rs_settings_text(settings, "tracing-mode");

    for (size_t i = 0; i < RS_COUNT(conflicts); i++)
        for (const char *const *other = conflicts[i].others; *other; other++)
            if (rs_settings_has(settings, conflicts[i].mode) && rs_settings_has(settings, *other))
                return rs_fail(error, RS_BAD_USAGE, "--%s has no meaning with --%s", *other,
                               conflicts[i].mode);
    if (rs_settings_has(settings, "replay") && rs_settings_has(settings, "backends") &&
        (rs_settings_has(settings, "trace") || rs_settings_has(settings, "timeline")))
        return rs_fail(error, RS_BAD_USAGE, "with --replay, --backends applies only to the tally");
    if (mode && strcmp(mode, "default") != 0 && strcmp(mode, "full") != 0)
        return rs_fail(error, RS_BAD_USAGE,
                       "--tracing-mode (-m) %s has no meaning here: every call is counted, as "
                       "with 'full'",
                       mode);
    return RS_OK;
}

/* `iprof -l ./script ./app` makes the script the timeline's path. */
static enum rs_status check_output(const char *flag, const char *path, struct rs_error *error)
{
    struct stat info;

    if (!path || stat(path, &info) != 0 || !S_ISREG(info.st_mode))
        return RS_OK;
    if (strstr(rs_path_name(path), ".rsrec"))
        return rs_fail(error, RS_BAD_USAGE, "--%s would overwrite the recording %s", flag, path);
    if (info.st_mode & S_IXUSR && strcmp(flag, "timeline") == 0 && !strstr(path, ".pftrace"))
        return rs_fail(error, RS_BAD_USAGE,
                       "--timeline would overwrite the program %s; put -- before the program",
                       path);
    return RS_OK;
}

/* NULL if the flag was not given, or was given bare. */
static const char *keep(const struct rs_settings *settings, const char *name,
                        struct rs_arena *arena)
{
    const char *value = rs_settings_text(settings, name);

    return value && *value ? rs_arena_copy(arena, rs_bytes_of(value)) : NULL;
}

static void fill_options(const struct rs_settings *settings, struct rs_iprof_options *options)
{
    const char *ranks = keep(settings, "traced-ranks", &options->arena);

    options->replay = rs_settings_has(settings, "replay");
    options->replay_path = keep(settings, "replay", &options->arena);
    options->timeline = keep(settings, "timeline", &options->arena);
    if (!options->timeline && rs_settings_has(settings, "timeline"))
        options->timeline = "out.pftrace";
    options->output = keep(settings, "analysis-output", &options->arena);
    options->help = rs_settings_has(settings, "help");
    options->version = rs_settings_has(settings, "version");
    options->events = rs_settings_has(settings, "trace");
    options->no_analysis = rs_settings_has(settings, "no-analysis");
    options->json = rs_settings_has(settings, "json");
    options->extended = rs_settings_has(settings, "extended");
    options->kernel_verbose = rs_settings_has(settings, "kernel-verbose");
    options->record.folder = keep(settings, "trace-output", &options->arena);
    options->record.ranks = ranks && strcmp(ranks, "-1") != 0 ? ranks : NULL;
    options->record.trace = options->events || options->timeline || options->no_analysis;
    options->record.details = options->kernel_verbose;
    options->record.no_device_time = rs_settings_has(settings, "no-profile");
}

static enum rs_status check_program(const struct rs_iprof_options *options, struct rs_error *error)
{
    const char *program = options->record.command[0];

    if (options->replay && program)
        return rs_fail(error, RS_BAD_USAGE,
                       "--replay reads one recording and runs nothing; what is '%s'?", program);
    if (!options->replay && !program && !options->help && !options->version)
        return rs_fail(error, RS_BAD_USAGE,
                       "name a program to record (iprof -- ./app), or replay one with -r");
    return RS_OK;
}

enum rs_status rs_iprof_parse(int argc, char **argv, struct rs_error *error,
                              struct rs_iprof_options *options)
{
    enum {
        USUAL_NAME_SIZE = 80
    };
    struct rs_settings settings = {0};
    enum rs_status status = read_flags(argc, argv, &settings, error);

    *options = (struct rs_iprof_options){.record.command = argv + optind,
                                         .max_name_size = USUAL_NAME_SIZE};
    fill_options(&settings, options);
    if (status == RS_OK)
        status = check_combinations(&settings, error);
    if (status == RS_OK)
        status = rs_settings_int(&settings, "max-name-size", -1, error, &options->max_name_size);
    if (status == RS_OK)
        status = choose_backends(rs_settings_text(&settings, "backends"), options, error);
    if (status == RS_OK)
        status = check_output("timeline", options->timeline, error);
    if (status == RS_OK)
        status = check_output("analysis-output", options->output, error);
    if (status == RS_OK)
        status = check_program(options, error);
    rs_settings_free(&settings);
    return status == RS_OK && options->arena.failed ? rs_fail_memory(error) : status;
}
