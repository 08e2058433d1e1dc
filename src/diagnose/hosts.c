/* diagnose/hosts.c: the hosts that have stragglers, and those that Slurm should avoid. */
#include "diagnose/words.h"

static const struct rs_schema hosts = {
    "hosts",
    (const struct rs_column[]){
        {"host", RS_TEXT, "host", RS_KEY},
        {"ranks", RS_COUNTED, "ranks", RS_SUM},
        {"stragglers", RS_COUNTED, "stragglers", RS_SUM},
        {"lowest_straggler", RS_INT, "the lowest", RS_MIN},
        {"exclude", RS_BOOL, "exclude", RS_MAX},
        {0},
    },
    "Hosts with stragglers or slow links",
};

static bool blames_host(const struct rs_diagnosis *diagnosis, size_t member)
{
    for (size_t i = 0; i < diagnosis->findings.count; i++) {
        const struct rs_finding *finding = diagnosis->findings.items[i];

        if (finding->blames_hosts && finding->names[member] &&
            (finding->is_shown || diagnosis->verdicts[member].finding == finding))
            return true;
    }
    return false;
}

/* Slurm knows nodes by their short names. Empty if the name is not safe to paste into a shell. */
static struct rs_bytes node_name(const char *host)
{
    size_t safe = strspn(host, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-");
    bool is_address = !host[strspn(host, "0123456789.")];

    return (struct rs_bytes){host, host[safe] ? 0 : is_address ? safe : strcspn(host, ".")};
}

static void add_exclusions(const struct rs_table *table, struct rs_messages *headlines,
                           struct rs_arena *scratch)
{
    RS_VEC(char) list = {0};
    size_t excluded = 0;

    for (size_t row = 0; row < table->row_count; row++) {
        struct rs_bytes name = node_name(rs_table_get(table, row, "host").text);

        if (!rs_table_get(table, row, "exclude").number || name.size == 0)
            continue;
        if (excluded++ > 0)
            RS_PUSH(&list, ',');
        for (size_t i = 0; i < name.size; i++)
            RS_PUSH(&list, name.data[i]);
    }
    if (excluded > 0 && RS_PUSH(&list, '\0'))
        rs_messages_add(headlines, NULL, "For Slurm to avoid %s: --exclude=%s",
                        excluded == 1 ? "the host" : "their hosts", list.items);
    scratch->failed |= list.failed;
    RS_VEC_FREE(&list);
}

void rs_add_hosts(const struct rs_diagnosis *diagnosis, struct rs_result *result,
                  struct rs_arena *scratch)
{
    struct rs_table *table = rs_result_add(result, &hosts);
    size_t listed = 0;

    if (!table)
        return;
    for (size_t i = 0; i < diagnosis->job->member_count; i++) {
        const struct rs_member *member = &diagnosis->job->members[i];
        bool is_straggler = diagnosis->verdicts[i].finding != NULL;

        if (member->host)
            rs_table_add(table, RS_ROW(rs_text(member->host), rs_int(1), rs_int(is_straggler),
                                       rs_id(is_straggler ? member->rank : RS_NONE),
                                       rs_int(blames_host(diagnosis, i))));
    }
    rs_table_sort(table, "-exclude,-stragglers,host");
    /* If all hosts have the fault, nothing shows that another would do better. */
    if (table->row_count > 0 && rs_table_get(table, table->row_count - 1, "exclude").number)
        for (size_t row = 0; row < table->row_count; row++)
            rs_table_row(table, row)[rs_table_column(table, "exclude")] = rs_int(false);
    add_exclusions(table, &result->headlines, scratch);
    while (listed < table->row_count && (rs_table_get(table, listed, "stragglers").number > 0 ||
                                         rs_table_get(table, listed, "exclude").number))
        listed++;
    table->only_on_request = table->row_count < 2;
    rs_table_truncate(table, listed);
}
