/* read/recording/file.c: loads a recording and walks its records. */
#include "read/recording/file.h"

#include "base/number.h"
#include "base/tuples.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Far above the recorder's caps. They keep a damaged id from sizing a huge array. */
enum {
    MAX_NAME_ID = 1 << 20,
    MAX_MEMBERS_NUMBER = 1 << 20,
    MAX_MODULE_NUMBER = 1 << 16,
    MAX_BUCKETS = 64
};

#define LONGEST_NS ((int64_t)1 << 59)

/* ---- The bytes ---- */

/* Mapping leaves an unneeded trace unread, and lets a changing record be copied again at once. */
static bool map_plain_file(const struct rs_file *file, struct rs_recording *recording)
{
    int fd = -1;
    struct rs_rec_header *header = &recording->header;
    struct stat status;

    /* The header first: a running process grows its file before it says so there. */
    if (rs_file_open(file, &(struct rs_error){0}, &fd) == RS_OK &&
        pread(fd, header, sizeof *header, 0) == sizeof *header &&
        memcmp(header->magic, RS_REC_MAGIC, sizeof header->magic) == 0 && fstat(fd, &status) == 0) {
        void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_SHARED, fd, 0);

        if (data != MAP_FAILED) {
            recording->data = data;
            recording->size = (size_t)status.st_size;
            recording->is_mapped = true;
        }

        struct flock lock = {.l_type = F_WRLCK};
        recording->is_held = header->flags & RS_REC_FLAG_LOCKED &&
                             fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    }
    if (fd >= 0)
        close(fd);
    if (recording->is_mapped && file->progress_bytes)
        *file->progress_bytes += file->size_bytes;
    return recording->is_mapped;
}

static enum rs_status read_stream(const struct rs_file *file, struct rs_error *error,
                                  struct rs_recording *recording)
{
    enum {
        STEP_BYTES = 64 << 10
    };
    RS_VEC(char) bytes = {0};
    struct rs_stream *stream = NULL;
    enum rs_status status = rs_stream_open(file, error, &stream);

    for (size_t got = STEP_BYTES; status == RS_OK && got == STEP_BYTES; bytes.count += got) {
        got = 0;
        status = RS_RESERVE(&bytes, STEP_BYTES)
                     ? rs_stream_read(stream, bytes.items + bytes.count, STEP_BYTES, error, &got)
                     : rs_fail_memory(error);
    }
    rs_stream_close(stream);
    recording->data = bytes.items;
    recording->size = bytes.count;
    if (bytes.count >= sizeof recording->header)
        memcpy(&recording->header, bytes.items, sizeof recording->header);
    return status;
}

/* ---- The header ---- */

static enum rs_status check_clock(struct rs_recording *recording, struct rs_error *error)
{
    const struct rs_rec_header *header = &recording->header;

    if (header->clock_count < 1 || header->clock_count > RS_REC_CLOCK_SAMPLES)
        return rs_fail(error, RS_BAD_INPUT, "its header is damaged: %" PRIu64 " clock samples",
                       header->clock_count);
    recording->ns_per_tick = 1;
    if (!(header->flags & RS_REC_FLAG_CYCLE_CLOCK))
        return RS_OK;
    const struct rs_rec_clock_sample *first = header->clock;
    const struct rs_rec_clock_sample *last = &header->clock[header->clock_count - 1];
    /* With one sample the process died while making its file, and has no times to convert. */
    if (first == last)
        return RS_OK;
    if (last->ticks <= first->ticks || last->host_ns <= first->host_ns)
        return rs_fail(error, RS_BAD_INPUT, "its header is damaged: the clock runs backwards");
    recording->ns_per_tick = (double)((uint64_t)last->host_ns - (uint64_t)first->host_ns) /
                             (double)(last->ticks - first->ticks);
    return RS_OK;
}

static enum rs_status check_header(struct rs_recording *recording, struct rs_error *error)
{
    struct rs_rec_header *header = &recording->header;

    if (recording->size < sizeof *header)
        return rs_fail(error, RS_BAD_INPUT, "the recording ends at byte %zu, inside its header",
                       recording->size);
    if (memcmp(header->magic, RS_REC_MAGIC, sizeof header->magic) != 0)
        return rs_fail(error, RS_BAD_INPUT, "it does not start as a recording does");
    if (header->min_version > RS_REC_VERSION)
        return rs_fail(error, RS_BAD_INPUT,
                       "it needs version %" PRIu32 " of the recording format, and this rankscope "
                       "reads up to version %d; use a newer one",
                       header->min_version, RS_REC_VERSION);
    if (header->header_bytes < sizeof *header || header->header_bytes % RS_REC_ALIGN ||
        header->header_bytes > header->file_bytes)
        return rs_fail(error, RS_BAD_INPUT,
                       "its header is damaged: records cannot start at byte %" PRIu32,
                       header->header_bytes);
    header->host[sizeof header->host - 1] = '\0';
    header->program[sizeof header->program - 1] = '\0';
    return check_clock(recording, error);
}

