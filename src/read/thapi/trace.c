/* read/thapi/trace.c: decodes a trace in a child process, and takes its rows through a pipe.
 *
 * libbabeltrace2 aborts on some damaged traces, logs to standard error and is not safe in threads.
 * In a process of its own, none of that can touch the other inputs. */
#include "read/thapi/trace.h"

#include "base/vec.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TEXT_MAX = 1 << 20,
    BUFFER_SIZE = 64 << 10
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

static void send_packet(FILE *pipe, struct packet packet, const char *const *texts)
{
    for (size_t i = 0; i < RS_THAPI_TEXTS; i++)
        packet.sizes[i] = (uint32_t)strnlen(texts[i], TEXT_MAX);
    fwrite_unlocked(&packet, sizeof packet, 1, pipe);
    for (size_t i = 0; i < RS_THAPI_TEXTS; i++) {
        fwrite_unlocked(texts[i], 1, packet.sizes[i], pipe);
        fputc_unlocked('\0', pipe);
    }
}

static void send_row(void *pipe, const struct rs_thapi_row *row)
{
    struct packet packet = {.section = (uint8_t)row->section};

    memcpy(packet.numbers, row->numbers, sizeof packet.numbers);
    send_packet(pipe, packet, row->texts);
}

static _Noreturn void run_child(const char *folder, int fd)
{
    static char buffer[BUFFER_SIZE];
    struct rs_error error = {""};
    FILE *pipe = fdopen(fd, "w");
    int nowhere = open("/dev/null", O_WRONLY);

    if (!pipe || setvbuf(pipe, buffer, _IOFBF, sizeof buffer) != 0)
        _exit(1);
    if (nowhere >= 0)
        dup2(nowhere, STDERR_FILENO);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(SIGABRT, SIG_DFL);

    enum rs_status status = rs_thapi_decode(folder, send_row, pipe, &error);
    send_packet(pipe, (struct packet){.is_last = true, .status = (uint8_t)status},
                (const char *const[]){"", error.message, ""});
    _exit(fflush(pipe) != 0);
}

static enum rs_status receive(FILE *pipe, rs_thapi_take *take, void *context,
                              struct rs_error *error)
{
    RS_VEC(char) texts = {0};
    enum rs_status status = rs_fail(error, RS_BAD_INPUT, "libbabeltrace2 crashed on the trace");

    for (struct packet packet; fread(&packet, sizeof packet, 1, pipe) == 1;) {
        struct rs_thapi_row row = {(enum rs_thapi_section)packet.section};
        size_t size = 0;

        for (size_t i = 0; i < RS_THAPI_TEXTS; i++)
            size += (size_t)packet.sizes[i] + 1;
        if (!RS_RESERVE(&texts, size)) {
            status = rs_fail_memory(error);
            break;
        }
        if (fread(texts.items, size, 1, pipe) != 1)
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
    int ends[2];

    snprintf(folder, sizeof folder, "%.*s.", (int)(rs_path_name(metadata_path) - metadata_path),
             metadata_path);
    if (pipe2(ends, O_CLOEXEC) != 0)
        return rs_fail_errno(error, "cannot make a pipe");

    pid_t child = fork();
    if (child == 0) {
        close(ends[0]);
        run_child(folder, ends[1]);
    }

    FILE *pipe = child > 0 ? fdopen(ends[0], "r") : NULL;
    enum rs_status status = pipe ? RS_OK : rs_fail_errno(error, "cannot start the decoder");
    close(ends[1]);
    if (pipe) {
        setvbuf(pipe, NULL, _IOFBF, BUFFER_SIZE);
        status = receive(pipe, take, context, error);
        fclose(pipe);
    } else {
        close(ends[0]);
    }
    if (child > 0 && (!pipe || status == RS_NO_MEMORY))
        kill(child, SIGKILL);
    while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
        ;
    return status;
}
