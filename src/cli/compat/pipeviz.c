/* cli/compat/pipeviz.c: merges the SCH- annotations of per-rank traces, as the pipeviz script does.
 * It copies JSON text from input to output, so that every field stays as it was. */
#include "base/json/scan.h"
#include "base/json/write.h"
#include "cli/cli.h"
#include "read/chrome/schema.h"
#include "render/terminal.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>

struct merge {
    struct rs_output *out;
    int64_t rank, kept, written;
    bool is_first_trace;
    RS_VEC(char) members; /* the first trace's other top-level keys, as text */
    RS_VEC(char) name;
};

static void put_name(struct merge *merge, struct rs_json_value value)
{
    static const char *const renamed[][2] = {{"RECV_FORWARD", "recv_F"},
                                             {"RECV_BACKWARD", "recv_B"},
                                             {"SEND_FORWARD", "send_F"},
                                             {"SEND_BACKWARD", "send_B"}};
    bool valid;

    if (!RS_RESERVE(&merge->name, value.size))
        return;

    struct rs_bytes name = rs_bytes_after(
        (struct rs_bytes){merge->name.items,
                          rs_json_unescape(rs_json_bytes(value), merge->name.items, &valid)},
        "SCH-");
    const char *dash = memchr(name.data, '-', name.size);
    struct rs_bytes op = rs_bytes_between(name.data, dash ? dash : rs_bytes_end(name));

    /* Each new name is shorter than the old, so it is written over the old one's end. */
    for (size_t i = 0; i < RS_COUNT(renamed); i++) {
        if (rs_bytes_is(op, renamed[i][0])) {
            size_t size = strlen(renamed[i][1]);

            name = rs_bytes_between(memcpy((char *)rs_bytes_end(op) - size, renamed[i][1], size),
                                    rs_bytes_end(name));
            break;
        }
    }
    rs_put_json_string(merge->out, name);
}

static void put_new_value(struct merge *merge, const struct rs_json_record *record,
                          enum rs_chrome_slot slot)
{
    if (slot == RS_CHROME_NAME)
        put_name(merge, record->values[slot]);
    else
        rs_put_int(merge->out, slot == RS_CHROME_TID ? merge->rank : 0);
}

static void put_event(struct merge *merge, const struct rs_json_record *record)
{
    const char *copied = record->text.data + 1;
    unsigned pending = 0;

    rs_put(merge->out, merge->written++ ? ",\n{" : "\n{");
    for (enum rs_chrome_slot slot = RS_CHROME_NAME; slot <= RS_CHROME_TID; slot++) {
        if (rs_json_has(record, slot)) {
            pending |= 1u << slot;
            continue;
        }
        rs_put(merge->out, slot == RS_CHROME_PID ? "\"pid\": " : "\"tid\": ");
        put_new_value(merge, record, slot);
        rs_put_char(merge->out, ',');
    }
    /* The three values are replaced in the order in which they stand. */
    while (pending) {
        enum rs_chrome_slot next = (enum rs_chrome_slot)__builtin_ctz(pending);

        for (enum rs_chrome_slot slot = next; slot <= RS_CHROME_TID; slot++)
            if (pending & 1u << slot && record->values[slot].data < record->values[next].data)
                next = slot;

        struct rs_bytes old = rs_json_spelling(record->values[next]);
        rs_put_bytes(merge->out, rs_bytes_between(copied, old.data));
        put_new_value(merge, record, next);
        copied = rs_bytes_end(old);
        pending &= ~(1u << next);
    }
    rs_put_bytes(merge->out, rs_bytes_between(copied, rs_bytes_end(record->text)));
}

static bool on_record(void *context, const struct rs_json_record *record)
{
    struct merge *merge = context;

    if (rs_bytes_is(rs_chrome_bytes(record, RS_CHROME_CAT), "user_annotation") &&
        rs_bytes_starts(rs_chrome_bytes(record, RS_CHROME_NAME), "SCH-")) {
        put_event(merge, record);
        merge->kept++;
    }
    return true;
}

static void on_member(void *context, struct rs_json_value key, struct rs_json_value value)
{
    struct merge *merge = context;
    struct rs_bytes text =
        rs_bytes_between(rs_json_spelling(key).data, rs_bytes_end(rs_json_spelling(value)));

    if (merge->is_first_trace && RS_RESERVE(&merge->members, text.size + 2)) {
        memcpy(mempcpy(merge->members.items + merge->members.count, ",\n", 2), text.data,
               text.size);
        merge->members.count += text.size + 2;
    }
}

static int is_trace(const struct dirent *entry)
{
    struct rs_bytes name = rs_bytes_of(entry->d_name);

    return name.data[0] != '.' &&
           (rs_bytes_ends(name, ".pt.trace.json") || rs_bytes_ends(name, ".pt.trace.json.gz") ||
            rs_bytes_ends(name, ".pt.trace.json.zst"));
}

static enum rs_status find_trace(const char *folder, struct rs_arena *arena, struct rs_error *error,
                                 const char **path)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_trace, alphasort);
    enum rs_status status = RS_OK;

    if (count < 0)
        status = rs_fail_errno(error, "cannot open this rank's folder");
    else if (count == 0)
        status = rs_fail(error, RS_BAD_INPUT, "it holds no *.pt.trace.json or *.pt.trace.json.gz");
    else if (count > 1)
        status = rs_fail(error, RS_BAD_INPUT, "it holds %d traces (%s, %s%s); keep only one", count,
                         entries[0]->d_name, entries[1]->d_name, count > 2 ? ", ..." : "");
    else
        *path = rs_arena_printf(arena, "%s/%s", folder, entries[0]->d_name);
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
    if (status != RS_OK)
        rs_error_prefix(error, folder);
    return status;
}

