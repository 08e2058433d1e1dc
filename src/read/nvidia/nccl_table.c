/* read/nvidia/nccl_table.c: parses the tables of nccl-tests. A row is printed in three pieces, so
 * log lines land inside it; they are cut out, and columns are counted from the left. */
#include "read/nvidia/nccl_table.h"

#include "read/names.h"
#include "read/nvidia/nccl_lines.h"

#include <math.h>

enum {
    FIELDS_MAX = 48,
    FIELD_BYTES_MAX = 24,
    TIMED_FIELDS = 4, /* time, algbw, busbw and errors */
};

struct parser {
    struct rs_nccl_table table;
    rs_nccl_take_table *take;
    void *context;
    enum rs_op next_op;
    int64_t rows;
    struct rs_faults faults;
    bool is_among_messages; /* the line goes on with another of the log's */
    struct rs_index hosts;  /* of hashes alone */

    /* From the header. */
    bool has_reduction, has_root, starts_in_place;
    size_t halves, half_fields;

    /* The row so far. */
    char fields[FIELDS_MAX][FIELD_BYTES_MAX];
    size_t field_count;
    int64_t row_line;
};

static bool take_word(struct rs_bytes *rest, struct rs_bytes *word)
{
    const char *p = rest->data, *end = rs_bytes_end(*rest);

    while (p < end && rs_is_space(*p))
        p++;
    for (word->data = p; p < end && !rs_is_space(*p);)
        p++;
    word->size = (size_t)(p - word->data);
    *rest = rs_bytes_between(p, end);
    return word->size > 0;
}

static struct rs_bytes word_after(struct rs_bytes text, const char *label)
{
    struct rs_bytes rest = rs_bytes_after(text, label), word;

    take_word(&rest, &word);
    return word;
}

/* ---- What is not the table's ---- */

static bool is_host(const struct parser *parser, struct rs_bytes name)
{
    struct rs_probe probe = rs_index_probe(&parser->hosts, rs_hash_bytes(name.data, name.size));

    return rs_index_next(&parser->hosts, &probe);
}

/* Without it a row's last field can still be told from a host, unless that starts with a digit. */
static void learn_host(struct parser *parser, struct rs_bytes name)
{
    if (!is_host(parser, name))
        rs_index_add(&parser->hosts, rs_hash_bytes(name.data, name.size), 0);
}

static struct rs_bytes without_log(struct parser *parser, const struct rs_lines *lines)
{
    struct rs_bytes text = lines->text, host;
    struct rs_nccl_line line;
    bool follows_message = parser->is_among_messages;

    parser->is_among_messages = lines->next_marked;
    if (follows_message)
        return rs_bytes_of("");
    if (!rs_nccl_split_line(lines, &line) || !rs_bytes_split(&line.origin, ':', &host))
        return text;
    if (host.data == text.data) {
        learn_host(parser, host);
        return rs_bytes_of("");
    }

    const char *start = host.data, *end = rs_bytes_end(host);
    while (start < end && !is_host(parser, rs_bytes_between(start, end)))
        start++;
    if (start == end)
        for (start = host.data + (host.data[-1] == '/'); /* the A of N/A */
             start < end && (rs_is_digit(*start) || *start == '-');)
            start++;
    return rs_bytes_between(text.data, start);
}

/* ---- Rows ---- */

static struct rs_bytes field(const struct parser *parser, size_t position)
{
    return rs_bytes_of(position < parser->field_count ? parser->fields[position] : "");
}

static bool is_number(struct rs_bytes text)
{
    return rs_parse_decimal(text, 0) != RS_UNKNOWN;
}

/* The reduction's column can be blank. */
static size_t first_time_field(const struct parser *parser)
{
    return 3 + (size_t)!is_number(field(parser, 3)) + parser->has_root;
}

