/* read/thapi/babeltrace.c: THAPI's events out of libbabeltrace2, which is loaded only for this. */
#include "read/thapi/trace.h"

#include "base/library.h"

#include <babeltrace2/babeltrace.h>

/* clang-format off */
#define BT_FUNCTIONS(X) \
    X(bt_, plugin_find) X(bt_, plugin_borrow_source_component_class_by_name_const) \
    X(bt_, graph_create) X(bt_, graph_add_source_component) \
    X(bt_, graph_add_simple_sink_component) X(bt_, graph_connect_ports) X(bt_, graph_run) \
    X(bt_, value_map_create) X(bt_, value_map_insert_empty_array_entry) \
    X(bt_, value_array_append_string_element) X(bt_, component_source_get_output_port_count) \
    X(bt_, component_source_borrow_output_port_by_index_const) \
    X(bt_, component_sink_borrow_input_port_by_index_const) X(bt_, message_iterator_next) \
    X(bt_, message_get_type) X(bt_, message_put_ref) X(bt_, message_event_borrow_event_const) \
    X(bt_, event_borrow_class_const) X(bt_, event_class_get_name) \
    X(bt_, event_borrow_payload_field_const) X(bt_, event_borrow_common_context_field_const) \
    X(bt_, field_borrow_class_const) X(bt_, field_class_structure_get_member_count) \
    X(bt_, field_class_structure_member_get_name) \
    X(bt_, field_class_structure_borrow_member_by_index_const) X(bt_, field_get_class_type) \
    X(bt_, field_structure_borrow_member_field_by_index_const) X(bt_, field_string_get_value) \
    X(bt_, field_integer_signed_get_value) X(bt_, field_integer_unsigned_get_value) \
    X(bt_, field_string_get_length) X(bt_, field_bool_get_value) X(bt_, current_thread_take_error) \
    X(bt_, error_get_cause_count) X(bt_, error_borrow_cause_by_index) \
    X(bt_, error_cause_get_message)
/* clang-format on */

struct library {
    BT_FUNCTIONS(RS_LIBRARY_POINTER)
};

enum {
    FIELDS_MAX = 24,
    LAYOUTS_MAX = 32,
    UNWANTED = -1
};

/* Where the fields of one class of events go: below RS_THAPI_NUMBERS to a number, from there on to
 * a text. */
struct layout {
    const bt_event_class *class;
    int section;
    struct place {
        bool in_payload;
        uint64_t index;
        int slot;
    } places[FIELDS_MAX];
    size_t count;
};

struct decoding {
    struct library bt;
    rs_thapi_take *take;
    void *context;
    struct layout layouts[LAYOUTS_MAX];
    size_t layouts_made;
};

static enum rs_status load(struct library *bt, struct rs_error *error)
{
    static const char *const names[] = {BT_FUNCTIONS(RS_LIBRARY_NAME) NULL};

    return rs_library_load("libbabeltrace2.so.0", names,
                           "THAPI's traces need libbabeltrace2 (Debian: libbabeltrace2-0)", error,
                           bt);
}

/* ---- Events ---- */

/* They are lttng:host, aggreg:host or, in early versions, tally_host, and so on. */
static int section_of(const char *class_name)
{
    static const char *const prefixes[] = {"lttng:", "aggreg:", "tally_"};
    static const char *const sections[] = {"host", "device", "traffic"};
    struct rs_bytes name = rs_bytes_of(class_name ? class_name : "");

    for (size_t i = 0; i < RS_COUNT(prefixes); i++)
        for (size_t j = 0; j < RS_COUNT(sections) && rs_bytes_starts(name, prefixes[i]); j++)
            if (rs_bytes_is(rs_bytes_after(name, prefixes[i]), sections[j]))
                return (int)j;
    return UNWANTED;
}

static int slot_of(const char *field_name)
{
    static const struct {
        const char *name;
        int slot;
    } slots[] = {
        {"vpid", RS_THAPI_PID},
        {"vtid", RS_THAPI_TID},
        {"backend", RS_THAPI_BACKEND},
        {"ts", RS_THAPI_START_NS},
        {"did", RS_THAPI_DEVICE_HANDLE},
        {"sdid", RS_THAPI_SUBDEVICE_HANDLE},
        {"count", RS_THAPI_CALLS},
        {"err", RS_THAPI_ERRORS},
        {"err_count", RS_THAPI_ERRORS},
        {"dur", RS_THAPI_TOTAL},
        {"size", RS_THAPI_TOTAL},
        {"total", RS_THAPI_TOTAL},
        {"min", RS_THAPI_MIN},
        {"max", RS_THAPI_MAX},
        {"hostname", RS_THAPI_NUMBERS + RS_THAPI_HOSTNAME},
        {"name", RS_THAPI_NUMBERS + RS_THAPI_NAME},
        {"metadata", RS_THAPI_NUMBERS + RS_THAPI_METADATA},
    };

    for (size_t i = 0; i < RS_COUNT(slots); i++)
        if (strcmp(slots[i].name, field_name) == 0)
            return slots[i].slot;
    return UNWANTED;
}