static int64_t to_ns(const struct rs_recording *recording, double ticks)
{
    double ns = ticks * recording->ns_per_tick;

    if (ns >= (double)LONGEST_NS || ns <= (double)-LONGEST_NS)
        return ns < 0 ? -LONGEST_NS : LONGEST_NS;
    return (int64_t)(ns < 0 ? ns - 0.5 : ns + 0.5);
}

int64_t rs_recording_duration_ns(const struct rs_recording *recording, uint64_t ticks)
{
    return to_ns(recording, (double)ticks);
}

int64_t rs_recording_time_ns(const struct rs_recording *recording, uint64_t ticks)
{
    return to_ns(recording, (double)(int64_t)(ticks - recording->header.clock[0].ticks));
}

/* ---- The records ---- */

struct record {
    const struct rs_rec_head *head;
    size_t bytes;
};

/* Exactly `size` bytes of the record, or NULL if memory has run out. */
static void *copy_of(struct rs_recording *recording, struct record record, size_t size)
{
    char *copy = rs_arena_array(&recording->arena, 1, size);
    size_t present = record.bytes < size ? record.bytes : size;

    if (copy)
        rs_rec_copy(record.head, present, copy);
    return copy;
}

#define KEEP(recording, list, record)                                                    \
    do {                                                                                 \
        const void *kept = copy_of(recording, record, sizeof **(recording)->list.items); \
        if (kept)                                                                        \
            RS_PUSH(&(recording)->list, kept);                                           \
    } while (0)

#define PUT_AT(list, index, value)                              \
    do {                                                        \
        while ((list)->count <= (index) && RS_PUSH(list, NULL)) \
            continue;                                           \
        if ((list)->count > (index))                            \
            (list)->items[index] = (value);                     \
    } while (0)

static bool take_name(struct rs_recording *recording, struct record record)
{
    const struct rs_rec_name *name = (const struct rs_rec_name *)record.head;
    uint32_t id = name->id, length = name->length;

    if (id == 0 || id > MAX_NAME_ID || length > record.bytes - sizeof *name)
        return false;
    char *text = rs_arena_array(&recording->arena, 1, (size_t)length + 1);
    if (text) {
        memcpy(text, name->text, length);
        PUT_AT(&recording->names, id, text);
    }
    return true;
}

static bool take_total(struct rs_recording *recording, struct record record)
{
    const struct rs_rec_total *stored = (const struct rs_rec_total *)record.head;

    if (record.bytes < sizeof *stored)
        return false;
    uint32_t buckets = stored->buckets;
    size_t size = sizeof *stored + (size_t)buckets * sizeof *stored->sizes;
    if (buckets > MAX_BUCKETS || size > record.bytes)
        return false;
    struct rs_rec_total *total = copy_of(recording, record, size);
    if (total && (total->count || total->function)) {
        total->buckets = buckets;
        if (total->site)
            RS_PUSH(&recording->site_totals, total);
        else
            RS_PUSH(&recording->totals, total);
    }
    return true;
}

static bool take_site(struct rs_recording *recording, struct record record)
{
    const struct rs_rec_site *stored = (const struct rs_rec_site *)record.head;
    uint32_t name = stored->name;
    uint16_t frame_count = stored->frame_count;
    size_t size = sizeof *stored + frame_count * sizeof *stored->frames;

    if (name == 0 || name > MAX_NAME_ID || frame_count == 0 || size > record.bytes)
        return false;
    struct rs_rec_site *site = copy_of(recording, record, size);
    if (site) {
        site->frame_count = frame_count;
        PUT_AT(&recording->sites, name, site);
    }
    return true;
}

static bool take_module(struct rs_recording *recording, struct record record)
{
    const struct rs_rec_module *module = copy_of(recording, record, sizeof *module);

    if (!module)
        return true;
    if (module->number == 0 || module->number > MAX_MODULE_NUMBER ||
        module->build_id_bytes > sizeof module->build_id)
        return false;
    PUT_AT(&recording->modules, module->number, module);
    return true;
}