static bool add_half(struct parser *parser, size_t half)
{
    struct rs_nccl_table *table = &parser->table;
    size_t first = first_time_field(parser), at = first + half * parser->half_fields;
    int64_t algbw = rs_parse_decimal(field(parser, at + 1), 2);
    int64_t busbw = rs_parse_decimal(field(parser, at + 2), 2);
    struct rs_nccl_result result = {
        .size_bytes = rs_parse_int(field(parser, 0)),
        .count = rs_parse_int(field(parser, 1)),
        .root = parser->has_root ? rs_parse_int(field(parser, first - 1)) : RS_NONE,
        .time_ns = rs_parse_decimal(field(parser, at), 3),
        .type = rs_strings_intern(&table->words, field(parser, 2)),
        .is_in_place = half > 0 || parser->starts_in_place,
        .has_blank_reduction = parser->has_reduction && is_number(field(parser, 3)),
        .is_checked = is_number(field(parser, at + 3)),
        /* Old versions print the largest deviation, which is rarely 0. */
        .is_wrong = rs_parse_int(field(parser, at + 3)) > 0,
        .bus_factor = algbw >= 50 && busbw > 0 ? (double)busbw / (double)algbw : NAN,
    };

    if (!is_number(field(parser, 3)) && !rs_bytes_is(field(parser, 3), "none"))
        result.reduction = rs_strings_intern(&table->words, field(parser, 3));
    if (at + TIMED_FIELDS > parser->field_count || result.time_ns < 0 || algbw < 0 || busbw < 0 ||
        result.root == RS_UNKNOWN)
        return false;
    RS_PUSH(&table->results, result);
    parser->rows++;
    return true;
}

static void end_row(struct parser *parser, bool is_last)
{
    bool is_whole = true;

    for (size_t half = 0; parser->field_count > 0 && half < parser->halves && is_whole; half++)
        is_whole = add_half(parser, half);
    if (!is_whole)
        rs_faults_add(&parser->faults, parser->row_line, is_last,
                      "a time or a bandwidth is missing, or is no number");
    parser->field_count = 0;
}

/* A job's other output is passed over in silence, but not a row that is spoilt. */
static bool is_mostly_numbers(struct rs_bytes text)
{
    size_t numbers = 0, others = 0;

    for (struct rs_bytes word; take_word(&text, &word);)
        ++*(is_number(word) ? &numbers : &others);
    return numbers >= TIMED_FIELDS && numbers > others;
}

static void take_piece(struct parser *parser, struct rs_bytes text, int64_t line)
{
    struct rs_bytes rest = text, words[3];

    for (size_t i = 0; i < RS_COUNT(words); i++)
        take_word(&rest, &words[i]);
    if (rs_parse_int(words[0]) >= 0 && rs_parse_int(words[1]) >= 0 && words[2].size > 0 &&
        !is_number(words[2])) {
        end_row(parser, false);
        parser->row_line = line;
    } else if (parser->field_count == 0 || !is_number(words[0])) {
        if (is_mostly_numbers(text))
            rs_faults_add(&parser->faults, line, false, "it lacks a size, a count or a type");
        return;
    }
    for (struct rs_bytes word; parser->field_count < FIELDS_MAX && take_word(&text, &word);) {
        char *copy = parser->fields[parser->field_count++];
        size_t size = word.size < FIELD_BYTES_MAX ? word.size : FIELD_BYTES_MAX - 1;

        memcpy(copy, word.data, size);
        copy[size] = '\0';
    }
    if (parser->field_count >=
        first_time_field(parser) + (parser->halves - 1) * parser->half_fields + TIMED_FIELDS)
        end_row(parser, false);
}

/* ---- Comments ---- */

static void end_table(struct parser *parser, bool is_last)
{
    end_row(parser, is_last);
    if (parser->table.results.count > 0)
        parser->take(parser->context, &parser->table);
    parser->table.results.count = parser->table.testers.count = parser->halves = 0;
    parser->starts_in_place = false;
}