static enum rs_status merge_trace(struct merge *merge, const char *path,
                                  struct rs_messages *warnings, struct rs_error *error)
{
    struct rs_json_scan scan = {&rs_chrome_schema, "traceEvents", rs_chrome_member_keys,
                                on_record,         on_member,     merge};
    struct rs_json_outcome outcome;
    struct rs_arena arena = {0};

    merge->kept = 0;

    enum rs_status status = rs_json_scan_file(&(struct rs_file){path}, &scan, error, &outcome);
    if (status == RS_OK && !outcome.found_array)
        status =
            rs_fail(error, RS_BAD_INPUT, "it is empty or no trace: it has no traceEvents list");
    if (status == RS_OK && (merge->members.failed || merge->name.failed))
        status = rs_fail_memory(error);
    if (status != RS_OK) {
        rs_error_prefix(error, path);
        return status;
    }
    rs_json_outcome_warn(&outcome, path, warnings);
    if (merge->kept == 0)
        rs_messages_add(warnings, path, "it has no user_annotation whose name starts with SCH-");
    printf("%s: %" PRId64 " event%s of rank %" PRId64 "\n", rs_safe_text(path, "", &arena),
           merge->kept, rs_plural(merge->kept), merge->rank);
    rs_arena_free(&arena);
    return RS_OK;
}

enum {
    START,
    END,
    STEP
};

static enum rs_status take_range(const struct rs_invocation *invocation, struct rs_error *error,
                                 int64_t range[3])
{
    static const char *const names[] = {"START", "END", "STEP"};

    if (invocation->operand_count < 1 || invocation->operand_count > 4)
        return rs_fail(error, RS_BAD_USAGE,
                       "give PREFIX, and at most START, END and STEP after it");
    for (size_t i = 0; i + 1 < invocation->operand_count; i++) {
        range[i] = rs_parse_int(rs_bytes_of(invocation->operands[i + 1]));
        if (range[i] < (i == STEP) || range[i] > RS_RANK_MAX)
            return rs_fail(error, RS_BAD_USAGE, "%s must be a whole number from %d up, not '%s'",
                           names[i], i == STEP, invocation->operands[i + 1]);
    }
    if (range[START] >= range[END])
        return rs_fail(error, RS_BAD_USAGE,
                       "no rank lies from START %" PRId64 " to before END %" PRId64, range[START],
                       range[END]);
    return RS_OK;
}

static enum rs_status merge_ranks(const char *prefix, const int64_t range[3],
                                  struct rs_arena *arena, struct rs_messages *warnings,
                                  struct rs_error *error)
{
    const char *slash = !*prefix || rs_bytes_ends(rs_bytes_of(prefix), "/") ? "" : "/";
    const char *target =
        rs_arena_printf(arena, "%s%spipeviz_%" PRId64 "-%" PRId64 "-%" PRId64 ".json", prefix,
                        slash, range[START], range[END], range[STEP]);
    RS_VEC(const char *) paths = {0};
    struct merge merge = {0};
    enum rs_status status = RS_OK;

    /* All folders first, so that a missing rank is told before any slow work. */
    for (int64_t rank = range[START]; rank < range[END] && status == RS_OK; rank += range[STEP]) {
        const char *path = NULL;

        status = find_trace(rs_arena_printf(arena, "%s%srank_%" PRId64, prefix, slash, rank), arena,
                            error, &path);
        if (status == RS_OK && (arena->failed || !RS_PUSH(&paths, path)))
            status = rs_fail_memory(error);
    }
    if (status == RS_OK)
        status = rs_output_create(target, error, &merge.out);
    if (status == RS_OK)
        rs_put(merge.out, "{\"traceEvents\": [");
    for (size_t i = 0; i < paths.count && status == RS_OK; i++) {
        merge.rank = range[START] + (int64_t)i * range[STEP];
        merge.is_first_trace = i == 0;
        status = merge_trace(&merge, paths.items[i], warnings, error);
    }
    if (status == RS_OK) {
        rs_put(merge.out, "\n]");
        rs_put_bytes(merge.out, (struct rs_bytes){merge.members.count ? merge.members.items : "",
                                                  merge.members.count});
        rs_put(merge.out, "\n}\n");
    }
    status = rs_output_close(merge.out, status, error);
    if (status == RS_OK)
        puts(rs_safe_text(target, "", arena));
    RS_VEC_FREE(&paths);
    RS_VEC_FREE(&merge.members);
    RS_VEC_FREE(&merge.name);
    return status;
}

static int run_pipeviz(struct rs_invocation *invocation)
{
    int64_t range[3] = {0, 512, 64};
    struct rs_messages warnings = {0};
    struct rs_arena arena = {0};
    struct rs_error error;
    enum rs_status status = take_range(invocation, &error, range);

    if (status == RS_OK)
        status = merge_ranks(invocation->operands[0], range, &arena, &warnings, &error);
    fflush(stdout);
    rs_cli_tell("warning", &warnings);
    rs_messages_free(&warnings);
    rs_arena_free(&arena);
    return status == RS_OK ? RS_EXIT_DONE : rs_cli_fail(invocation->command, status, &error);
}

const struct rs_command rs_command_pipeviz = {
    .name = "compat pipeviz",
    .summary = "merges the SCH- annotations of per-rank traces, like the pipeviz script",
    .operands = "PREFIX [START=0] [END=512] [STEP=64]",
    .help =
        "For each rank N from START to before END in steps of STEP, reads the one\n"
        "PREFIX/rank_N/*.pt.trace.json (or .gz), and writes its annotations named SCH-... into\n"
        "PREFIX/pipeviz_START-END-STEP.json, with a row for each rank.\n"
        "'rankscope timeline --schedule' does the same for any pipeline and folder layout.",
    .run = run_pipeviz,
};
