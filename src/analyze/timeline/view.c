/* analyze/timeline/view.c: chooses a rank's events, and lists its messages. */
#include "analyze/timeline/view.h"

#include "analyze/domains.h"
#include "base/sort.h"
#include "base/units.h"
#include "job/pipeline/slots.h"

enum rs_status rs_view_domains(const struct rs_settings *settings, struct rs_error *error,
                               unsigned *domains)
{
    *domains = UINT32_MAX;
    return rs_settings_has(settings, "domain") ? rs_domains_parse(settings, error, domains) : RS_OK;
}

static enum rs_status take_bound(const struct rs_settings *settings, const char *name,
                                 int64_t origin_ns, struct rs_error *error, int64_t *bound_ns)
{
    const char *text = rs_settings_text(settings, name);

    if (!text)
        return RS_OK;

    int64_t offset_ns = rs_parse_duration(rs_bytes_of(text));
    if (offset_ns < 0)
        return rs_fail(error, RS_BAD_USAGE,
                       "--%s takes a time with its unit, like 1.5s or 20ms, not '%s'", name, text);
    *bound_ns = rs_add(origin_ns, offset_ns);
    return RS_OK;
}

enum rs_status rs_view_window(const struct rs_settings *settings, int64_t origin_ns,
                              struct rs_error *error, struct rs_interval *window)
{
    *window = (struct rs_interval){origin_ns, INT64_MAX};

    enum rs_status status = take_bound(settings, "from", origin_ns, error, &window->start_ns);
    if (status == RS_OK)
        status = take_bound(settings, "to", origin_ns, error, &window->end_ns);
    if (status == RS_OK && window->end_ns < window->start_ns)
        return rs_fail(error, RS_BAD_USAGE, "--to lies before --from");
    return status;
}

static bool choose_events(struct rs_view *view, const struct rs_settings *settings,
                          unsigned domains)
{
    const struct rs_rank *rank = view->rank;
    bool *names = calloc(rs_strings_limit(&rank->strings), sizeof *names);

    view->is_shown = calloc(rank->events.count + 1, sizeof *view->is_shown);
    for (uint32_t id = 0; names && id < rs_strings_limit(&rank->strings); id++)
        names[id] = rs_name_is_chosen(settings, rs_strings_get(&rank->strings, id).data);
    for (size_t i = 0; names && view->is_shown && i < rank->events.count; i++) {
        enum rs_domain domain = rs_kind_domain(rank->events.kind[i]);

        /* Waits and marks go with the annotations. */
        view->is_shown[i] =
            names[rank->events.name[i]] &&
            domains & 1u << (domain == RS_DOMAIN_NONE ? RS_DOMAIN_ANNOTATION : domain);
    }

    bool succeeded = names && view->is_shown;
    free(names);
    return succeeded;
}

/* gloo's range of a send begins only when the call that made it is over, by which time the message
 * may have arrived. So the call stands for the send. */
static uint32_t sending_event(const struct rs_rank *rank, const struct rs_comm *comm,
                              const rs_keys *calls)
{
    const struct rs_key *call =
        rs_keys_last_up_to(calls, comm->called_ns, rank->events.track[comm->event]);

    return call && call->minor == rank->events.track[comm->event] &&
                   rank->events.kind[comm->event] == RS_KIND_COMM_ANNOTATION
               ? call->item
               : comm->event;
}

static void list_by_peer(struct rs_view *view)
{
    const struct rs_rank *rank = view->rank;
    rs_keys calls = {0};

    for (uint32_t i = 0; i < rank->events.count; i++)
        if (rank->events.kind[i] == RS_KIND_COMM_OP)
            RS_PUSH(&calls, (struct rs_key){rank->events.start_ns[i], rank->events.track[i], i});
    rs_keys_sort(&calls);
    for (size_t i = 0; i < rank->comms.count; i++) {
        const struct rs_comm *comm = &rank->comms.items[i];
        bool sends = comm->op == RS_OP_SEND;

        if ((!sends && comm->op != RS_OP_RECV) || comm->peer == RS_NONE ||
            comm->event == RS_NO_EVENT)
            continue;
        RS_PUSH(&view->messages,
                (struct rs_message_end){sends ? sending_event(rank, comm, &calls) : comm->event,
                                        sends, comm->peer, rank->events.start_ns[comm->event],
                                        rs_events_end_ns(&rank->events, comm->event)});
    }
    view->messages.failed |= calls.failed;
    RS_VEC_FREE(&calls);
}

static void list_by_phase(struct rs_view *view)
{
    const struct rs_events *events = &view->rank->events;

    for (size_t i = 0; i < view->rank->phases.count; i++) {
        struct rs_phase phase = view->rank->phases.items[i];

        if (phase.action != RS_ACTION_NONE && !rs_action_is_work(phase.action))
            RS_PUSH(&view->messages,
                    (struct rs_message_end){phase.event, !rs_action_receives(phase.action), RS_NONE,
                                            events->start_ns[phase.event],
                                            rs_events_end_ns(events, phase.event)});
    }
}

enum rs_status rs_view_make(const struct rs_rank *rank, const struct rs_settings *settings,
                            const struct rs_table *path, struct rs_error *error,
                            struct rs_view *view)
{
    unsigned domains;
    enum rs_status status = rs_view_domains(settings, error, &domains);

    *view = (struct rs_view){rank};
    if (status == RS_OK && rs_settings_has(settings, "schedule")) {
        struct rs_slots slots;

        status = rs_slots_find(rank, error, &slots);
        view->rank = view->schedule = status == RS_OK ? rs_slots_as_rank(rank, &slots) : NULL;
        rs_slots_free(&slots);
    }
    if (status == RS_OK && view->schedule && rs_settings_has(settings, "critical-path"))
        status = rs_fail(error, RS_BAD_USAGE, "--critical-path does not go with --schedule");
    if (status != RS_OK)
        return status;
    if (path)
        view->rank = view->marked = rs_mark_path(rank, path);
    if (!view->rank || !choose_events(view, settings, domains))
        return rs_fail_memory(error);
    for (size_t i = rank->events.count; view->marked && i < view->marked->events.count; i++)
        view->is_shown[i] = true;
    list_by_peer(view);
    if (view->messages.count == 0)
        list_by_phase(view);
    return view->messages.failed ? rs_fail_memory(error) : RS_OK;
}

void rs_view_free(struct rs_view *view)
{
    free(view->is_shown);
    RS_VEC_FREE(&view->messages);
    rs_rank_destroy(view->schedule);
    rs_rank_destroy(view->marked);
}
