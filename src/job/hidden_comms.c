/* job/hidden_comms.c: finds kernels that seem to communicate, though nothing names them so.
 *
 * A kernel that computes ends late where it began late. One that begins apart on the ranks and ends
 * together has waited for the last of them. */
#include "job/assembly.h"

#include "base/shell.h"

enum {
    KERNELS_KEPT = 32, /* of a rank; on the one that all wait for, such a kernel is short */
    LAUNCHES_KEPT = 32,
    LAUNCHES_MIN = 4,
    STARTS_AN_END = 10, /* ends are together if they are this many times closer than the starts */
    WAITING_PERCENT_MIN = 3 /* of the job's time; less would make no finding */
};

const struct rs_schema rs_job_model_kernels = {
    "kernels",
    (const struct rs_column[]){
        {"name", RS_TEXT}, {"rank"}, {"block"}, {"launches"}, {"total_ns"}, {0}},
};

/* The columns. A row's block has the intervals of the kernel's first launches. */
enum {
    NAME,
    RANK,
    BLOCK,
    LAUNCHES,
    TOTAL
};

struct kernel {
    int64_t launches, total_ns;
    struct rs_interval *next, *end; /* of its block */
};

void rs_hidden_comms_map(struct rs_outline *outline, struct rs_table *table)
{
    const struct rs_rank *rank = outline->rank;
    const struct rs_events *events = &rank->events;
    struct kernel *by_name =
        RS_NEW(&outline->arena, struct kernel, rs_strings_limit(&rank->strings));
    rs_keys largest = {0};

    for (size_t i = 0; by_name && i < outline->work.count; i++) {
        uint32_t event = outline->work.items[i].item, name = events->name[event];

        if (events->kind[event] != RS_KIND_KERNEL || !name)
            continue;
        by_name[name].total_ns = rs_add(by_name[name].total_ns, events->dur_ns[event]);
        if (++by_name[name].launches == LAUNCHES_MIN)
            RS_PUSH(&largest, (struct rs_key){.item = name});
    }
    for (size_t i = 0; i < largest.count; i++)
        largest.items[i].major = -by_name[largest.items[i].item].total_ns;
    rs_keys_sort(&largest);

    int64_t wanted = 0;
    for (size_t i = 0; i < largest.count && i < KERNELS_KEPT; i++) {
        struct kernel *kernel = &by_name[largest.items[i].item];
        int64_t block = (int64_t)rank->number * KERNELS_KEPT + (int64_t)i;
        int64_t count = rs_min(kernel->launches, LAUNCHES_KEPT);

        kernel->next = rs_table_add_block(table, block, NULL, (size_t)count * sizeof *kernel->next);
        if (!kernel->next)
            break;
        kernel->end = kernel->next + count;
        wanted += count;
        rs_table_add(table, RS_ROW(rs_text(rs_rank_text(rank, largest.items[i].item)),
                                   rs_int(rank->number), rs_int(block), rs_int(kernel->launches),
                                   rs_int(kernel->total_ns)));
    }
    for (size_t i = 0; wanted > 0 && i < outline->work.count; i++) {
        struct rs_key work = outline->work.items[i];
        struct kernel *kernel = &by_name[events->name[work.item]];

        if (events->kind[work.item] == RS_KIND_KERNEL && kernel->next != kernel->end) {
            *kernel->next++ = (struct rs_interval){work.major, -work.minor};
            wanted--;
        }
    }
    outline->arena.failed |= largest.failed;
    RS_VEC_FREE(&largest);
}

/* One member's first launches of a kernel. */
struct sample {
    const struct rs_member *member;
    const struct rs_interval *launches;
    size_t count;
};

static int compare_key(const void *key, const void *block)
{
    return rs_compare(*(const int64_t *)key, ((const struct rs_table_block *)block)->key);
}

static struct rs_member *member_in(const struct rs_job_model *job, const union rs_cell *row)
{
    return &job->members[rs_job_model_member(job, row[RANK].number)];
}

static struct sample sample_of(const struct rs_job_model *job, const struct rs_table *table,
                               size_t row)
{
    const union rs_cell *cells = rs_table_row(table, row);
    const struct rs_table_block *block = bsearch(&cells[BLOCK].number, table->blocks.items,
                                                 table->blocks.count, sizeof *block, compare_key);

    return (struct sample){member_in(job, cells), block->data,
                           block->size / sizeof(struct rs_interval)};
}

/* The mean distance between two members' starts, and between their ends. */
struct distances {
    double starts_ns, ends_ns;
};

