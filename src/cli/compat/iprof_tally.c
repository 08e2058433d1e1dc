/* cli/compat/iprof_tally.c: sums recordings and traces into iprof's tables. It reads the files
 * itself, since the model keeps neither threads nor back ends with its totals. */
#include "cli/compat/iprof.h"

#include "base/sort.h"
#include "read/recording/recording.h"
#include "read/thapi/trace.h"

#include <sys/stat.h>

/* From the C++ runtime; its header is not C. */
char *__cxa_demangle(const char *name, char *buffer, size_t *size, int *status);

struct reading {
    const struct rs_iprof_options *options;
    struct rs_iprof_tally *tally;
    /* Pools of binary keys, which give each key a dense number. */
    struct rs_strings table_keys, row_keys, seen_places;
    RS_VEC(size_t) row_positions; /* by row key, within its table */
    int64_t traced_rows;
    bool failed;

    /* Of the current file. */
    struct rs_recording recording;
    rs_keys threads; /* (number, tid) */
    struct rs_arena arena;
};

/* Whether the key is new. Either way `number` counts from 0. */
static bool number_key(struct rs_strings *keys, const int64_t *key, size_t count, size_t *number)
{
    size_t known = keys->entries.count;
    uint32_t id =
        rs_strings_intern(keys, (struct rs_bytes){(const char *)key, count * sizeof *key});

    *number = (size_t)id - 1; /* beyond any vector if memory has run out */
    return id > known;
}

/* ---- Where a total belongs ---- */

static size_t backend_named(const struct reading *reading, const char *name)
{
    size_t i = 0;

    while (i + 1 < RS_IPROF_BACKENDS &&
           !(name && !strcmp(name, reading->options->backends[i].name)))
        i++;
    return i;
}

static int32_t root_of(const struct rs_recording *recording, const struct rs_rec_total *total)
{
    int32_t root = total->device;

    /* A part is described after its whole, so one pass backwards climbs them all. */
    for (size_t i = recording->devices.count; i-- > 0;) {
        const struct rs_rec_device *device = recording->devices.items[i];

        if (device->backend == total->backend && device->device == root && device->parent >= 0)
            root = device->parent;
    }
    return root;
}

static void find_place(struct reading *reading, const struct rs_rec_total *total,
                       enum rs_iprof_section section, int64_t *place)
{
    const struct rs_recording *recording = &reading->recording;
    const struct rs_key *thread =
        rs_keys_last_up_to(&reading->threads, total->head.thread, INT64_MAX);

    place[RS_IPROF_HOSTNAME] =
        rs_strings_intern(&reading->tally->names, rs_bytes_of(recording->header.host));
    place[RS_IPROF_PROCESS] = recording->header.pid;
    place[RS_IPROF_THREAD] = thread ? thread->minor : RS_UNKNOWN;
    place[RS_IPROF_ROOT_DEVICE] = place[RS_IPROF_SUBDEVICE] = RS_UNKNOWN;
    if (section == RS_IPROF_DEVICE && total->device >= 0) {
        place[RS_IPROF_ROOT_DEVICE] = root_of(recording, total);
        place[RS_IPROF_SUBDEVICE] = total->device;
    }
}

/* Processes, threads and devices have their numbers within a host. */
static void count_place(struct reading *reading, size_t table, size_t backend, const int64_t *place)
{
    for (int scope = 0; scope < RS_IPROF_SCOPES; scope++) {
        int64_t within = scope == RS_IPROF_THREAD  ? place[RS_IPROF_PROCESS]
                         : scope > RS_IPROF_THREAD ? (int64_t)backend
                                                   : 0;
        int64_t key[] = {(int64_t)table, scope, place[RS_IPROF_HOSTNAME], within, place[scope]};
        size_t number;

        if (place[scope] != RS_UNKNOWN &&
            number_key(&reading->seen_places, key, RS_COUNT(key), &number))
            reading->tally->tables.items[table].distinct[scope]++;
    }
}

