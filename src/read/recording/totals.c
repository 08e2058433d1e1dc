/* read/recording/totals.c: totals, traffic and details by name. */
#include "read/recording/recording.h"

#include <inttypes.h>

/* ---- Totals ---- */

/* For each of the recording's names and each domain, its row in the part's totals, plus one. */
typedef uint32_t rows_by_domain[RS_DOMAIN_ANNOTATION + 1];

static int64_t to_ns(const struct rs_conversion *conversion, const struct rs_rec_total *row,
                     uint64_t amount)
{
    return row->measure == RS_REC_CALL_TICKS || row->measure == RS_REC_RANGE_TICKS
               ? rs_recording_duration_ns(conversion->recording, amount)
               : rs_stored_amount(amount);
}

struct rs_total rs_conversion_total(struct rs_conversion *conversion,
                                    const struct rs_rec_total *row, enum rs_kind kind)
{
    bool has_success = row->min <= row->max;

    return (struct rs_total){
        .kind = kind,
        .name = rs_conversion_name(conversion, row->name),
        .calls = rs_stored_amount(row->count),
        .total_ns =
            rs_add(to_ns(conversion, row, row->total), to_ns(conversion, row, row->error_total)),
        .min_ns = has_success ? to_ns(conversion, row, row->min) : RS_UNKNOWN,
        .max_ns = has_success ? to_ns(conversion, row, row->max) : RS_UNKNOWN,
        .errors = rs_stored_amount(row->errors),
        .bytes = RS_UNKNOWN,
    };
}

static void add_total(struct rs_rank *part, uint32_t *row, struct rs_total more)
{
    if (!*row) {
        *row = RS_PUSH(&part->totals, more) ? (uint32_t)part->totals.count : 0;
        return;
    }

    struct rs_total *total = &part->totals.items[*row - 1];
    total->calls = rs_add(total->calls, more.calls);
    total->total_ns = rs_add(total->total_ns, more.total_ns);
    total->min_ns = rs_min(total->min_ns, more.min_ns);
    total->max_ns = rs_max(total->max_ns, more.max_ns);
    total->errors = rs_add(total->errors, more.errors);
}

static void add_detail(struct rs_conversion *conversion, uint32_t detail, struct rs_total share)
{
    uint32_t text = detail == RS_REC_DETAIL_OVERFLOW
                        ? rs_rank_intern(conversion->part, rs_bytes_of("[overflow]"))
                        : rs_conversion_name(conversion, detail);

    RS_PUSH(&conversion->part->details,
            (struct rs_detail){share.kind, share.name, text, share.calls, share.total_ns,
                               share.min_ns, share.max_ns, share.errors, share.bytes});
}

/* ---- Traffic ---- */

static const char *place_name(int32_t device, struct rs_arena *arena)
{
    if (device == RS_REC_HOST)
        return "host";
    return device < 0 ? "unknown" : rs_arena_printf(arena, "gpu%" PRId32, device);
}

static const char *direction_name(const struct rs_rec_total *row, struct rs_arena *arena)
{
    static const char *const names[] = {
        [RS_REC_SENT] = "sent",
        [RS_REC_RECEIVED] = "received",
        [RS_REC_CONTRIBUTED] = "collective",
        [RS_REC_FILE_READ] = "file read",
        [RS_REC_FILE_WRITTEN] = "file write",
        [RS_REC_COPIED] = "",
        [RS_REC_MIGRATED] = "migrated ",
        [RS_REC_MAPPED] = "mapped ",
    };

    if (row->direction == RS_REC_FILLED)
        return rs_arena_printf(arena, "filled on %s", place_name(row->to_device, arena));
    if (row->direction == RS_REC_PEER_READ || row->direction == RS_REC_PEER_WRITTEN)
        return rs_arena_printf(arena, "estimated peer %s of %s",
                               row->direction == RS_REC_PEER_READ ? "reads" : "writes",
                               place_name(row->device, arena));
    if (row->direction == 0 || row->direction >= RS_COUNT(names))
        return "other";
    if (row->direction < RS_REC_COPIED)
        return names[row->direction];
    return rs_arena_printf(arena, "%s%s to %s", names[row->direction],
                           place_name(row->device, arena), place_name(row->to_device, arena));
}