static void start_table(struct parser *parser, struct rs_bytes text)
{
    struct rs_nccl_table *table = &parser->table;
    int64_t repeats = rs_parse_int(word_after(text, "agg iters:"));

    end_table(parser, false);
    table->op = parser->next_op;
    parser->next_op = RS_OP_UNKNOWN;
    table->local_ranks = rs_multiply(rs_parse_int(word_after(text, "nThread")),
                                     rs_parse_int(word_after(text, "nGpus")));
    table->iterations =
        rs_multiply(rs_parse_int(word_after(rs_bytes_after(text, "warmup iters:"), "iters:")),
                    rs_max(repeats, 1));
}

static void take_header(struct parser *parser, struct rs_bytes text)
{
    size_t position = 0, first_time = 0;

    end_row(parser, false);
    parser->halves = 0;
    parser->has_root = parser->has_reduction = false;
    for (struct rs_bytes word; take_word(&text, &word); position++) {
        parser->has_root |= rs_bytes_is(word, "root");
        parser->has_reduction |= rs_bytes_is(word, "redop");
        if (!rs_bytes_is(word, "algbw") || parser->halves == 2)
            continue;
        first_time = parser->halves++ == 0 ? position : first_time;
        parser->half_fields = position - first_time;
    }
}

static void take_comment(struct parser *parser, struct rs_bytes text)
{
    struct rs_bytes first = word_after(text, "#");

    if (rs_bytes_contains(text, "test starting:")) {
        parser->next_op = rs_op_from_name(word_after(text, "test starting:"));
        parser->next_op = parser->next_op == RS_OP_UNKNOWN ? RS_OP_OTHER : parser->next_op;
    } else if (rs_bytes_is(first, "nThread")) {
        start_table(parser, text);
    } else if (rs_bytes_is(first, "Rank")) {
        struct rs_bytes host = word_after(text, " on ");

        learn_host(parser, host);
        RS_PUSH(&parser->table.testers,
                (struct rs_nccl_tester){rs_parse_int(word_after(text, "Rank")),
                                        rs_parse_int(word_after(text, " Group ")),
                                        rs_parse_int(word_after(text, " Pid ")),
                                        rs_strings_intern(&parser->table.words, host)});
    } else if (rs_bytes_is(first, "out-of-place") || rs_bytes_is(first, "in-place")) {
        parser->starts_in_place = rs_bytes_is(first, "in-place");
    } else if (rs_bytes_is(first, "Avg")) {
        end_table(parser, false);
    } else if (rs_bytes_is(first, "size")) {
        take_header(parser, text);
    }
}

enum rs_status rs_nccl_tables_read(const struct rs_file *file, rs_nccl_take_table *take,
                                   void *context, struct rs_sink *sink, struct rs_error *error)
{
    static const char *const anchors[] = {"# nThread ", "# Collective test starting", NULL};
    struct parser parser = {{.iterations = RS_UNKNOWN}, take, context};
    struct rs_nccl_table *table = &parser.table;
    struct rs_lines lines;

    rs_nccl_lines_open(&lines, file, error);
    lines.anchors = anchors;
    while (rs_lines_next(&lines)) {
        struct rs_bytes text = rs_bytes_trim(without_log(&parser, &lines));

        if (rs_bytes_starts(text, "#"))
            take_comment(&parser, text);
        else if (parser.halves > 0)
            take_piece(&parser, text, lines.number);
    }
    end_table(&parser, true);

    enum rs_status status = lines.status;
    if (status == RS_OK && (table->results.failed || table->testers.failed || table->words.failed))
        status = rs_fail_memory(error);
    if (status == RS_OK)
        status = rs_faults_report(&parser.faults, parser.rows, lines.window.stream, file->path,
                                  sink, error);
    if (status == RS_OK && parser.rows == 0)
        status = rs_fail(error, RS_BAD_INPUT, "the test ended before its first result");
    rs_lines_close(&lines);
    rs_index_free(&parser.hosts);
    rs_strings_free(&table->words);
    RS_VEC_FREE(&table->results);
    RS_VEC_FREE(&table->testers);
    return status;
}
