/* run/team/listing.c: opens a job on all processes, in four orders.
 *
 * List: each process finds the files that it sees. Those that see the same ones share a view, known
 * by its first process. Probe: they split its files among them. Adopt: all take the leader's list
 * of the files of all views. Group: once all serve their files, which a reader's `group` may open,
 * they gather the list into the same sources. */
#include "run/team/internal.h"

#include "base/sort.h"

#include <errno.h>

static enum rs_status check_memory(const struct rs_job *job, struct rs_error *error)
{
    return job->files.failed || job->arena.failed ? rs_fail_memory(error) : RS_OK;
}

static void answer(struct rs_wire *wire, enum rs_status status, const struct rs_error *error)
{
    rs_wire_write(wire, 0, RS_TAG_ANSWER);
    rs_put_status(wire, status, error);
}

/* ---- A file ---- */

static void put_file(struct rs_wire *wire, const struct rs_job *job, const struct rs_job_file *file)
{
    int64_t reader = 0;

    while (job->readers[reader] && job->readers[reader] != file->reader)
        reader++;
    rs_put_number(wire, reader);
    rs_put_text(wire, file->input.file.path);
    rs_put_text(wire, file->input.file.unpacked_path);
    rs_put_number(wire, file->input.file.size_bytes);
    rs_put_bytes(wire, &file->input.probe, sizeof file->input.probe);
    rs_put_text(wire, file->input.passed_over);
    rs_put_number(wire, (int64_t)file->root_size);
    rs_put_number(wire, file->is_named);
    rs_put_number(wire, file->is_read_in_part);
    rs_put_text(wire, file->compression);
    rs_put_text(wire, file->problem);
    rs_put_number(wire, (int64_t)file->place.identity);
    rs_put_number(wire, (int64_t)file->place.head_hash);
}

/* Leaves alone what has a meaning in this process only. */
static void take_file(struct rs_wire *wire, struct rs_job *job, struct rs_job_file *file)
{
    file->reader = job->readers[rs_take_number(wire)];
    file->input.file.path = rs_take_text(wire, &job->arena);
    file->input.file.unpacked_path = rs_take_text(wire, &job->arena);
    file->input.file.size_bytes = rs_take_number(wire);
    rs_take_bytes(wire, &file->input.probe, sizeof file->input.probe);
    file->input.probe.reason = NULL; /* the problem repeats it */
    file->input.passed_over = rs_take_text(wire, &job->arena);
    file->root_size = (size_t)rs_take_number(wire);
    file->is_named = rs_take_number(wire) != 0;
    file->is_read_in_part = rs_take_number(wire) != 0;
    file->compression = rs_take_text(wire, &job->arena);

    const char *problem = rs_take_text(wire, &job->arena);
    free(file->problem);
    file->problem = problem ? strdup(problem) : NULL;
    job->files.failed |= problem && !file->problem;
    file->place.identity = (uint64_t)rs_take_number(wire);
    file->place.head_hash = (uint64_t)rs_take_number(wire);
    file->source = SIZE_MAX;
}

/* NULL if memory has run out. */
static struct rs_job_file *take_new_file(struct rs_wire *wire, struct rs_job *job)
{
    if (!RS_PUSH(&job->files, (struct rs_job_file){0}))
        return NULL;
    take_file(wire, job, &job->files.items[job->files.count - 1]);
    return &job->files.items[job->files.count - 1];
}

/* ---- List ---- */

struct rs_job *rs_follow_list(struct rs_team *team)
{
    struct rs_wire *wire = &team->orders;
    struct rs_settings settings = {0};
    size_t count = (size_t)rs_take_number(wire);
    const char **paths = RS_NEW(&settings.arena, const char *, count);
    bool *found = RS_NEW(&settings.arena, bool, count);
    struct rs_job *job = NULL;
    struct rs_error error;

    for (size_t i = 0; paths && i < count; i++)
        paths[i] = rs_take_text(wire, &settings.arena);
    if (paths)
        rs_take_settings(wire, &settings);
    rs_wire_end(wire);

    enum rs_status status = settings.arena.failed || settings.list.failed
                                ? rs_fail_memory(&error)
                                : rs_job_create(&settings, team, &error, &job);
    if (status == RS_OK)
        status = rs_job_discover(job, paths, count, found, &error);
    if (status == RS_OK && !(job->view_of = RS_NEW(&job->arena, int, (size_t)team->seat.processes)))
        status = rs_fail_memory(&error);
    answer(wire, status, &error);
    if (status == RS_OK) {
        rs_put_number(wire, (int64_t)rs_views_identify(job));
        rs_put_text(wire, team->host);
        for (size_t i = 0; i < count; i++)
            rs_put_number(wire, found[i]);
    }
    rs_wire_end(wire);
    rs_settings_free(&settings);
    return job;
}