static bool take_members(struct rs_recording *recording, struct record record)
{
    const struct rs_rec_members *stored = (const struct rs_rec_members *)record.head;
    uint32_t number = stored->number, run_count = stored->run_count;
    size_t size = sizeof *stored + (size_t)run_count * sizeof *stored->runs;

    if (number == 0 || number > MAX_MEMBERS_NUMBER || size > record.bytes)
        return false;
    struct rs_rec_members *members = copy_of(recording, record, size);
    if (members) {
        members->run_count = run_count;
        PUT_AT(&recording->members, number, members);
    }
    return true;
}

/* Of a file that was cut off, the items before the cut count. */
static bool take_trace(struct rs_recording *recording, uint32_t type, struct record record)
{
    const struct rs_rec_trace *stored = (const struct rs_rec_trace *)record.head;
    uint32_t sequence = __atomic_load_n(&stored->head.sequence, __ATOMIC_ACQUIRE);
    size_t used = __atomic_load_n(&stored->used_words, __ATOMIC_ACQUIRE);
    size_t room = (record.bytes - sizeof *stored) / sizeof *stored->words;
    struct rs_recording_trace trace = {stored->head.thread, stored->tid, stored->words,
                                       used < room ? used : room};

    if (type == RS_REC_LATEST) {
        struct rs_rec_serial_item first;

        memcpy(&first, stored->words, sizeof first);
        if (sequence % 2 || used == 0)
            return true;
        trace.serial = first.serial;
        trace.is_before_gap = first.is_before_gap;
        trace.reused = record.head;
        trace.sequence = sequence;
    }
    RS_PUSH(&recording->traces, trace);
    rs_recording_release(recording);
    return used <= room;
}

static int compare_traces(const void *left, const void *right)
{
    const struct rs_recording_trace *a = left, *b = right;
    int order = rs_compare(a->thread, b->thread);

    order = order ? order : rs_compare(a->reused != NULL, b->reused != NULL);
    order = order ? order : rs_compare(a->serial, b->serial);
    return order ? order : (a->words > b->words) - (a->words < b->words);
}

/* A thread's first traces are never reused, and are numbered by their order in the file. */
static void order_traces(struct rs_recording *recording)
{
    struct rs_recording_trace *traces = recording->traces.items;

    RS_VEC_SORT(&recording->traces, compare_traces);
    for (size_t i = 1; i < recording->traces.count; i++)
        if (!traces[i].reused && traces[i].thread == traces[i - 1].thread)
            traces[i].serial = traces[i - 1].serial + 1;
}

/* False if the record contradicts its own size. */
static bool take_record(struct rs_recording *recording, uint32_t type, struct record record)
{
    switch (type) {
    case RS_REC_FREE:
        break;
    case RS_REC_NAME:
        return take_name(recording, record);
    case RS_REC_TOTAL:
        return take_total(recording, record);
    case RS_REC_MEMBERS:
        return take_members(recording, record);
    case RS_REC_TRACE:
    case RS_REC_LATEST:
        return take_trace(recording, type, record);
    case RS_REC_COURSE:
        RS_PUSH(&recording->courses,
                (struct rs_recording_course){(const struct rs_rec_course *)record.head,
                                             record.bytes - sizeof(struct rs_rec_course)});
        break;
    case RS_REC_SITE:
        return take_site(recording, record);
    case RS_REC_MODULE:
        return take_module(recording, record);
    case RS_REC_SAMPLES:
        KEEP(recording, samples, record);
        break;
    case RS_REC_USAGE:
        KEEP(recording, usages, record);
        break;
    case RS_REC_FILE:
        KEEP(recording, files, record);
        break;
    case RS_REC_THREAD:
        KEEP(recording, threads, record);
        break;
    case RS_REC_DEVICE:
        KEEP(recording, devices, record);
        break;
    case RS_REC_NOTE:
        KEEP(recording, notes, record);
        break;
    case RS_REC_GROUP:
        KEEP(recording, groups, record);
        break;
    case RS_REC_LINK:
        KEEP(recording, links, record);
        break;
    case RS_REC_COLLECTIVE:
        KEEP(recording, collectives, record);
        break;
    case RS_REC_SEAT:
        KEEP(recording, seats, record);
        break;
    case RS_REC_OPERATIONS:
        KEEP(recording, operations, record);
        break;
    case RS_REC_REQUEST:
        if (((const struct rs_rec_request *)record.head)->op)
            KEEP(recording, requests, record);
        break;
    default:
        recording->unknown_records++;
    }
    return true;
}