static bool share_clock(const struct rs_member *one, const struct rs_member *other)
{
    return one->clock_root == other->clock_root ||
           (one->host && other->host && strcmp(one->host, other->host) == 0);
}

/* Where two clocks may differ, only the change of a distance from launch to launch says anything.
 */
static struct distances measure(struct sample one, struct sample other, bool trusts_clocks)
{
    size_t count = one.count < other.count ? one.count : other.count;
    struct distances mean = {0}, before = {0};

    trusts_clocks |= share_clock(one.member, other.member);
    for (size_t i = 0; i < count; i++) {
        struct distances now = {
            (double)rs_add(rs_clock_to_job(one.member->clock, one.launches[i].start_ns),
                           -rs_clock_to_job(other.member->clock, other.launches[i].start_ns)),
            (double)rs_add(rs_clock_to_job(one.member->clock, one.launches[i].end_ns),
                           -rs_clock_to_job(other.member->clock, other.launches[i].end_ns))};

        if (trusts_clocks || i > 0) {
            mean.starts_ns += fabs(now.starts_ns - before.starts_ns) / (double)count;
            mean.ends_ns += fabs(now.ends_ns - before.ends_ns) / (double)count;
        }
        before = trusts_clocks ? before : now;
    }
    return mean;
}

/* Its groups are unknown, but mostly hold neighbours. So some neighbours must begin it far apart
 * and end it together, and half of all must end it as closely. */
static bool ends_together(const struct rs_job_model *job, const struct rs_table *table,
                          size_t first, size_t end, bool trusts_clocks)
{
    double apart_ns = 0;
    size_t together = 0;

    for (int pass = 0; pass == 0 || (pass == 1 && apart_ns > 0); pass++) {
        for (size_t row = first + 1; row < end; row++) {
            struct distances pair =
                measure(sample_of(job, table, row - 1), sample_of(job, table, row), trusts_clocks);
            double waiting_ns = pair.starts_ns * (double)rs_table_row(table, row)[LAUNCHES].number;

            if (pass == 1)
                together += pair.ends_ns * STARTS_AN_END <= apart_ns;
            else if (pair.ends_ns * STARTS_AN_END <= pair.starts_ns &&
                     100 * waiting_ns >= WAITING_PERCENT_MIN * (double)job->time_ns)
                apart_ns = fmax(apart_ns, pair.starts_ns);
        }
    }
    return together > 0 && 2 * together >= end - first - 1;
}

/* Its name up to the template arguments or parameters, unless other kernels have that in theirs. */
static const char *filter_for(const struct rs_table *table, const char *name,
                              struct rs_arena *arena)
{
    const char *own = rs_bytes_starts(rs_bytes_of(name), "void ") ? strchr(name, ' ') + 1 : name;
    const char *end = own;

    while (*end && *end != '<' && (*end != '(' || rs_bytes_starts(rs_bytes_of(end), "(anonymous")))
        end++;

    const char *filter = rs_arena_copy(arena, rs_bytes_between(own, end));
    for (size_t row = 0; filter && row < table->row_count; row++) {
        const char *other = rs_table_row(table, row)[NAME].text;

        if (!*filter || (other != name && rs_name_matches(filter, other)))
            return name;
    }
    return filter ? filter : name;
}

static void add_kernel(struct rs_job_model *job, const struct rs_table *table, size_t first,
                       size_t end)
{
    const char *filter = filter_for(table, rs_table_row(table, first)[NAME].text, &job->arena);
    int64_t most_ns = 0;

    /* Where it is short, the member's peers are in doubt, and so is the member. */
    for (size_t row = first; row < end; row++)
        most_ns = rs_max(most_ns, rs_table_row(table, row)[TOTAL].number);
    for (size_t row = first; row < end; row++) {
        struct rs_member *member = member_in(job, rs_table_row(table, row));

        member->opaque_ns = rs_add(member->opaque_ns, most_ns);
    }
    job->hidden_comm_options =
        rs_arena_printf(&job->arena, "%s --comm-kernel %s",
                        job->hidden_comm_options ? job->hidden_comm_options : "",
                        rs_shell_word(filter, &job->arena));
}

void rs_job_model_find_hidden_comms(struct rs_job_model *job, struct rs_table *table)
{
    rs_table_sort(table, "name,rank");
    rs_table_sort_blocks(table);
    for (size_t first = 0, end = 0; job->time_ns > 0 && first < table->row_count; first = end) {
        while (end < table->row_count &&
               rs_table_row(table, end)[NAME].text == rs_table_row(table, first)[NAME].text)
            end++;
        if (ends_together(job, table, first, end, true) ||
            ends_together(job, table, first, end, false))
            add_kernel(job, table, first, end);
    }
}
