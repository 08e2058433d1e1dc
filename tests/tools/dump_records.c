/* tests/tools/dump_records.c: prints what a scanner finds in a file, a record a line.
 * Usage: dump_records scalar|vector WINDOW_SIZE FILE [SPARE_THREADS] */
#include "base/json/scan.h"
#include "base/json/write.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const struct rs_json_field fields[] = {
    {"ph", 0},
    {"name", 1},
    {"ts", 2},
    {"list", 3},
    {"name", 4, true},
    {"dims", 5, true},
    {"a key too long for the predictor to learn with its glue, by far", 6, true},
    {0},
};

/* Strings are decoded and encoded again; of other values we print the spelling. */
static void put_value(struct rs_output *out, struct rs_json_value value)
{
    char *text = malloc(value.size + 1);
    bool valid;

    if (text && value.type == RS_JSON_ESCAPED)
        rs_put_json_string(
            out, (struct rs_bytes){text, rs_json_unescape(rs_json_bytes(value), text, &valid)});
    else
        rs_put_json_string(out, rs_json_bytes(value));
    free(text);
}

static bool put_record(void *out, const struct rs_json_record *record)
{
    rs_put(out, "[");
    for (const struct rs_json_field *field = fields; field->key; field++) {
        struct rs_json_value value = rs_json_get(record, field->slot);

        if (value.type == RS_JSON_ABSENT) {
            rs_put(out, "null, ");
            continue;
        }
        rs_put(out, rs_json_is_string(value) ? "[\"string\", " : "[\"other\", ");
        put_value(out, value);
        rs_put(out, "], ");
    }

    int64_t ns = rs_parse_padded_decimal(
        rs_json_has(record, 2) ? rs_json_bytes(record->values[2]) : record->text, 3);
    rs_put_format(out, ns == RS_UNKNOWN ? "null]\n" : "%lld]\n", (long long)ns);
    return true;
}

static void put_member(void *out, struct rs_json_value key, struct rs_json_value value)
{
    rs_put(out, "{");
    put_value(out, key);
    rs_put(out, ": ");
    put_value(out, value);
    rs_put(out, "}\n");
}

int main(int argc, char **argv)
{
    struct rs_output *out;
    struct rs_error error;

    if (argc < 4 || rs_output_attach(STDOUT_FILENO, "standard output", &error, &out) != RS_OK)
        return 2;

    struct rs_json_scan scan = {
        .schema = &(struct rs_json_schema){fields, "args", 0, 1},
        .array_key = "traceEvents",
        .member_keys = (const char *const[]){"last", NULL},
        .on_record = put_record,
        .on_member = put_member,
        .context = out,
        .scalar = strcmp(argv[1], "scalar") == 0,
        .window_size = (size_t)rs_parse_int(rs_bytes_of(argv[2])),
    };
    struct rs_json_outcome outcome;
    atomic_int spare_threads = argc > 4 ? (int)rs_parse_int(rs_bytes_of(argv[4])) : 0;
    struct rs_file file = {argv[3], .spare_threads = &spare_threads};
    enum rs_status status = rs_json_scan_file(&file, &scan, &error, &outcome);

    rs_put_format(out, "{\"broken\": %lld, \"repaired\": %lld, \"cut\": %lld}\n",
                  (long long)outcome.broken.count, (long long)outcome.repaired.count,
                  (long long)outcome.cut_off.count);
    if (rs_output_close(out, status, &error) == RS_OK)
        return 0;
    fprintf(stderr, "%s\n", error.message);
    return 1;
}
