/* read/chrome/streams.c: what Kineto states of a stream's work: grids and synchronisations. */
#include "read/chrome/part.h"

uint32_t rs_chrome_blocks(const struct rs_json_record *record)
{
    struct rs_json_cursor cursor = rs_json_enter(rs_json_get(record, RS_CHROME_GRID));
    int64_t blocks = rs_json_has(record, RS_CHROME_GRID);

    for (struct rs_json_value size; rs_json_next_item(&cursor, &size);)
        blocks = rs_multiply(blocks, rs_json_int(size));
    return blocks > 0 ? (uint32_t)rs_min(blocks, UINT32_MAX) : 0;
}

/* Kineto writes -1, signed or not, for none. */
static int64_t number_in(struct rs_json_value args, const char *key)
{
    int64_t number = rs_json_int(rs_json_member(args, key));

    return number < 0 || number == UINT32_MAX ? RS_UNKNOWN : number;
}

void rs_chrome_take_sync(struct rs_chrome_part *part, const struct rs_json_record *record,
                         int32_t device, int64_t time_ns)
{
    struct rs_json_value args = rs_chrome_args(record);
    struct rs_bytes kind = rs_chrome_bytes(record, RS_CHROME_NAME);
    struct rs_stated_dependency stated = {
        {.device = device, .waiting_stream = RS_UNKNOWN, .awaited_stream = RS_UNKNOWN},
        time_ns,
        rs_chrome_int(record, RS_CHROME_CORRELATION),
        RS_UNKNOWN};

    if (rs_bytes_is(kind, "Stream Sync")) {
        stated.dependency.awaited_stream = number_in(args, "stream");
    } else if (rs_bytes_is(kind, "Stream Wait Event") || rs_bytes_is(kind, "Event Sync")) {
        if (rs_bytes_starts(kind, "Stream"))
            stated.dependency.waiting_stream = number_in(args, "stream");
        stated.dependency.awaited_stream = number_in(args, "wait_on_stream");
        stated.record_id = number_in(args, "wait_on_cuda_event_record_corr_id");
        /* The event was recorded before the capture began. */
        if (stated.dependency.awaited_stream == RS_UNKNOWN || stated.record_id == RS_UNKNOWN)
            return;
    } else if (!rs_bytes_is(kind, "Context Sync")) {
        return;
    }
    RS_PUSH(&part->dependencies, stated);
}
