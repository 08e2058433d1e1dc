/* graph/gather.c: puts the ranks' blocks together. */
#include "graph/building.h"
#include "graph/linking.h"

#include <malloc.h>

/* Moves one block of every member into one array. `firsts` gets where each member's items begin. */
static void *concatenate(struct rs_graph *graph, struct rs_table *table, enum rs_graph_block which,
                         size_t item_size, uint32_t *firsts)
{
    /* Freed blocks are given back as we go, or everything would be held twice. */
    enum {
        BYTES_A_TRIM = 32 << 20
    };
    size_t members = graph->job->member_count, size = 0, trimmed = 0;

    for (size_t i = 0; i < members; i++)
        size += table->blocks.items[i * RS_BLOCKS + which].size;
    graph->arena.failed |= size / item_size >= RS_END_OF_OP;

    char *items = graph->arena.failed ? NULL : rs_arena_array(&graph->arena, size + item_size, 1);
    size = 0;
    for (size_t i = 0; items && i < members; i++) {
        struct rs_table_block *block = &table->blocks.items[i * RS_BLOCKS + which];

        memcpy(items + size, block->data, block->size);
        size += block->size;
        firsts[i + 1] = (uint32_t)(size / item_size);
        free(block->data);
        block->data = NULL;
        if (size - trimmed >= BYTES_A_TRIM) {
            malloc_trim(0);
            trimmed = size;
        }
    }
    return items;
}

static void shift(uint32_t *index, uint32_t first)
{
    *index += *index == UINT32_MAX ? 0 : first;
}

static void renumber(struct rs_graph *graph, uint32_t index, uint32_t *const *firsts,
                     uint32_t *step_ends)
{
    const struct rs_member *member = &graph->job->members[index];
    uint32_t first[RS_BLOCKS], end[RS_BLOCKS];

    for (size_t i = 0; i < RS_BLOCKS; i++) {
        first[i] = firsts[i][index];
        end[i] = firsts[i][index + 1];
    }
    for (struct rs_node *node = graph->nodes + first[RS_BLOCK_NODES];
         node < graph->nodes + end[RS_BLOCK_NODES]; node++) {
        node->end_ns = rs_clock_to_job(member->clock, node->end_ns);
        shift(&node->before, first[RS_BLOCK_NODES]);
        shift(&node->after, first[RS_BLOCK_NODES]);
        node->first_portion += first[RS_BLOCK_PORTIONS];
        node->stretch += first[RS_BLOCK_STRETCHES];
    }
    for (size_t i = first[RS_BLOCK_PORTIONS]; i < end[RS_BLOCK_PORTIONS]; i++)
        graph->portions[i].label += graph->portions[i].label ? first[RS_BLOCK_LABELS] : 0;
    for (size_t i = first[RS_BLOCK_HEAVY_NAMES]; i < end[RS_BLOCK_HEAVY_NAMES]; i++)
        graph->heavy_names[i].label += graph->heavy_names[i].label ? first[RS_BLOCK_LABELS] : 0;
    for (size_t i = first[RS_BLOCK_STRETCHES]; i < end[RS_BLOCK_STRETCHES]; i++) {
        graph->stretches[i].member = index;
        shift(&graph->stretches[i].ends_with, first[RS_BLOCK_CALLS]);
    }
    for (struct rs_label *label = graph->labels + first[RS_BLOCK_LABELS];
         label < graph->labels + end[RS_BLOCK_LABELS]; label++) {
        label->parent += label->parent ? first[RS_BLOCK_LABELS] : 0;
        label->name += label->name ? first[RS_BLOCK_TEXT] : 0;
        label->track += label->track ? first[RS_BLOCK_TEXT] : 0;
    }
    for (size_t i = first[RS_BLOCK_CALLS]; i < end[RS_BLOCK_CALLS]; i++) {
        graph->calls[i].post += first[RS_BLOCK_NODES];
        graph->calls[i].end += first[RS_BLOCK_NODES];
    }
    for (size_t i = first[RS_BLOCK_STEP_ENDS]; i < end[RS_BLOCK_STEP_ENDS]; i++)
        step_ends[i] += first[RS_BLOCK_NODES];
    graph->members[index] = (struct rs_graph_member){first[RS_BLOCK_NODES],
                                                     end[RS_BLOCK_NODES],
                                                     first[RS_BLOCK_STRETCHES],
                                                     end[RS_BLOCK_STRETCHES],
                                                     first[RS_BLOCK_SPECIMENS],
                                                     end[RS_BLOCK_SPECIMENS],
                                                     step_ends + first[RS_BLOCK_STEP_ENDS]};
}

void rs_graph_gather(struct rs_graph *graph, struct rs_table *blocks)
{
    static const size_t item_sizes[RS_BLOCKS] = {
        sizeof(struct rs_node),       sizeof(struct rs_portion), sizeof(struct rs_stretch),
        sizeof(struct rs_specimen),   sizeof(struct rs_label),   sizeof(char),
        sizeof(struct rs_call_nodes), sizeof(uint32_t),          sizeof(struct rs_member_figures),
        sizeof(struct rs_heavy_name)};
    size_t count = graph->job->member_count;
    uint32_t *firsts[RS_BLOCKS];
    void *items[RS_BLOCKS];

    rs_table_sort_blocks(blocks);
    graph->members = RS_NEW(&graph->arena, struct rs_graph_member, count);
    for (enum rs_graph_block i = 0; i < RS_BLOCKS; i++) {
        firsts[i] = RS_NEW(&graph->arena, uint32_t, count + 1);
        items[i] = concatenate(graph, blocks, i, item_sizes[i], firsts[i]);
    }
    if (graph->arena.failed)
        return;
    /* The small blocks lay between the large ones, and kept their pages. */
    malloc_trim(0);
    graph->nodes = items[RS_BLOCK_NODES];
    graph->portions = items[RS_BLOCK_PORTIONS];
    graph->stretches = items[RS_BLOCK_STRETCHES];
    graph->specimens = items[RS_BLOCK_SPECIMENS];
    graph->heavy_names = items[RS_BLOCK_HEAVY_NAMES];
    graph->labels = items[RS_BLOCK_LABELS];
    graph->text = items[RS_BLOCK_TEXT];
    graph->calls = items[RS_BLOCK_CALLS];
    graph->node_count = firsts[RS_BLOCK_NODES][count];
    graph->portion_count = firsts[RS_BLOCK_PORTIONS][count];
    graph->stretch_count = firsts[RS_BLOCK_STRETCHES][count];
    graph->specimen_count = firsts[RS_BLOCK_SPECIMENS][count];
    graph->label_count = firsts[RS_BLOCK_LABELS][count];
    graph->nodes[graph->node_count].first_portion = (uint32_t)graph->portion_count;
    for (uint32_t i = 0; i < count; i++) {
        const struct rs_member_figures *figures = items[RS_BLOCK_FIGURES];

        renumber(graph, i, firsts, items[RS_BLOCK_STEP_ENDS]);
        graph->members[i].work_overlap = figures[i].work_overlap;
        graph->members[i].end_driver =
            graph->members[i].first_node + (uint32_t)figures[i].driver_nodes;
    }
}
