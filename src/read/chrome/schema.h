/* read/chrome/schema.h: the fields of a Chrome trace event that we read, and its categories. */
#ifndef RS_READ_CHROME_SCHEMA_H
#define RS_READ_CHROME_SCHEMA_H

#include "base/json/record.h"

enum rs_chrome_slot {
    RS_CHROME_PH,
    RS_CHROME_CAT,
    RS_CHROME_NAME,
    RS_CHROME_PID,
    RS_CHROME_TID,
    RS_CHROME_TS,
    RS_CHROME_DUR,
    RS_CHROME_ID,
    RS_CHROME_OTHER, /* standard keys that only help to recognise an event */

    /* Inside args. */
    RS_CHROME_LABEL,
    RS_CHROME_DEVICE,
    RS_CHROME_CORRELATION,
    RS_CHROME_BYTES,
    RS_CHROME_SIZE,
    RS_CHROME_DIRECTION,
    RS_CHROME_FROM_DEVICE,
    RS_CHROME_TO_DEVICE,
    RS_CHROME_COPY_DETAILS,
    RS_CHROME_DIMS,
    RS_CHROME_TYPES,
    RS_CHROME_STRIDES,
    RS_CHROME_CONCRETE_INPUTS,
    RS_CHROME_COLLECTIVE,
    RS_CHROME_IN_ELEMENTS,
    RS_CHROME_OUT_ELEMENTS,
    RS_CHROME_IN_SPLITS,
    RS_CHROME_DTYPE,
    RS_CHROME_GROUP_SIZE,
    RS_CHROME_GROUP_NAME,
    RS_CHROME_GROUP_DESCRIPTION,
    RS_CHROME_GROUP_RANKS,
    RS_CHROME_RANK_START,
    RS_CHROME_RANK_STRIDE,
    RS_CHROME_GROUP_RANK,
    RS_CHROME_PEER,
    RS_CHROME_SEQUENCE,
    RS_CHROME_GRID,
    RS_CHROME_HLO_OP,
    RS_CHROME_HLO_CATEGORY,
    RS_CHROME_COMMAND_ID,
    RS_CHROME_STEP,
    RS_CHROME_MEMORY_DEVICE_TYPE,
    RS_CHROME_MEMORY_DEVICE,
    RS_CHROME_ALLOCATED,
    RS_CHROME_RESERVED,
    RS_CHROME_ADDRESS,
    RS_CHROME_LAUNCHED,
};

extern const struct rs_json_schema rs_chrome_schema;

/* The top-level keys that we read; ends in NULL. */
extern const char *const rs_chrome_member_keys[];

enum rs_chrome_category {
    RS_CHROME_UNCATEGORISED, /* none that we know: its row and arguments must tell */
    RS_CHROME_OP,
    RS_CHROME_OLD_OP, /* 2021: operators and annotations alike */
    RS_CHROME_ANNOTATION,
    RS_CHROME_PYTHON,
    RS_CHROME_API,
    RS_CHROME_KERNEL,
    RS_CHROME_COMM_KERNEL,
    RS_CHROME_COPY,
    RS_CHROME_MEMSET,
    RS_CHROME_DEVICE_MARK,
    RS_CHROME_COMM_API, /* these three only in our own timelines */
    RS_CHROME_COMM_OP,
    RS_CHROME_COMM_ANNOTATION,
    RS_CHROME_MTIA,
    RS_CHROME_COMMAND, /* unitrace's: anything that ran on a device */
    RS_CHROME_COUNTERS,
    RS_CHROME_PROFILER, /* the profiler's own */
};

enum rs_chrome_category rs_chrome_category(struct rs_bytes cat);

/* Numbers in a record, which is followed by padding. Unknown if absent. */
static inline int64_t rs_chrome_int(const struct rs_json_record *record, enum rs_chrome_slot slot)
{
    return rs_json_has(record, slot)
               ? rs_parse_padded_decimal(rs_json_bytes(record->values[slot]), 0)
               : RS_UNKNOWN;
}

static inline int64_t rs_chrome_ns(const struct rs_json_record *record, enum rs_chrome_slot slot)
{
    return rs_json_has(record, slot)
               ? rs_parse_padded_decimal(rs_json_bytes(record->values[slot]), 3)
               : RS_UNKNOWN;
}

/* All of a record's arguments, for those that have no slot. */
static inline struct rs_json_value rs_chrome_args(const struct rs_json_record *record)
{
    return rs_json_member(
        (struct rs_json_value){record->text.data, (uint32_t)record->text.size, RS_JSON_OBJECT},
        "args");
}

static inline struct rs_bytes rs_chrome_bytes(const struct rs_json_record *record,
                                              enum rs_chrome_slot slot)
{
    return rs_json_bytes(rs_json_get(record, slot));
}

#endif
