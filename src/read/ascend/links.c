/* read/ascend/links.c: traffic between ranks, from the vendor's matrix or from single transfers. */
#include "read/ascend/part.h"
#include "read/names.h"

static uint32_t transport_id(struct rs_ascend_part *part, struct rs_bytes name)
{
    if (rs_bytes_starts(name, "HCCS"))
        name = rs_bytes_of("HCCS");
    else if (rs_bytes_is_nocase(name, "PCIE"))
        name = rs_bytes_of("PCIe");
    else if (rs_bytes_ends(name, "ROCE"))
        name = rs_bytes_of("RDMA");
    return rs_rank_intern(part->rank, name);
}

/* A type's calls are summed as <type>-total. Those called -top1, -middle and -bottom1 are samples
 * of them. Early versions list each call instead. */
bool rs_ascend_repeats_links(struct rs_bytes name)
{
    return rs_bytes_starts(name, "Total Op Info") || rs_bytes_contains(name, "-top") ||
           rs_bytes_contains(name, "-middle") || rs_bytes_contains(name, "-bottom");
}

bool rs_ascend_take_matrix_entry(struct rs_ascend_reading *reading, struct rs_bytes name,
                                 struct rs_bytes transport, struct rs_ascend_hop hop)
{
    if (hop.source == RS_NONE || hop.target == RS_NONE || hop.bytes < 0)
        return false;

    struct rs_ascend_part *part = rs_ascend_part_for(reading, hop.source, RS_ASCEND_HAS_LINKS);
    if (!part)
        return true;
    hop.is_p2p = rs_op_is_p2p(rs_op_from_name(name));
    hop.transport = transport_id(part, transport);
    hop.count = RS_UNKNOWN;
    hop.total_ns = hop.total_ns > 0 ? hop.total_ns : RS_UNKNOWN;
    rs_ascend_group_of(part, hop.group);
    RS_PUSH(&part->hops, hop);
    return true;
}

void rs_ascend_take_transfer(struct rs_ascend_part *part, struct rs_bytes transport,
                             struct rs_bytes link, struct rs_ascend_hop hop)
{
    enum {
        NOTIFY_BYTES = 4
    };
    bool is_rdma = rs_bytes_is(transport, "RDMA");

    if (hop.source == RS_NONE || hop.target == RS_NONE || hop.bytes <= (is_rdma ? NOTIFY_BYTES : 0))
        return;
    hop.transport = transport_id(part, is_rdma || link.size == 0 ? transport : link);
    hop.count = 1;
    hop.step = RS_NO_STEP;
    /* An RDMA task only hands the payload to the network card. */
    hop.total_ns = is_rdma ? RS_UNKNOWN : hop.total_ns;
    RS_PUSH(&part->hops, hop);
}

static struct rs_endpoint rank_end(int32_t rank)
{
    return (struct rs_endpoint){rank == RS_NONE ? RS_PLACE_UNKNOWN : RS_PLACE_RANK, rank};
}

/* A single transfer has the step of the call that it is part of. */
static void find_steps(struct rs_ascend_part *part)
{
    const struct rs_events *events = &part->rank->events;
    rs_keys calls = {0};

    for (size_t i = 0; i < part->calls.count; i++) {
        const struct rs_ascend_call *call = &part->calls.items[i];

        RS_PUSH(&calls, (struct rs_key){call->group, events->start_ns[call->event], call->event});
    }
    rs_keys_sort(&calls);
    for (size_t i = 0; i < part->hops.count; i++) {
        struct rs_ascend_hop *hop = &part->hops.items[i];
        const struct rs_key *call =
            hop->count == 1 ? rs_keys_last_up_to(&calls, hop->group, hop->start_ns) : NULL;

        if (call)
            hop->step = events->step[call->item];
    }
    part->rank->failed |= calls.failed;
    RS_VEC_FREE(&calls);
}

void rs_ascend_finish_links(struct rs_ascend_reading *reading, struct rs_ascend_part *part)
{
    bool is_assumed = false, is_unknown = false;

    if (part->rank->events.step)
        find_steps(part);
    for (size_t i = 0; rs_rank_needs(part->rank, RS_FACET_LINKS) && i < part->hops.count; i++) {
        struct rs_ascend_hop hop = part->hops.items[i];

        if (hop.source == hop.target)
            continue;
        if (!reading->folder->has_many_ranks) {
            hop.source = rs_ascend_global_rank(part, hop.group, hop.source, &is_assumed);
            hop.target = rs_ascend_global_rank(part, hop.group, hop.target, &is_assumed);
        }
        is_unknown |= hop.source == RS_NONE || hop.target == RS_NONE;
        RS_PUSH(&part->rank->links,
                (struct rs_link){
                    .traffic = hop.is_p2p ? RS_TRAFFIC_P2P : RS_TRAFFIC_COLLECTIVE,
                    .source = rank_end(hop.source),
                    .target = rank_end(hop.target),
                    .bytes = hop.bytes,
                    .count = hop.count,
                    .total_ns = hop.total_ns,
                    .transport = hop.transport,
                    .has_step = hop.step != RS_NO_STEP,
                    .step = hop.step,
                });
    }
    if (is_assumed) {
        rs_messages_add(reading->sink->warnings, NULL,
                        "some peers were not captured and no profiler_metadata.json lists their "
                        "group; their numbers in it are taken as ranks, as fits every captured "
                        "member");
        rs_messages_restrict(reading->sink->warnings, RS_FACET_LINKS);
    }
    if (is_unknown) {
        rs_messages_add(reading->sink->warnings, reading->folder->path,
                        "the ends of some links are unknown: %s",
                        part->rank->number == RS_NONE
                            ? "no profiler_info_<rank>.json states this rank"
                            : "their peers were not captured, and no profiler_metadata.json lists "
                              "the group's members");
        rs_messages_restrict(reading->sink->warnings, RS_FACET_LINKS);
    }
}