/* SIZE_MAX if memory has run out. */
static size_t table_at(struct reading *reading, enum rs_iprof_section section, size_t backend,
                       const int64_t *place)
{
    struct rs_iprof_tally *tally = reading->tally;
    struct rs_iprof_table table = {
        section, section == RS_IPROF_DEVICE ? 0 : reading->options->backends[backend].level};
    int64_t key[2 + RS_IPROF_SCOPES] = {table.section, table.level};
    size_t number;

    memcpy(key + 2, place, sizeof table.place);
    memcpy(table.place, place, sizeof table.place);
    table.host = rs_strings_get(&tally->names, (uint32_t)place[RS_IPROF_HOSTNAME]).data;
    if (number_key(&reading->table_keys, key, reading->options->extended ? RS_COUNT(key) : 2,
                   &number))
        RS_PUSH(&tally->tables, table);
    if (number >= tally->tables.count) {
        reading->failed = true;
        return SIZE_MAX;
    }
    tally->tables.items[number].backends |= 1u << backend;
    count_place(reading, number, backend, place);
    return number;
}

/* SIZE_MAX if the total belongs in none. */
static size_t table_for(struct reading *reading, const struct rs_rec_total *total)
{
    size_t backend = backend_named(reading, rs_recording_name(&reading->recording, total->backend));
    enum rs_iprof_section section = total->measure == RS_REC_CALL_TICKS      ? RS_IPROF_HOST
                                    : total->measure == RS_REC_TRAFFIC_BYTES ? RS_IPROF_TRAFFIC
                                                                             : RS_IPROF_DEVICE;
    int64_t place[RS_IPROF_SCOPES];

    if (!reading->options->backends[backend].chosen)
        return SIZE_MAX;
    find_place(reading, total, section, place);
    return table_at(reading, section, backend, place);
}

/* ---- Rows ---- */

/* SYCL names a kernel by the type information of a class. */
static const char *demangle(const char *name, struct rs_arena *arena)
{
    enum {
        MANGLED_MAX = 4096 /* the demangler recurses */
    };
    static const char sycl_prefix[] = "typeinfo name for ";
    int status;
    char *plain = strncmp(name, "_Z", 2) == 0 && strlen(name) < MANGLED_MAX
                      ? __cxa_demangle(name, NULL, NULL, &status)
                      : NULL;

    if (!plain)
        return name;
    struct rs_bytes text = rs_bytes_of(plain);
    name = rs_arena_copy(
        arena, rs_bytes_starts(text, sycl_prefix) ? rs_bytes_after(text, sycl_prefix) : text);
    free(plain);
    return name;
}

static struct rs_iprof_row row_of(const struct rs_recording *recording,
                                  const struct rs_rec_total *total)
{
    uint64_t stored[] = {total->total, total->min, total->max};
    int64_t amounts[RS_COUNT(stored)];
    bool has_success = total->count > total->errors && total->min <= total->max;

    for (size_t i = 0; i < RS_COUNT(stored); i++)
        amounts[i] = total->measure == RS_REC_CALL_TICKS
                         ? rs_recording_duration_ns(recording, stored[i])
                         : rs_stored_amount(stored[i]);
    return (struct rs_iprof_row){
        .calls = rs_stored_amount(total->count),
        .errors = rs_stored_amount(total->errors),
        .total = amounts[0],
        .min = has_success ? amounts[1] : RS_UNKNOWN,
        .max = has_success ? amounts[2] : RS_UNKNOWN,
    };
}

void rs_iprof_row_add(struct rs_iprof_row *row, const struct rs_iprof_row *more)
{
    row->calls = rs_add(row->calls, more->calls);
    row->errors = rs_add(row->errors, more->errors);
    row->total = rs_add(row->total, more->total);
    row->min = rs_min(row->min, more->min);
    row->max = rs_max(row->max, more->max);
}

static void add_row(struct reading *reading, size_t table_number, const char *name,
                    const char *metadata, struct rs_iprof_row row)
{
    struct rs_iprof_table *table = &reading->tally->tables.items[table_number];
    size_t number;

    if (metadata)
        name = rs_arena_printf(&reading->arena, "%s[%s]", name, metadata);
    else if (strcmp(name, "Total") == 0)
        name = "Total()"; /* a kernel must not pass for the sum */

    uint32_t id = rs_strings_intern(&reading->tally->names, rs_bytes_of(name));
    int64_t key[] = {(int64_t)table_number, id};
    row.name = rs_strings_get(&reading->tally->names, id).data;
    if (number_key(&reading->row_keys, key, RS_COUNT(key), &number))
        reading->failed |=
            !RS_PUSH(&reading->row_positions, table->rows.count) || !RS_PUSH(&table->rows, row);
    else if (!reading->failed && number < reading->row_positions.count)
        rs_iprof_row_add(&table->rows.items[reading->row_positions.items[number]], &row);
    else
        reading->failed = true;
}

