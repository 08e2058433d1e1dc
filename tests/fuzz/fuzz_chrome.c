/* tests/fuzz/fuzz_chrome.c: the two JSON scanners must agree, and the reader must survive. */
#include "base/index.h"
#include "base/json/scan.h"
#include "harness.h"
#include "read/chrome/schema.h"

#include <stdlib.h>

static void digest_value(uint64_t *digest, struct rs_json_value value)
{
    *digest = rs_hash_int(*digest + value.type, (int64_t)rs_hash_bytes(value.data, value.size));
}

static bool digest_record(void *digest, const struct rs_json_record *record)
{
    for (int slot = 0; slot < RS_JSON_SLOTS; slot++)
        digest_value(digest, rs_json_get(record, slot));
    return true;
}

static void digest_member(void *digest, struct rs_json_value key, struct rs_json_value value)
{
    digest_value(digest, key);
    digest_value(digest, value);
}

static uint64_t digest_file(const char *path, bool scalar, size_t window_size)
{
    uint64_t digest = 0;
    struct rs_json_scan scan = {
        &rs_chrome_schema,
        "traceEvents",
        (const char *const[]){"host_name", NULL},
        digest_record,
        digest_member,
        &digest,
        scalar,
        window_size,
    };
    struct rs_json_outcome outcome;
    struct rs_error error;
    enum rs_status status = rs_json_scan_file(&(struct rs_file){path}, &scan, &error, &outcome);

    return rs_hash_int(rs_hash_int(digest + status, outcome.broken.count), outcome.repaired.count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = scratch_file(data, size);
    size_t window_size = 16 + size % 300;

    if (digest_file(path, true, window_size) != digest_file(path, false, window_size))
        abort();
    exercise_files(data, size);
    return 0;
}
