/* analyze/skeleton/partials.c: the partial tables, and nodes as their rows. */
#include "analyze/skeleton/partials.h"

/* There may be many millions of rows, so the small fields share cells. */
const struct rs_schema rs_skeleton_nodes = {
    "nodes",
    (const struct rs_column[]){{"rank_and_position"},
                               {"end_and_step"},
                               {"details"},
                               {"posted_ns"},
                               {"start_ns"},
                               {"end_ns"},
                               {"bytes"},
                               {"sequence"},
                               {"exposed_ns"},
                               {"busy_at_post_ns"},
                               {"idle_at_post_ns"},
                               {"busy_at_end_ns"},
                               {"idle_at_end_ns"},
                               {0}},
};

const struct rs_schema rs_skeleton_ends = {
    "ends",
    (const struct rs_column[]){{"rank"},
                               {"number"},
                               {"key"},
                               {"action"},
                               {"type"},
                               {"class"},
                               {"size"},
                               {"group", RS_TEXT},
                               {"description", RS_TEXT},
                               {0}},
};

const struct rs_schema rs_skeleton_members = {
    "members",
    (const struct rs_column[]){{"rank"},
                               {"nodes"},
                               {"flags"},
                               {"stage"},
                               {"replica"},
                               {"pipeline_head"},
                               {"device"},
                               {"device_name", RS_TEXT},
                               {0}},
};

const struct rs_schema rs_skeleton_names = {
    "names",
    (const struct rs_column[]){
        {"rank"}, {"stall"}, {"name", RS_TEXT}, {"calls"}, {"total_ns"}, {0}},
};

static union rs_cell pair(uint32_t high, uint32_t low)
{
    return rs_int((int64_t)((uint64_t)high << 32 | low));
}

void rs_node_store(struct rs_table *nodes, int32_t rank, size_t position,
                   const struct rs_node *node)
{
    rs_table_add(nodes,
                 RS_ROW(pair((uint32_t)rank, (uint32_t)position),
                        pair(node->channel + 1, (uint32_t)node->step),
                        pair((uint32_t)node->op << 8 | node->lane,
                             (uint32_t)node->flags << 16 | node->sharers),
                        rs_int(node->posted_ns), rs_int(node->start_ns), rs_int(node->end_ns),
                        rs_int(node->bytes), rs_int(node->sequence), rs_int(node->exposed_ns),
                        rs_int(node->at_post.busy_ns), rs_int(node->at_post.idle_ns),
                        rs_int(node->at_end.busy_ns), rs_int(node->at_end.idle_ns)));
}

struct rs_node rs_node_load(const union rs_cell *row, int64_t *rank, size_t *position)
{
    uint64_t place = (uint64_t)row[1].number, details = (uint64_t)row[2].number;

    *rank = row[0].number >> 32;
    *position = (uint32_t)row[0].number;
    return (struct rs_node){
        .posted_ns = row[3].number,
        .start_ns = row[4].number,
        .end_ns = row[5].number,
        .bytes = row[6].number,
        .sequence = row[7].number,
        .exposed_ns = row[8].number,
        .wait_ns = RS_UNKNOWN,
        .transfer_ns = RS_UNKNOWN,
        .at_post = {row[9].number, row[10].number},
        .at_end = {row[11].number, row[12].number},
        .channel = (uint32_t)(place >> 32) - 1,
        .instance = RS_NO_BUCKET,
        .step = (int32_t)(uint32_t)place,
        .flags = (uint16_t)(details >> 16),
        .sharers = (uint16_t)details,
        .op = (uint8_t)(details >> 40),
        .lane = (uint8_t)(details >> 32),
    };
}