static const char *text_of(const struct reading *reading, uint32_t id)
{
    const char *text = rs_recording_name(&reading->recording, id);

    return text && *text ? text : "unknown";
}

/* `totals` is a plain total, then those that split it by their details. */
static void add_group(struct reading *reading, const struct rs_rec_total *const *totals,
                      size_t count)
{
    const struct rs_recording *recording = &reading->recording;
    const struct rs_rec_total *whole = totals[0];
    bool is_known = whole->measure >= RS_REC_CALL_TICKS && whole->measure <= RS_REC_TRAFFIC_BYTES;
    size_t table = is_known && whole->count && whole->name && !whole->detail
                       ? table_for(reading, whole)
                       : SIZE_MAX;

    if (table == SIZE_MAX)
        return;
    const char *name = demangle(text_of(reading, whole->name), &reading->arena);
    bool splits = reading->options->kernel_verbose && whole->measure != RS_REC_CALL_TICKS;
    struct rs_iprof_row rest = row_of(recording, whole);
    for (size_t i = 1; splits && i < count; i++) {
        struct rs_iprof_row part = row_of(recording, totals[i]);
        uint32_t detail = totals[i]->detail;

        if (part.calls > 0)
            add_row(reading, table, name,
                    detail == RS_REC_DETAIL_OVERFLOW ? "overflow" : text_of(reading, detail), part);
        rest.calls = rs_max(rest.calls - part.calls, 0);
        rest.errors = rs_max(rest.errors - part.errors, 0);
        rest.total = rs_max(rest.total - part.total, 0);
    }

    bool discarded = splits && !(recording->header.flags & RS_REC_FLAG_DETAILS);
    if (rest.calls > 0)
        add_row(reading, table, name, discarded ? "discarded_metadata" : NULL, rest);
}

static int compare_groups(const struct rs_rec_total *a, const struct rs_rec_total *b)
{
    const int64_t fields[][2] = {
        {a->head.thread, b->head.thread}, {a->name, b->name},           {a->backend, b->backend},
        {a->measure, b->measure},         {a->direction, b->direction}, {a->device, b->device},
        {a->to_device, b->to_device},
    };

    for (size_t i = 0; i < RS_COUNT(fields); i++)
        if (fields[i][0] != fields[i][1])
            return rs_compare(fields[i][0], fields[i][1]);
    return 0;
}

static int compare_totals(const void *left, const void *right)
{
    const struct rs_rec_total *a = *(const struct rs_rec_total *const *)left;
    const struct rs_rec_total *b = *(const struct rs_rec_total *const *)right;
    int order = compare_groups(a, b);

    return order ? order : rs_compare(a->detail, b->detail);
}

static void add_recording(struct reading *reading)
{
    struct rs_recording *recording = &reading->recording;

    reading->threads.count = 0;
    for (size_t i = 0; i < recording->threads.count; i++) {
        const struct rs_rec_thread *thread = recording->threads.items[i];

        RS_PUSH(&reading->threads, (struct rs_key){thread->head.thread, thread->tid});
    }
    rs_keys_sort(&reading->threads);
    RS_VEC_SORT(&recording->totals, compare_totals);
    for (size_t first = 0, end; first < recording->totals.count; first = end) {
        const struct rs_rec_total *const *totals = recording->totals.items;

        for (end = first + 1; end < recording->totals.count && totals[end]->detail &&
                              compare_groups(totals[first], totals[end]) == 0;)
            end++;
        add_group(reading, totals + first, end - first);
    }
}

/* ---- Traces of iprof itself ---- */