static void note_damage(struct rs_recording *recording, uint64_t offset, const char *damage)
{
    if (!recording->damage) {
        recording->damage = damage;
        recording->damage_offset = offset;
    }
}

static void walk_records(struct rs_recording *recording)
{
    uint64_t stated = recording->header.file_bytes;
    uint64_t end = stated < recording->size ? stated : recording->size;

    for (uint64_t at = recording->header.header_bytes; at < end && end - at >= RS_REC_ALIGN;) {
        const struct rs_rec_head *head = (const struct rs_rec_head *)(recording->data + at);
        uint32_t type = __atomic_load_n(&head->type, __ATOMIC_ACQUIRE);
        uint32_t bytes = __atomic_load_n(&head->bytes, __ATOMIC_ACQUIRE);

        if (bytes == 0 || bytes % RS_REC_ALIGN || bytes > stated - at) {
            note_damage(recording, at, "a record has an impossible size");
            break;
        }
        if (bytes > end - at) {
            if (type == RS_REC_TRACE || type == RS_REC_LATEST)
                take_trace(recording, type, (struct record){head, end - at});
            break;
        }
        if (!take_record(recording, type, (struct record){head, bytes}))
            note_damage(recording, at, "a record is damaged");
        at += bytes;
    }
    if (end < stated)
        note_damage(recording, end, "the file is cut off");
}

static uint64_t sum_of(uint64_t a, uint64_t b)
{
    return a + b < a ? UINT64_MAX : a + b;
}

/* A thread's row for a function comes before those of its sites, so a sound file has it. */
static void add_up_sites(struct rs_recording *recording)
{
    struct rs_tuples rows = {0};

    for (size_t i = 0; recording->site_totals.count > 0 && i < recording->totals.count; i++) {
        const struct rs_rec_total *row = recording->totals.items[i];

        if (row->measure == RS_REC_CALL_TICKS && !row->detail)
            *rs_tuples_at(&rows, RS_TUPLE(row->head.thread, row->name)) = (int64_t)i + 1;
    }
    for (size_t i = 0; i < recording->site_totals.count; i++) {
        const struct rs_rec_total *site = recording->site_totals.items[i];
        int64_t found = rs_tuples_get(&rows, RS_TUPLE(site->head.thread, site->name));

        if (!found) {
            RS_PUSH(&recording->totals, site);
            continue;
        }

        struct rs_rec_total *row = (struct rs_rec_total *)recording->totals.items[found - 1];
        row->count = sum_of(row->count, site->count);
        row->total = sum_of(row->total, site->total);
        row->errors = sum_of(row->errors, site->errors);
        row->error_total = sum_of(row->error_total, site->error_total);
        row->min = site->min < row->min ? site->min : row->min;
        row->max = site->max > row->max ? site->max : row->max;
    }
    recording->arena.failed |= !rs_tuples_free(&rows);
}

#define EACH_LIST(X) \
    X(courses)       \
    X(site_totals)   \
    X(sites)         \
    X(modules)       \
    X(samples)       \
    X(usages)        \
    X(files)         \
    X(threads)       \
    X(totals)        \
    X(seats)         \
    X(operations)    \
    X(devices) X(notes) X(members) X(groups) X(links) X(collectives) X(requests) X(traces) X(names)

enum rs_status rs_recording_read(const struct rs_file *file, struct rs_error *error,
                                 struct rs_recording *recording)
{
    *recording = (struct rs_recording){0};
    enum rs_status status =
        map_plain_file(file, recording) ? RS_OK : read_stream(file, error, recording);

    if (status == RS_OK)
        status = check_header(recording, error);
    if (status != RS_OK)
        return status;
    walk_records(recording);
    order_traces(recording);
    add_up_sites(recording);
#define OR_FAILED(list) || recording->list.failed
    return recording->arena.failed EACH_LIST(OR_FAILED) ? rs_fail_memory(error) : RS_OK;
}

/* All of it, since one touch may map megabytes around it. */
void rs_recording_release(const struct rs_recording *recording)
{
    enum {
        SMALL_BYTES = 8 << 20
    };

    if (recording->is_mapped && recording->size > SMALL_BYTES)
        madvise(recording->data, recording->size, MADV_DONTNEED);
}

void rs_recording_free(struct rs_recording *recording)
{
#define FREE(list) RS_VEC_FREE(&recording->list);
    EACH_LIST(FREE)
    rs_arena_free(&recording->arena);
    if (recording->is_mapped)
        munmap(recording->data, recording->size);
    else
        free(recording->data);
    *recording = (struct rs_recording){0};
}
