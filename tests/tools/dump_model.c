/* tests/tools/dump_model.c: prints each rank's facets as a line of JSON. */
#include "base/json/write.h"
#include "run/job.h"

#include <stdio.h>
#include <unistd.h>

struct dump {
    struct rs_output *out;
    const struct rs_rank *rank;
};

static void put_number(const struct dump *dump, const char *key, int64_t value)
{
    rs_put_format(dump->out, "\"%s\": ", key);
    if (value == RS_UNKNOWN)
        rs_put(dump->out, "null");
    else
        rs_put_int(dump->out, value);
    rs_put(dump->out, ", ");
}

static void put_id(const struct dump *dump, const char *key, int32_t value)
{
    put_number(dump, key, value < 0 ? RS_UNKNOWN : value);
}

static void put_text(const struct dump *dump, const char *key, const char *text)
{
    rs_put_format(dump->out, "\"%s\": ", key);
    rs_put_json_text(dump->out, text);
    rs_put(dump->out, ", ");
}

static void put_string(const struct dump *dump, const char *key, uint32_t id)
{
    put_text(dump, key, rs_rank_text(dump->rank, id));
}

static void put_event(const struct dump *dump, size_t i)
{
    const struct rs_events *events = &dump->rank->events;

    put_string(dump, "name", events->name[i]);
    put_text(dump, "domain", rs_domain_name(rs_kind_domain(events->kind[i])));
    put_number(dump, "start_ns", events->start_ns[i]);
    put_number(dump, "dur_ns", events->dur_ns[i]);
    put_string(dump, "track", dump->rank->tracks.items[events->track[i]].name);
    put_id(dump, "device", rs_rank_device_of(dump->rank, i));
    put_id(dump, "launch", (int32_t)events->launch[i]);
    put_id(dump, "step", events->step[i]);
    put_number(dump, "bytes", events->bytes[i]);
    put_string(dump, "shapes", events->shapes[i]);
    put_string(dump, "types", events->types[i]);
}

static void put_comm(const struct dump *dump, size_t i)
{
    const struct rs_comm *comm = &dump->rank->comms.items[i];

    put_id(dump, "event", (int32_t)comm->event);
    put_text(dump, "op", rs_op_name(comm->op));
    put_string(dump, "group", comm->group);
    put_id(dump, "group_size", comm->group_size);
    put_id(dump, "peer", comm->peer);
    put_number(dump, "called_ns", comm->called_ns);
    put_number(dump, "in_bytes", comm->in_bytes);
    put_number(dump, "out_bytes", comm->out_bytes);
    put_number(dump, "sequence", comm->sequence);
}

static void put_group(const struct dump *dump, size_t i)
{
    const struct rs_group *group = &dump->rank->groups.items[i];

    put_string(dump, "name", group->name);
    put_string(dump, "description", group->description);
    put_string(dump, "members", group->members);
}

static void put_end(const struct dump *dump, const char *key, struct rs_endpoint end)
{
    if (end.place == RS_PLACE_HOST)
        put_text(dump, key, "host");
    else
        put_id(dump, key, end.number);
}

static void put_copy(const struct dump *dump, size_t i)
{
    put_end(dump, "source", dump->rank->copies.items[i].source);
    put_end(dump, "target", dump->rank->copies.items[i].target);
}

static void put_counter(const struct dump *dump, size_t i)
{
    const struct rs_counter *counter = &dump->rank->counters.items[i];

    put_string(dump, "kernel", counter->launch.kernel);
    put_string(dump, "name", counter->name);
    put_number(dump, "exact", counter->sum.exact);
    rs_put_format(dump->out, "\"value\": %.17g, ", counter->sum.real);
}

static void put_sample(const struct dump *dump, size_t i)
{
    const struct rs_sample *sample = &dump->rank->samples.items[i];

    put_string(dump, "name", sample->name);
    put_id(dump, "device", sample->device);
    rs_put_format(dump->out, "\"value\": %.17g, ", sample->value);
}

static void put_rows(const struct dump *dump, const char *key, size_t count,
                     void (*put_row)(const struct dump *, size_t))
{
    rs_put_format(dump->out, "\"%s\": [", key);
    for (size_t i = 0; i < count; i++) {
        rs_put(dump->out, i ? ", {" : "{");
        put_row(dump, i);
        rs_put_format(dump->out, "\"index\": %zu}", i);
    }
    rs_put(dump->out, "], ");
}

static enum rs_status put_rank(void *context, const struct rs_rank *rank, struct rs_error *error)
{
    struct dump dump = {context, rank};

    (void)error;
    rs_put(dump.out, "{");
    put_rows(&dump, "events", rank->events.count, put_event);
    put_rows(&dump, "comms", rank->comms.count, put_comm);
    put_rows(&dump, "groups", rank->groups.count, put_group);
    put_rows(&dump, "copies", rank->copies.count, put_copy);
    put_rows(&dump, "counters", rank->counters.count, put_counter);
    put_rows(&dump, "samples", rank->samples.count, put_sample);
    put_string(&dump, "host", rank->host);
    rs_put_format(dump.out, "\"rank\": %d}\n", rank->number);
    return RS_OK;
}

int main(int argc, char **argv)
{
    struct rs_settings settings = {0};
    struct rs_job_request request = {(const char *const *)argv + 1, (size_t)argc - 1, &settings};
    struct rs_messages warnings = {0};
    struct rs_output *out = NULL;
    struct rs_job *job = NULL;
    struct rs_error error;
    enum rs_status status = rs_job_open(&request, &error, &job);

    if (status == RS_OK)
        status = rs_output_attach(STDOUT_FILENO, "standard output", &error, &out);
    if (status == RS_OK)
        status = rs_job_visit(job, &(struct rs_visit){RS_NEED_EVERYTHING, NULL, put_rank, out},
                              &error, &warnings);
    status = rs_output_close(out, status, &error);
    if (status != RS_OK)
        fprintf(stderr, "%s\n", error.message);
    rs_messages_free(&warnings);
    rs_job_close(job);
    return status != RS_OK;
}