static void add_places(const struct library *bt, const bt_field *structure, bool in_payload,
                       struct layout *layout)
{
    const bt_field_class *class = structure ? bt->field_borrow_class_const(structure) : NULL;
    uint64_t count = class ? bt->field_class_structure_get_member_count(class) : 0;

    for (uint64_t i = 0; i < count && layout->count < FIELDS_MAX; i++) {
        int slot = slot_of(bt->field_class_structure_member_get_name(
            bt->field_class_structure_borrow_member_by_index_const(class, i)));

        if (slot != UNWANTED)
            layout->places[layout->count++] = (struct place){in_payload, i, slot};
    }
}

static const struct layout *layout_of(struct decoding *decoding, const bt_event *event)
{
    const struct library *bt = &decoding->bt;
    const bt_event_class *class = bt->event_borrow_class_const(event);

    for (size_t i = 0; i < decoding->layouts_made && i < LAYOUTS_MAX; i++)
        if (decoding->layouts[i].class == class)
            return &decoding->layouts[i];

    struct layout *layout = &decoding->layouts[decoding->layouts_made++ % LAYOUTS_MAX];
    *layout = (struct layout){class, section_of(bt->event_class_get_name(class))};
    add_places(bt, bt->event_borrow_common_context_field_const(event), false, layout);
    add_places(bt, bt->event_borrow_payload_field_const(event), true, layout);
    return layout;
}

static void take_field(const struct library *bt, const bt_field *field, int slot,
                       struct rs_thapi_row *row)
{
    bt_field_class_type type = bt->field_get_class_type(field);

    if (slot >= RS_THAPI_NUMBERS) {
        /* Version 2.0 leaves an earlier event's text in a string that is empty. */
        if (type == BT_FIELD_CLASS_TYPE_STRING && bt->field_string_get_length(field) > 0)
            row->texts[slot - RS_THAPI_NUMBERS] = bt->field_string_get_value(field);
    } else if (bt_field_class_type_is(type, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER)) {
        row->numbers[slot] = bt->field_integer_signed_get_value(field);
    } else if (bt_field_class_type_is(type, BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER)) {
        row->numbers[slot] = (int64_t)bt->field_integer_unsigned_get_value(field);
    } else if (type == BT_FIELD_CLASS_TYPE_BOOL) {
        row->numbers[slot] = bt->field_bool_get_value(field);
    }
}

/* Gives single events and sums one form. Amounts beyond 63 bits are a writer's "none". */
static void complete(struct rs_thapi_row *row)
{
    int64_t *numbers = row->numbers;

    if (numbers[RS_THAPI_CALLS] == RS_UNKNOWN) {
        numbers[RS_THAPI_CALLS] = 1;
        numbers[RS_THAPI_MIN] = numbers[RS_THAPI_MAX] = numbers[RS_THAPI_TOTAL];
    }
    numbers[RS_THAPI_CALLS] = rs_max(numbers[RS_THAPI_CALLS], 0);
    numbers[RS_THAPI_ERRORS] = rs_min(rs_max(numbers[RS_THAPI_ERRORS], 0), numbers[RS_THAPI_CALLS]);
    if (numbers[RS_THAPI_TOTAL] < 0)
        numbers[RS_THAPI_TOTAL] = RS_UNKNOWN;
    if (numbers[RS_THAPI_MIN] < 0 || numbers[RS_THAPI_MIN] > numbers[RS_THAPI_MAX] ||
        numbers[RS_THAPI_ERRORS] == numbers[RS_THAPI_CALLS])
        numbers[RS_THAPI_MIN] = numbers[RS_THAPI_MAX] = RS_UNKNOWN;
}

static void take_event(struct decoding *decoding, const bt_event *event)
{
    const struct library *bt = &decoding->bt;
    const struct layout *layout = layout_of(decoding, event);

    if (layout->section == UNWANTED)
        return;

    const bt_field *structures[] = {bt->event_borrow_common_context_field_const(event),
                                    bt->event_borrow_payload_field_const(event)};
    struct rs_thapi_row row = {(enum rs_thapi_section)layout->section, .texts = {"", "", ""}};
    for (size_t i = 0; i < RS_THAPI_NUMBERS; i++)
        row.numbers[i] = RS_UNKNOWN;
    for (const struct place *place = layout->places; place < layout->places + layout->count;
         place++)
        take_field(bt,
                   bt->field_structure_borrow_member_field_by_index_const(
                       structures[place->in_payload], place->index),
                   place->slot, &row);
    complete(&row);
    decoding->take(decoding->context, &row);
}