/* Processes with equal digests share a view. */
static enum rs_status find_views(struct rs_job *job, rs_keys *digests, struct rs_error *error)
{
    rs_keys_sort(digests);
    for (size_t i = 0, first = 0; i < digests->count; i++) {
        if (digests->items[i].major != digests->items[first].major)
            first = i;
        job->view_of[digests->items[i].item] = (int)digests->items[first].item;
    }
    return digests->failed ? rs_fail_memory(error) : check_memory(job, error);
}

static enum rs_status refuse_missing(const char *path, struct rs_error *error)
{
    errno = ENOENT;
    rs_fail_errno(error, "cannot open");
    rs_error_prefix(error, path);
    return RS_IO_ERROR;
}

static enum rs_status order_list(struct rs_job *job, const struct rs_job_request *request,
                                 const char **hosts, bool *found, struct rs_error *error)
{
    struct rs_wire *wire = rs_team_order(job, RS_ORDER_LIST);
    rs_keys digests = {0};

    rs_put_number(wire, (int64_t)request->path_count);
    for (size_t i = 0; i < request->path_count; i++)
        rs_put_text(wire, request->paths[i]);
    rs_put_settings(wire, request->settings);
    rs_wire_end(wire);

    enum rs_status status = rs_job_discover(job, request->paths, request->path_count, found, error);
    int64_t digest = (int64_t)rs_views_identify(job);
    RS_PUSH(&digests, (struct rs_key){digest, 0, 0});
    hosts[0] = job->team->host;
    for (int process = 1; process < job->team->seat.processes; process++) {
        if (rs_take_answer(wire, process, &status, error)) {
            digest = rs_take_number(wire);
            RS_PUSH(&digests, (struct rs_key){digest, 0, (uint32_t)process});
            hosts[process] = rs_take_text(wire, &job->arena);
            for (size_t i = 0; i < request->path_count; i++)
                found[i] |= rs_take_number(wire) != 0;
        }
        rs_wire_end(wire);
    }
    for (size_t i = 0; i < request->path_count && status == RS_OK; i++)
        if (!found[i])
            status = refuse_missing(request->paths[i], error);
    if (status == RS_OK)
        status = find_views(job, &digests, error);
    RS_VEC_FREE(&digests);
    return status;
}

/* ---- Probe ---- */

/* The processes of a view take its files in turn. */
static struct rs_share share_of(const struct rs_job *job)
{
    const struct rs_team_seat *seat = &job->team->seat;
    struct rs_share share = {0};

    for (int process = 0; process < seat->processes; process++) {
        if (job->view_of[process] == job->view_of[seat->process]) {
            share.first += process < seat->process;
            share.step++;
        }
    }
    return share;
}

void rs_follow_probe(struct rs_job *job)
{
    struct rs_wire *wire = &job->team->orders;
    struct rs_error error;

    for (int process = 0; process < job->team->seat.processes; process++)
        job->view_of[process] = (int)rs_take_number(wire);
    rs_wire_end(wire);

    struct rs_share share = share_of(job);
    answer(wire, rs_job_probe(job, share, &error), &error);
    for (size_t i = share.first; i < job->files.count; i += share.step) {
        rs_put_number(wire, (int64_t)i + 1);
        put_file(wire, job, &job->files.items[i]);
    }
    rs_put_number(wire, 0);
    rs_wire_end(wire);
}

static enum rs_status order_probe(struct rs_job *job, struct rs_error *error)
{
    struct rs_wire *wire = rs_team_order(job, RS_ORDER_PROBE);

    for (int process = 0; process < job->team->seat.processes; process++)
        rs_put_number(wire, job->view_of[process]);
    rs_wire_end(wire);

    enum rs_status status = rs_job_probe(job, share_of(job), error);
    for (int process = 1; process < job->team->seat.processes; process++) {
        bool is_sound = rs_take_answer(wire, process, &status, error);

        for (int64_t position; is_sound && (position = rs_take_number(wire)) > 0;) {
            struct rs_job_file *file = NULL;

            if (job->view_of[process] == 0)
                take_file(wire, job, &job->files.items[position - 1]);
            else if ((file = take_new_file(wire, job)))
                file->place.view = job->view_of[process];
            is_sound = !job->files.failed;
        }
        rs_wire_end(wire);
    }
    return status == RS_OK ? check_memory(job, error) : status;
}