static void add_volume(struct rs_conversion *conversion, const struct rs_rec_total *row)
{
    struct rs_rank *part = conversion->part;
    uint32_t name = rs_conversion_name(conversion, row->name);
    uint32_t direction = rs_rank_intern(part, rs_bytes_of(direction_name(row, &conversion->arena)));

    /* An estimate is a sum, of transfers that nothing counted. */
    if (row->direction == RS_REC_PEER_READ || row->direction == RS_REC_PEER_WRITTEN) {
        RS_PUSH(&part->volumes,
                (struct rs_volume){name, direction, RS_UNKNOWN, rs_stored_amount(row->total),
                                   RS_UNKNOWN, RS_UNKNOWN});
        return;
    }
    RS_PUSH(&part->volumes,
            (struct rs_volume){name, direction, rs_stored_amount(row->count),
                               rs_stored_amount(row->total),
                               row->min <= row->max ? rs_stored_amount(row->min) : RS_UNKNOWN,
                               rs_stored_amount(row->max)});
    for (uint32_t i = 0; i < row->buckets; i++) {
        int64_t least = i ? (int64_t)1 << (i - 1) : 0;
        int64_t most = i + 1 == row->buckets ? RS_UNKNOWN : ((int64_t)1 << i) - 1;

        if (row->sizes[i])
            RS_PUSH(&part->size_classes, (struct rs_size_class){name, direction, least, most,
                                                                rs_stored_amount(row->sizes[i])});
    }
}

/* A call and the copy that it starts may have one name; the bytes then go to the copy alone. */
static void add_traffic(struct rs_conversion *conversion, const struct rs_rec_total *row,
                        const uint32_t *rows)
{
    uint32_t owner = rows[RS_DOMAIN_COPY] ? rows[RS_DOMAIN_COPY] : rows[RS_DOMAIN_API];
    struct rs_total *total = owner ? &conversion->part->totals.items[owner - 1] : NULL;
    int64_t bytes = rs_stored_amount(row->total);

    if (row->detail) {
        add_detail(conversion, row->detail,
                   (struct rs_total){total ? total->kind : RS_KIND_COPY,
                                     rs_conversion_name(conversion, row->name), RS_UNKNOWN,
                                     RS_UNKNOWN, RS_UNKNOWN, RS_UNKNOWN, RS_UNKNOWN, bytes});
        return;
    }
    if (total)
        total->bytes = rs_add(total->bytes, bytes);
    add_volume(conversion, row);
}

void rs_convert_totals(struct rs_conversion *conversion)
{
    const struct rs_recording *recording = conversion->recording;
    rows_by_domain *rows = RS_NEW(&conversion->arena, rows_by_domain, recording->names.count + 1);

    /* Times first, since traffic joins their rows. */
    for (int traffic = 0; rows && traffic <= 1; traffic++) {
        for (size_t i = 0; i < recording->totals.count; i++) {
            const struct rs_rec_total *row = recording->totals.items[i];
            uint32_t *of_name = rows[rs_recording_name(recording, row->name) ? row->name : 0];
            enum rs_kind kind =
                rs_conversion_named_kind(conversion, row->measure, row->backend, row->name);

            if (!row->count || !row->name)
                continue;
            if (traffic && row->measure == RS_REC_TRAFFIC_BYTES)
                add_traffic(conversion, row, of_name);
            if (traffic || kind == RS_KIND_DROPPED || rs_kind_domain(kind) > RS_DOMAIN_ANNOTATION)
                continue;
            if (row->detail)
                add_detail(conversion, row->detail, rs_conversion_total(conversion, row, kind));
            else
                add_total(conversion->part, &of_name[rs_kind_domain(kind)],
                          rs_conversion_total(conversion, row, kind));
        }
    }
}