static bt_graph_simple_sink_component_consume_func_status consume(bt_message_iterator *iterator,
                                                                  void *context)
{
    struct decoding *decoding = context;
    const struct library *bt = &decoding->bt;
    bt_message_array_const messages;
    uint64_t count;
    bt_message_iterator_next_status status = bt->message_iterator_next(iterator, &messages, &count);

    if (status != BT_MESSAGE_ITERATOR_NEXT_STATUS_OK)
        return status == BT_MESSAGE_ITERATOR_NEXT_STATUS_END
                   ? BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_END
                   : BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_ERROR;
    for (uint64_t i = 0; i < count; i++) {
        if (bt->message_get_type(messages[i]) == BT_MESSAGE_TYPE_EVENT)
            take_event(decoding, bt->message_event_borrow_event_const(messages[i]));
        bt->message_put_ref(messages[i]);
    }
    return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_OK;
}

/* ---- The graph. Nothing is given back, as the process ends with it. ---- */

static enum rs_status fail(const struct library *bt, struct rs_error *error)
{
    const bt_error *causes = bt->current_thread_take_error();
    const char *cause =
        causes && bt->error_get_cause_count(causes) > 0
            ? bt->error_cause_get_message(bt->error_borrow_cause_by_index(causes, 0))
            : "no cause is given";

    return rs_fail(error, RS_BAD_INPUT, "the CTF trace is damaged or cut off (libbabeltrace2: %s)",
                   cause);
}

/* Order does not matter here, so each stream gets a sink of its own and none is merged. */
static bool add_sink(struct decoding *decoding, bt_graph *graph, const bt_component_source *source,
                     uint64_t port)
{
    const struct library *bt = &decoding->bt;
    const bt_component_sink *sink;
    char name[RS_INT_TEXT_MAX + 1];

    *rs_print_int(name, (int64_t)port) = '\0';
    return bt->graph_add_simple_sink_component(graph, name, NULL, consume, NULL, decoding, &sink) ==
               BT_GRAPH_ADD_COMPONENT_STATUS_OK &&
           bt->graph_connect_ports(
               graph, bt->component_source_borrow_output_port_by_index_const(source, port),
               bt->component_sink_borrow_input_port_by_index_const(sink, 0),
               NULL) == BT_GRAPH_CONNECT_PORTS_STATUS_OK;
}

enum rs_status rs_thapi_decode(const char *folder, rs_thapi_take *take, void *context,
                               struct rs_error *error)
{
    struct decoding decoding = {.take = take, .context = context};
    const struct library *bt = &decoding.bt;
    const bt_plugin *plugin;
    enum rs_status status = load(&decoding.bt, error);

    if (status != RS_OK)
        return status;
    if (bt->plugin_find("ctf", BT_TRUE, BT_FALSE, BT_TRUE, BT_TRUE, BT_FALSE, &plugin) !=
        BT_PLUGIN_FIND_STATUS_OK)
        return rs_fail(error, RS_IO_ERROR,
                       "libbabeltrace2 lacks its ctf plugin; set BABELTRACE_PLUGIN_PATH");

    const bt_component_class_source *class =
        bt->plugin_borrow_source_component_class_by_name_const(plugin, "fs");
    bt_graph *graph = bt->graph_create(0);
    bt_value *parameters = bt->value_map_create(), *inputs;
    const bt_component_source *source;
    if (!class || !graph || !parameters ||
        bt->value_map_insert_empty_array_entry(parameters, "inputs", &inputs) != 0 ||
        bt->value_array_append_string_element(inputs, folder) != 0 ||
        bt->graph_add_source_component(graph, class, "trace", parameters, BT_LOGGING_LEVEL_NONE,
                                       &source) != BT_GRAPH_ADD_COMPONENT_STATUS_OK)
        return fail(bt, error);

    uint64_t ports = bt->component_source_get_output_port_count(source);
    for (uint64_t port = 0; port < ports; port++)
        if (!add_sink(&decoding, graph, source, port))
            return fail(bt, error);
    return ports == 0 || bt->graph_run(graph) == BT_GRAPH_RUN_STATUS_OK ? RS_OK : fail(bt, error);
}
