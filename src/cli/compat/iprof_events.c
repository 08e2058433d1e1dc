/* cli/compat/iprof_events.c: `iprof -t`: every call and device command, a line each. */
#include "cli/compat/iprof.h"

#include "base/sort.h"
#include "render/terminal.h"

#include <inttypes.h>
#include <time.h>

struct printer {
    struct rs_output *out;
    bool has_events;
};

static void put_start(struct rs_output *out, const struct rs_rank *process, const char *host,
                      int64_t time_ns)
{
    const int64_t second_ns = 1000000000;
    time_t seconds = rs_max(time_ns, 0) / second_ns;
    struct tm clock = {0};

    localtime_r(&seconds, &clock);
    rs_put_format(out, "%02d:%02d:%02d.%09" PRId64 " - %s - vpid: %" PRId64, clock.tm_hour,
                  clock.tm_min, clock.tm_sec, rs_max(time_ns, 0) % second_ns, host, process->pid);
}

/* Events do not keep their back end, but each API has its own prefix. */
static const char *provider_of(const char *name, enum rs_kind kind)
{
    static const char *const providers[][2] = {
        {"cl", "opencl"}, {"ze", "ze"},   {"hip", "hip"},
        {"omp ", "ompt"}, {"cu", "cuda"}, {"nccl", "nccl"},
    };

    for (size_t i = 0; i < RS_COUNT(providers); i++)
        if (rs_bytes_starts(rs_bytes_of(name), providers[i][0]))
            return providers[i][1];
    return rs_kind_is_comm(kind) ? "mpi" : "unknown";
}

static void put_event(struct rs_output *out, const struct rs_rank *process, const char *name,
                      uint32_t event, bool is_exit)
{
    const struct rs_events *events = &process->events;
    const struct rs_track *track = &process->tracks.items[events->track[event]];
    bool on_device = track->device != RS_NONE;

    if (on_device)
        rs_put_format(out, " - lttng:device: { name: %s, dur: %" PRId64 ", did: %" PRId32, name,
                      events->dur_ns[event], track->device);
    else
        rs_put_format(out, ", vtid: %" PRId64 " - lttng_ust_%s:%s_%s: {", track->id,
                      provider_of(name, events->kind[event]), name, is_exit ? "exit" : "entry");
    if ((on_device || is_exit) && events->bytes[event] != RS_UNKNOWN)
        rs_put_format(out, "%s bytes: %" PRId64, on_device ? "," : "", events->bytes[event]);
    rs_put(out, " }\n");
}

static enum rs_status print_process(void *context, const struct rs_rank *process,
                                    struct rs_error *error)
{
    struct printer *printer = context;
    const struct rs_events *events = &process->events;
    struct rs_arena arena = {0};
    const char **safe_names = RS_NEW(&arena, const char *, rs_strings_limit(&process->strings));
    const char *host =
        rs_safe_text(rs_strings_get(&process->strings, process->host).data, "", &arena);
    rs_keys moments = {0}; /* (time, twice the event, plus one for its exit) */

    for (uint32_t i = 0; i < events->count; i++) {
        RS_PUSH(&moments, (struct rs_key){events->start_ns[i], 2 * (int64_t)i, i});
        if (rs_rank_device_of(process, i) == RS_NONE)
            RS_PUSH(&moments, (struct rs_key){rs_events_end_ns(events, i), 2 * (int64_t)i + 1, i});
    }
    rs_keys_sort(&moments);
    for (size_t i = 0; safe_names && i < moments.count && !rs_output_failed(printer->out); i++) {
        struct rs_key moment = moments.items[i];
        uint32_t name = events->name[moment.item];

        if (!safe_names[name])
            safe_names[name] =
                rs_safe_text(rs_strings_get(&process->strings, name).data, "", &arena);
        put_start(printer->out, process, host, moment.major);
        put_event(printer->out, process, safe_names[name], moment.item, moment.minor % 2);
    }
    printer->has_events |= events->count > 0;

    bool failed = moments.failed || arena.failed;
    RS_VEC_FREE(&moments);
    rs_arena_free(&arena);
    return failed ? rs_fail_memory(error) : RS_OK;
}

/* A job of one file, since a job joins the processes of a rank. Its own warnings would be that the
 * other ranks are missing. */
static enum rs_status print_file(struct printer *printer, const char *path,
                                 struct rs_messages *warnings, struct rs_error *error)
{
    static const struct rs_settings none;
    struct rs_job_request request = {&path, 1, &none};
    struct rs_visit visit = {.needs = RS_FACET_EVENTS | RS_NEED_HOST_NAMES | RS_NEED_BYTES,
                             .visit = print_process,
                             .context = printer};
    struct rs_messages said = {0};
    struct rs_job *job = NULL;
    enum rs_status status = rs_job_open(&request, error, &job);

    if (status == RS_OK)
        status = rs_job_visit(job, &visit, error, &said);
    rs_messages_settle(&said);
    for (size_t i = 0; i < said.list.count; i++)
        if (said.list.items[i].file)
            rs_messages_add(warnings, path, "%s", said.list.items[i].text);
    rs_messages_free(&said);
    rs_job_close(job);
    return status;
}

enum rs_status rs_iprof_print_events(struct rs_output *out, const rs_paths *files,
                                     struct rs_messages *warnings, struct rs_error *error)
{
    struct printer printer = {out};

    for (size_t i = 0; i < files->count; i++) {
        enum rs_status status = print_file(&printer, files->items[i], warnings, error);

        if (status == RS_NO_MEMORY || (status != RS_OK && files->count == 1))
            return status;
        if (status != RS_OK)
            rs_messages_add(warnings, NULL, "left out %s", error->message);
    }
    return printer.has_events
               ? RS_OK
               : rs_fail(error, RS_BAD_INPUT,
                         "%s: the recording holds only totals; record again with -t or -l",
                         files->items[0]);
}
