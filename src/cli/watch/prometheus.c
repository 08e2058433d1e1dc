/* cli/watch/prometheus.c: one look in Prometheus's text format. */
#include "base/json/write.h"
#include "base/units.h"
#include "cli/watch/watch.h"
#include "render/terminal.h"

struct sheet {
    struct rs_output *out;
    const char *path;
    const char *metric;
    struct rs_arena arena;
};

static const struct rs_schema series_schema = {
    "series",
    (const struct rs_column[]){{"kind", RS_TEXT, .fold = RS_KEY},
                               {"ranks", RS_TEXT, .fold = RS_KEY},
                               {"cause", RS_TEXT, .fold = RS_KEY},
                               {"alarm"},
                               {"gain_ppm"},
                               {0}},
};

static void declare(struct sheet *sheet, const char *metric, const char *type, const char *help)
{
    sheet->metric = metric;
    rs_put_format(sheet->out, "# HELP rankscope_%s %s\n# TYPE rankscope_%s %s\n", metric, help,
                  metric, type);
}

static void put_label(struct sheet *sheet, const char *name, const char *value)
{
    rs_put_format(sheet->out, "%s=\"", name);
    for (const char *c = rs_safe_text(value ? value : "", "", &sheet->arena); *c; c++) {
        rs_put(sheet->out, *c == '\\' || *c == '"' ? "\\" : "");
        rs_put_char(sheet->out, *c);
    }
    rs_put_char(sheet->out, '"');
}

/* `labels` are names and values in turn, and end in NULL. What is unknown has no sample. */
static void put_sample(struct sheet *sheet, const char *const *labels, double value)
{
    if (!isfinite(value))
        return;
    rs_put_format(sheet->out, "rankscope_%s{", sheet->metric);
    put_label(sheet, "path", sheet->path);
    for (; labels && *labels; labels += 2) {
        rs_put_char(sheet->out, ',');
        put_label(sheet, labels[0], labels[1]);
    }
    rs_put(sheet->out, "} ");
    rs_put_json_real(sheet->out, value);
    rs_put_char(sheet->out, '\n');
}

static void put_gauge(struct sheet *sheet, const char *metric, const char *help, double value)
{
    declare(sheet, metric, "gauge", help);
    put_sample(sheet, NULL, value);
}

static void put_job(struct sheet *sheet, const struct rs_bulletin *bulletin)
{
    int64_t seconds = bulletin->wall_ns / 1000000000;

    declare(sheet, "job_state", "gauge", "1 for the state that the job is in.");
    for (enum rs_job_state state = RS_JOB_RUNNING; state <= RS_JOB_SILENT; state++)
        put_sample(sheet, (const char *const[]){"state", rs_job_state_name(state), NULL},
                   state == bulletin->state);
    put_gauge(sheet, "last_look_timestamp_seconds", "When the job was last looked at.",
              (double)seconds);
    put_gauge(sheet, "ranks", "The ranks that were read.",
              (double)rs_look_of(bulletin->result)->ranks);
    put_gauge(sheet, "step_seconds", "The time of a step, lately.",
              rs_bulletin_step_ns(bulletin) / 1e9);
    put_gauge(sheet, "calls_per_second",
              "Messages and collectives, or commands, of all ranks, lately.",
              rs_bulletin_call_rate(bulletin));
    put_gauge(sheet, "quiet_seconds", "For how long the job has not advanced.",
              (double)bulletin->quiet_ns / 1e9);
    declare(sheet, "alarms_total", "counter", "The alarms raised since the watching began.");
    put_sample(sheet, NULL, (double)bulletin->alarms);
}

/* Two findings may have the same labels, and two samples must not. */
static void put_findings(struct sheet *sheet, const struct rs_table *findings)
{
    struct rs_table *series = rs_table_create(&series_schema);

    for (size_t row = 0; row < findings->row_count; row++) {
        double gain = rs_table_get(findings, row, "gain_ratio").real;

        rs_table_add(series, RS_ROW(rs_table_get(findings, row, "kind"),
                                    rs_table_get(findings, row, "ranks"),
                                    rs_table_get(findings, row, "cause"),
                                    rs_table_get(findings, row, "alarm"),
                                    rs_int(isfinite(gain) ? llround(gain * 1e6) : RS_UNKNOWN)));
    }
    for (int is_gain = 0; series && is_gain <= 1; is_gain++) {
        declare(sheet, is_gain ? "finding_gain_ratio" : "finding_alarm", "gauge",
                is_gain ? "The share of the time that mending a current finding would save."
                        : "1 for a current finding that has raised an alarm, else 0.");
        for (size_t row = 0; row < series->row_count; row++) {
            const union rs_cell *cells = rs_table_row(series, row);

            put_sample(sheet,
                       (const char *const[]){"kind", cells[0].text, "ranks", cells[1].text, "cause",
                                             cells[2].text, NULL},
                       is_gain ? rs_ratio(cells[4].number, 1000000) : (double)cells[3].number);
        }
    }
    sheet->arena.failed |= !series || rs_table_failed(series);
    rs_table_destroy(series);
}

static void put_ranks(struct sheet *sheet, const struct rs_table *work)
{
    declare(sheet, "rank_work_ratio", "gauge",
            "The share of its time in which a rank does not wait or communicate.");
    for (size_t row = 0; row < work->row_count; row++) {
        char rank[RS_INT_TEXT_MAX + 1] = "";

        rs_print_int(rank, rs_table_get(work, row, "rank").number);
        put_sample(
            sheet,
            (const char *const[]){"rank", rank, "host", rs_table_get(work, row, "host").text, NULL},
            rs_table_get(work, row, "share").real);
    }
}

enum rs_status rs_bulletin_export(const struct rs_bulletin *bulletin, const char *path,
                                  struct rs_error *error)
{
    struct sheet sheet = {.path = bulletin->path};
    enum rs_status status = rs_output_create(path, error, &sheet.out);

    if (status != RS_OK)
        return status;
    put_job(&sheet, bulletin);
    put_findings(&sheet, bulletin->findings);
    put_ranks(&sheet, rs_result_find(bulletin->result, "work"));
    status = rs_output_close(sheet.out, sheet.arena.failed ? rs_fail_memory(error) : RS_OK, error);
    rs_arena_free(&sheet.arena);
    return status;
}
