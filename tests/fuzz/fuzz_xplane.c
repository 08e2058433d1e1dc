/* tests/fuzz/fuzz_xplane.c: the two decoders of events must agree, and the XPlane reader must
 * survive, with the programs in a profile. */
#include "harness.h"
#include "read/xla/plane.h"

static uint64_t digest_events(struct rs_bytes message, bool is_plain)
{
    struct rs_proto lines = rs_proto_enter(message);
    struct rs_xplane plane;
    uint64_t digest = 0;

    rs_xplane_open(&plane, message);
    plane.is_plain = is_plain;
    for (struct rs_xline line; rs_xplane_next_line(&lines, &line);) {
        for (struct rs_xevent event; rs_xplane_next_event(&plane, &line, &event);) {
            digest = rs_hash_int(rs_hash_int(digest, event.start_ns), event.dur_ns);
            digest = rs_hash_int(digest, (int64_t)event.type);
            for (enum rs_xstat stat = 0; stat < RS_XSTATS; stat++)
                digest = rs_hash_int(rs_hash_int(digest, rs_xstats_int(&event.stats, stat)),
                                     (int64_t)rs_xstats_text(&event.stats, stat).size);
        }
    }
    rs_xplane_close(&plane);
    return digest;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"node.xplane.pb", NULL};
    struct rs_proto planes =
        rs_proto_enter((struct rs_bytes){size ? (const char *)data : "", size});

    for (struct rs_proto_field plane; rs_proto_next(&planes, &plane);)
        if (digest_events(plane.bytes, true) != digest_events(plane.bytes, false))
            abort();
    exercise_file(scratch_files(data, size, names), size);
    return 0;
}