static void add_traced_row(void *context, const struct rs_thapi_row *traced)
{
    static const enum rs_iprof_section sections[] = {[RS_THAPI_HOST] = RS_IPROF_HOST,
                                                     [RS_THAPI_DEVICE] = RS_IPROF_DEVICE,
                                                     [RS_THAPI_TRAFFIC] = RS_IPROF_TRAFFIC};
    struct reading *reading = context;
    const int64_t *numbers = traced->numbers;
    const char *metadata = traced->texts[RS_THAPI_METADATA];
    size_t backend = backend_named(reading, rs_thapi_backend_name(numbers[RS_THAPI_BACKEND]));
    int64_t place[RS_IPROF_SCOPES] = {
        rs_strings_intern(&reading->tally->names, rs_bytes_of(traced->texts[RS_THAPI_HOSTNAME])),
        numbers[RS_THAPI_PID], numbers[RS_THAPI_TID], numbers[RS_THAPI_DEVICE_HANDLE],
        numbers[RS_THAPI_SUBDEVICE_HANDLE]};
    bool has_success = numbers[RS_THAPI_CALLS] > numbers[RS_THAPI_ERRORS];

    if (numbers[RS_THAPI_BACKEND] != RS_UNKNOWN && !reading->options->backends[backend].chosen)
        return;

    size_t table = table_at(reading, sections[traced->section], backend, place);
    if (table != SIZE_MAX)
        add_row(reading, table, demangle(traced->texts[RS_THAPI_NAME], &reading->arena),
                reading->options->kernel_verbose && *metadata ? metadata : NULL,
                (struct rs_iprof_row){NULL, numbers[RS_THAPI_CALLS], numbers[RS_THAPI_ERRORS],
                                      has_success ? rs_max(numbers[RS_THAPI_TOTAL], 0) : 0,
                                      numbers[RS_THAPI_MIN], numbers[RS_THAPI_MAX]});
    reading->failed |= reading->arena.failed;
    rs_arena_free(&reading->arena);
    reading->traced_rows++;
}

static enum rs_status add_trace(struct reading *reading, const char *path,
                                struct rs_messages *warnings, struct rs_error *error)
{
    int64_t before = reading->traced_rows;
    enum rs_status status = rs_thapi_read(path, add_traced_row, reading, error);

    if (status == RS_OK || status == RS_NO_MEMORY || reading->traced_rows == before)
        return status;
    rs_messages_add(warnings, path, "%s; only its first events are counted", error->message);
    return RS_OK;
}

/* ---- Files ---- */

static enum rs_status add_file(struct reading *reading, const char *path,
                               struct rs_messages *warnings, struct rs_error *error)
{
    struct stat info;

    if (stat(path, &info) != 0)
        return rs_fail_errno(error, "cannot open");
    if (rs_thapi_is_trace(path))
        return add_trace(reading, path, warnings, error);

    struct rs_file file = {path, info.st_size};
    enum rs_status status = rs_recording_read(&file, error, &reading->recording);
    if (status == RS_OK) {
        rs_recording_warn(&reading->recording, path, warnings);
        rs_recording_warn_of_ending(&reading->recording, path, warnings);
        add_recording(reading);
    }
    reading->failed |= reading->arena.failed;
    rs_arena_free(&reading->arena);
    rs_recording_free(&reading->recording);
    return status;
}

static int compare_tables(const void *left, const void *right)
{
    const struct rs_iprof_table *a = left, *b = right;
    int order = rs_compare(a->section, b->section);

    if (!order)
        order = rs_compare(b->level, a->level);
    if (!order)
        order = rs_compare_natural(a->host, b->host);
    for (int scope = RS_IPROF_PROCESS; scope < RS_IPROF_SCOPES && !order; scope++)
        order = rs_compare(a->place[scope], b->place[scope]);
    return order;
}

enum rs_status rs_iprof_tally_read(struct rs_iprof_tally *tally, const rs_paths *files,
                                   const struct rs_iprof_options *options,
                                   struct rs_messages *warnings, struct rs_error *error)
{
    struct reading reading = {options, tally};
    enum rs_status status = RS_OK;
    size_t read_count = 0;

    for (size_t i = 0; i < files->count && status == RS_OK; i++) {
        status = add_file(&reading, files->items[i], warnings, error);
        if (status == RS_OK) {
            read_count++;
        } else if (status == RS_NO_MEMORY || (read_count == 0 && i + 1 == files->count)) {
            rs_error_prefix(error, files->items[i]);
        } else {
            rs_messages_add(warnings, files->items[i], "left out: %s", error->message);
            status = RS_OK;
        }
    }
    RS_VEC_SORT(&tally->tables, compare_tables);

    bool failed = reading.failed || reading.seen_places.failed || reading.threads.failed ||
                  tally->names.failed;
    rs_strings_free(&reading.table_keys);
    rs_strings_free(&reading.row_keys);
    rs_strings_free(&reading.seen_places);
    RS_VEC_FREE(&reading.row_positions);
    RS_VEC_FREE(&reading.threads);
    return status == RS_OK && failed ? rs_fail_memory(error) : status;
}

void rs_iprof_tally_free(struct rs_iprof_tally *tally)
{
    for (size_t i = 0; i < tally->tables.count; i++)
        RS_VEC_FREE(&tally->tables.items[i].rows);
    RS_VEC_FREE(&tally->tables);
    rs_strings_free(&tally->names);
}
