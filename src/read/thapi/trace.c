/* read/thapi/trace.c: decodes a trace in a child process, since libbabeltrace2 aborts on some
 * damaged ones, and takes its rows from there. */
#include "read/thapi/trace.h"

#include "base/child.h"
#include "base/vec.h"

#include <limits.h>
#include <stdio.h>

enum {
    TEXT_MAX = 1 << 20
};

/* Its texts follow, each terminated. The last packet has the status, and the error as its name. */
struct packet {
    int64_t numbers[RS_THAPI_NUMBERS];
    uint32_t sizes[RS_THAPI_TEXTS];
    uint8_t section, is_last, status;
};

const char *rs_thapi_backend_name(int64_t backend)
{
    static const char *const names[] = {NULL,  "ze",  "opencl", "cuda", "omp",
                                        "omp", "hip", "mpi",    "cxi",  "itt"};

    return backend >= 0 && backend < (int64_t)RS_COUNT(names) ? names[backend] : NULL;
}

static void send_packet(struct rs_child *child, struct packet packet, const char *const *texts)
{
    for (size_t i = 0; i < RS_THAPI_TEXTS; i++)
        packet.sizes[i] = (uint32_t)strnlen(texts[i], TEXT_MAX);
    rs_child_put(child, &packet, sizeof packet);
    for (size_t i = 0; i < RS_THAPI_TEXTS; i++) {
        rs_child_put(child, texts[i], packet.sizes[i]);
        rs_child_put(child, "", 1);
    }
}

static void send_row(void *child, const struct rs_thapi_row *row)
{
    struct packet packet = {.section = (uint8_t)row->section};

    memcpy(packet.numbers, row->numbers, sizeof packet.numbers);
    send_packet(child, packet, row->texts);
}

static void decode(struct rs_child *child, const void *folder)
{
    struct rs_error error = {""};
    enum rs_status status = rs_thapi_decode(folder, send_row, child, &error);

    send_packet(child, (struct packet){.is_last = true, .status = (uint8_t)status},
                (const char *const[]){"", error.message, ""});
}

static enum rs_status receive(struct rs_child *child, rs_thapi_take *take, void *context,
                              struct rs_error *error)
{
    RS_VEC(char) texts = {0};
    enum rs_status status = rs_fail(error, RS_BAD_INPUT, "libbabeltrace2 crashed on the trace");

    for (struct packet packet; rs_child_take(child, &packet, sizeof packet);) {
        struct rs_thapi_row row = {(enum rs_thapi_section)packet.section};
        size_t size = 0;

        for (size_t i = 0; i < RS_THAPI_TEXTS; i++)
            size += (size_t)packet.sizes[i] + 1;
        if (!RS_RESERVE(&texts, size)) {
            status = rs_fail_memory(error);
            break;
        }
        if (!rs_child_take(child, texts.items, size))
            break;
        for (size_t i = 0, at = 0; i < RS_THAPI_TEXTS; at += packet.sizes[i++] + 1)
            row.texts[i] = texts.items + at;
        if (packet.is_last) {
            status = rs_fail(error, (enum rs_status)packet.status, "%s", row.texts[RS_THAPI_NAME]);
            break;
        }
        memcpy(row.numbers, packet.numbers, sizeof row.numbers);
        take(context, &row);
    }
    RS_VEC_FREE(&texts);
    return status;
}

enum rs_status rs_thapi_read(const char *metadata_path, rs_thapi_take *take, void *context,
                             struct rs_error *error)
{
    char folder[PATH_MAX];
    struct rs_child *child = NULL;

    snprintf(folder, sizeof folder, "%.*s.", (int)(rs_path_name(metadata_path) - metadata_path),
             metadata_path);

    enum rs_status status = rs_child_start(decode, folder, error, &child);
    if (status == RS_OK)
        status = receive(child, take, context, error);
    rs_child_end(child);
    return status;
}