/* ---- Adopt ---- */

static enum rs_status connect_files(struct rs_job *job, struct rs_error *error)
{
    enum rs_status status = check_memory(job, error);

    return status == RS_OK ? rs_remote_connect(job, error) : status;
}

static void put_place(struct rs_wire *wire, const struct rs_file_place *place)
{
    rs_put_number(wire, (int64_t)place->host_size);
    rs_put_number(wire, place->spool_fd);
    rs_put_number(wire, (int64_t)place->view_count);
    for (size_t i = 0; i < place->view_count; i++)
        rs_put_number(wire, place->views[i]);
}

static void take_place(struct rs_wire *wire, struct rs_arena *arena, struct rs_file_place *place)
{
    place->host_size = (size_t)rs_take_number(wire);
    place->spool_fd = (int)rs_take_number(wire);
    place->view_count = (size_t)rs_take_number(wire);
    place->views = RS_NEW(arena, int, place->view_count);
    for (size_t i = 0; place->views && i < place->view_count; i++)
        place->views[i] = (int)rs_take_number(wire);
}

void rs_follow_adopt(struct rs_job *job)
{
    struct rs_wire *wire = &job->team->orders;
    struct rs_error error;

    while (job->files.count > 0)
        free(job->files.items[--job->files.count].problem);
    for (int64_t left = rs_take_number(wire); left > 0 && check_memory(job, &error) == RS_OK;
         left--) {
        struct rs_job_file *file = take_new_file(wire, job);

        if (file)
            take_place(wire, &job->arena, &file->place);
    }
    rs_wire_end(wire);
    answer(wire, connect_files(job, &error), &error);
    rs_wire_end(wire);
}

static enum rs_status order_adopt(struct rs_job *job, struct rs_error *error)
{
    struct rs_wire *wire = rs_team_order(job, RS_ORDER_ADOPT);

    rs_put_number(wire, (int64_t)job->files.count);
    for (size_t i = 0; i < job->files.count; i++) {
        put_file(wire, job, &job->files.items[i]);
        put_place(wire, &job->files.items[i].place);
    }
    rs_wire_end(wire);

    enum rs_status status = connect_files(job, error);
    for (int process = 1; process < job->team->seat.processes; process++) {
        rs_take_answer(wire, process, &status, error);
        rs_wire_end(wire);
    }
    return status;
}

/* ---- Group ---- */

static int64_t digest_sources(const struct rs_job *job)
{
    uint64_t hash = 0;

    for (size_t i = 0; i < job->files.count; i++)
        hash = rs_hash_int(hash, (int64_t)job->files.items[i].source);
    return (int64_t)hash;
}

void rs_follow_group(struct rs_job *job)
{
    struct rs_wire *wire = &job->team->orders;
    struct rs_error error;

    rs_wire_end(wire);
    answer(wire, rs_job_group(job, &error), &error);
    rs_put_number(wire, digest_sources(job));
    rs_wire_end(wire);
}

static enum rs_status order_group(struct rs_job *job, struct rs_error *error)
{
    struct rs_wire *wire = rs_team_order(job, RS_ORDER_GROUP);

    rs_wire_end(wire);

    enum rs_status status = rs_job_group(job, error);
    int64_t digest = digest_sources(job);
    for (int process = 1; process < job->team->seat.processes; process++) {
        if (rs_take_answer(wire, process, &status, error) && rs_take_number(wire) != digest)
            status = rs_fail(error, RS_BAD_INPUT, "the inputs changed while they were read");
        rs_wire_end(wire);
    }
    return status;
}

enum rs_status rs_team_open(struct rs_job *job, const struct rs_job_request *request,
                            struct rs_error *error)
{
    size_t processes = (size_t)job->team->seat.processes;
    const char **hosts = RS_NEW(&job->arena, const char *, processes);
    bool *found = RS_NEW(&job->arena, bool, request->path_count);

    job->view_of = RS_NEW(&job->arena, int, processes);
    if (!hosts || !found || !job->view_of)
        return rs_fail_memory(error);
    job->number = ++job->team->jobs_opened;

    enum rs_status status = order_list(job, request, hosts, found, error);
    if (status == RS_OK)
        status = order_probe(job, error);
    if (status == RS_OK) {
        rs_views_unite(job, hosts);
        status = check_memory(job, error);
    }
    if (status == RS_OK)
        status = order_adopt(job, error);
    return status == RS_OK ? order_group(job, error) : status;
}
