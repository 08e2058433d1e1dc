/* graph/program.c: orders what the end of each span depends on, and gives it slots.
 * An input from another span keeps its recorded time. So does one that would close a cycle, which a
 * wrong match or a wrong clock can make. */
#include "graph/program.h"

enum state {
    UNSEEN,
    OPEN,
    ORDERED,
    WRITTEN
};

struct visit {
    uint32_t vertex, next_input;
};

struct compiling {
    const struct rs_graph *graph;
    struct rs_program *program;
    uint32_t span;
    uint8_t *states;   /* by vertex */
    uint32_t *readers; /* by vertex: those that are still to read its slot */
    uint32_t *slots;   /* by vertex */
    RS_VEC(struct visit) stack;
    RS_VEC(uint32_t) order, free_slots;
};

static size_t count_inputs(const struct rs_graph *graph, uint32_t vertex)
{
    const uint32_t *firsts = graph->join_firsts.items;

    return vertex < graph->node_count
               ? 2
               : firsts[vertex - graph->node_count + 1] - firsts[vertex - graph->node_count];
}

static uint32_t input_of(const struct rs_graph *graph, uint32_t vertex, size_t i)
{
    if (vertex < graph->node_count)
        return i == 0 ? graph->nodes[vertex].before : graph->nodes[vertex].after;
    return graph->join_inputs.items[graph->join_firsts.items[vertex - graph->node_count] + i];
}

static void put_in_order(struct compiling *compiling, uint32_t end)
{
    const struct rs_graph *graph = compiling->graph;

    compiling->order.count = 0;
    compiling->states[end] = OPEN;
    RS_PUSH(&compiling->stack, (struct visit){end});
    while (compiling->stack.count > 0) {
        struct visit *visit = &compiling->stack.items[compiling->stack.count - 1];

        if (visit->next_input == count_inputs(graph, visit->vertex)) {
            compiling->states[visit->vertex] = ORDERED;
            RS_PUSH(&compiling->order, visit->vertex);
            compiling->stack.count--;
            continue;
        }

        uint32_t input = input_of(graph, visit->vertex, visit->next_input++);
        if (input == RS_NO_NODE || compiling->states[input] == OPEN ||
            compiling->states[input] == WRITTEN ||
            (compiling->states[input] == UNSEEN &&
             rs_graph_span_of(graph, input) != compiling->span))
            continue;
        compiling->readers[input]++;
        if (compiling->states[input] == UNSEEN && RS_PUSH(&compiling->stack, (struct visit){input}))
            compiling->states[input] = OPEN;
    }
}

static uint32_t add(struct compiling *compiling, uint32_t before, uint32_t after, enum rs_edge edge,
                    size_t length)
{
    struct rs_program *program = compiling->program;
    uint32_t to = compiling->free_slots.count > 0
                      ? compiling->free_slots.items[--compiling->free_slots.count]
                      : (uint32_t)program->slot_count++;

    RS_PUSH(&program->instructions,
            (struct rs_instruction){to, before, after & 0x3FFFFFFF, edge, (uint32_t)length});
    return to;
}

static uint32_t add_recorded(struct compiling *compiling, uint32_t vertex)
{
    const struct rs_graph *graph = compiling->graph;
    size_t length = graph->node_count + compiling->program->constants.count;

    RS_PUSH(&compiling->program->constants, (double)(rs_graph_end_ns(graph, vertex) -
                                                     graph->spans.items[compiling->span].begin_ns));
    return add(compiling, 0, 0, RS_EDGE_OTHER, length);
}

struct operand {
    uint32_t slot;
    bool is_last_read;
};

static struct operand take(struct compiling *compiling, uint32_t input)
{
    if (compiling->states[input] != WRITTEN || compiling->readers[input] == 0)
        return (struct operand){add_recorded(compiling, input), true};
    return (struct operand){compiling->slots[input], --compiling->readers[input] == 0};
}

static void let_go(struct compiling *compiling, struct operand operand)
{
    if (operand.is_last_read)
        RS_PUSH(&compiling->free_slots, operand.slot);
}

static uint32_t add_vertex(struct compiling *compiling, uint32_t vertex)
{
    const struct rs_graph *graph = compiling->graph;
    bool is_node = vertex < graph->node_count;
    uint32_t first = input_of(graph, vertex, 0),
             second = is_node ? graph->nodes[vertex].after : RS_NO_NODE;
    size_t count = count_inputs(graph, vertex);

    if (first == RS_NO_NODE && second == RS_NO_NODE)
        return add_recorded(compiling, vertex);

    struct operand sum = take(compiling, first == RS_NO_NODE ? second : first);
    if (count == 1 || (is_node && (first == RS_NO_NODE || second == RS_NO_NODE))) {
        let_go(compiling, sum);
        return add(compiling, sum.slot, sum.slot, RS_EDGE_OTHER,
                   is_node ? vertex : graph->node_count);
    }
    for (size_t i = 1; i < count; i++) {
        struct operand other = take(compiling, input_of(graph, vertex, i));

        let_go(compiling, other);
        let_go(compiling, sum);
        sum = (struct operand){add(compiling, sum.slot, other.slot,
                                   is_node ? graph->nodes[vertex].edge : RS_EDGE_OTHER,
                                   is_node ? vertex : graph->node_count),
                               true};
    }
    return sum.slot;
}

bool rs_program_compile(const struct rs_graph *graph, struct rs_program *program)
{
    size_t count = graph->node_count + graph->join_firsts.count;
    struct rs_arena scratch = {0};
    struct compiling compiling = {graph,
                                  program,
                                  0,
                                  RS_NEW(&scratch, uint8_t, count),
                                  RS_NEW(&scratch, uint32_t, count),
                                  RS_NEW(&scratch, uint32_t, count)};

    *program = (struct rs_program){.slot_count = 1};
    RS_PUSH(&program->constants, 0);
    for (; !scratch.failed && compiling.span < graph->spans.count; compiling.span++) {
        uint32_t end = graph->spans.items[compiling.span].end;

        put_in_order(&compiling, end);
        for (size_t i = 0; i < compiling.order.count; i++) {
            uint32_t vertex = compiling.order.items[i];

            compiling.slots[vertex] = add_vertex(&compiling, vertex);
            compiling.states[vertex] = WRITTEN;
        }
        RS_PUSH(&program->ends, compiling.slots[end]);
    }

    bool failed = scratch.failed || compiling.stack.failed || compiling.order.failed ||
                  compiling.free_slots.failed || program->instructions.failed ||
                  program->constants.failed || program->ends.failed;
    RS_VEC_FREE(&compiling.stack);
    RS_VEC_FREE(&compiling.order);
    RS_VEC_FREE(&compiling.free_slots);
    rs_arena_free(&scratch);
    return !failed;
}

void rs_program_free(struct rs_program *program)
{
    RS_VEC_FREE(&program->instructions);
    RS_VEC_FREE(&program->constants);
    RS_VEC_FREE(&program->ends);
}
