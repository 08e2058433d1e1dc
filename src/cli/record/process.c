/* cli/record/process.c: starts the program, passes signals on, and ends as it ended.
 *
 * Terminals, mpirun and Slurm signal a whole group, which the program is in; `kill PID` reaches
 * only us. To pass on just the second kind, we keep an idle witness in the group and ask whether it
 * got the signal too. */
#include "cli/record/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    WITNESS_PATIENCE_NS = 50 * 1000 * 1000
};

struct witness {
    pid_t pid;
    int socket; /* -1 if there is none */
};

static sigset_t watched_signals(void)
{
    static const int named[] = {SIGHUP,  SIGINT, SIGQUIT, SIGABRT,  SIGTERM, SIGUSR1, SIGUSR2,
                                SIGALRM, SIGURG, SIGXCPU, SIGWINCH, SIGPWR,  SIGCHLD};
    sigset_t set;

    sigemptyset(&set);
    for (size_t i = 0; i < sizeof named / sizeof *named; i++)
        sigaddset(&set, named[i]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaddset(&set, number);
    return set;
}

static _Noreturn void bear_witness(int socket)
{
    /* `pkill rankscope` must not look like a signal to the group. */
    memset(program_invocation_name, ' ', strlen(program_invocation_name));
    prctl(PR_SET_NAME, "signal-witness");
    for (int number; recv(socket, &number, sizeof number, 0) == sizeof number;) {
        sigset_t one;

        sigemptyset(&one);
        sigaddset(&one, number);
        char seen =
            sigtimedwait(&one, NULL, &(struct timespec){0, WITNESS_PATIENCE_NS}) > 0 ? 1 : 0;
        send(socket, &seen, 1, MSG_NOSIGNAL);
    }
    _exit(0);
}

static struct witness start_witness(void)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return (struct witness){-1, -1};
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        bear_witness(ends[1]);
    }
    close(ends[1]);
    return (struct witness){pid, ends[0]};
}

static bool witness_saw(struct witness witness, int number)
{
    char seen = 0;

    return witness.socket >= 0 && send(witness.socket, &number, sizeof number, MSG_NOSIGNAL) > 0 &&
           recv(witness.socket, &seen, 1, 0) == 1 && seen;
}

static void stop_witness(struct witness witness)
{
    if (witness.socket >= 0)
        close(witness.socket);
    if (witness.pid > 0) {
        kill(witness.pid, SIGKILL);
        waitpid(witness.pid, NULL, 0);
    }
}

/* Returns the program's pid, or -1 with errno set. It starts with the signal state that we had. */
static pid_t start_program(char *const *command, const sigset_t *mask, sighandler_t on_child)
{
    pid_t parent = getpid();
    int failure[2], error = 0;

    if (pipe2(failure, O_CLOEXEC) != 0)
        return -1;
    pid_t pid = fork();
    if (pid == 0) {
        /* SIGKILL cannot be passed on in any other way. */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, mask, NULL);
        if (getppid() == parent)
            execvp(command[0], command);
        error = errno;
        _exit(write(failure[1], &error, sizeof error) > 0 ? 127 : 126);
    }
    if (pid < 0)
        error = errno;
    close(failure[1]);
    if (pid > 0 && read(failure[0], &error, sizeof error) > 0) {
        waitpid(pid, NULL, 0);
        pid = -1;
    }
    close(failure[0]);
    errno = error;
    return pid;
}

static struct rs_ending follow(pid_t program, const sigset_t *watched)
{
    /* Started after the program, it has seen no signal that the program has not. */
    struct witness witness = start_witness();
    struct timespec ended = {0};
    int status = 0;

    while (waitpid(program, &status, WNOHANG) == 0) {
        int number = sigwaitinfo(watched, NULL);

        /* A launcher may linger long after its ranks have died. */
        if (number == SIGTERM || number == SIGINT)
            clock_gettime(CLOCK_REALTIME, &ended);
        if (number > 0 && number != SIGCHLD &&
            (!witness_saw(witness, number) || getpgid(program) != getpgrp()))
            kill(program, number);
    }
    stop_witness(witness);
    if (ended.tv_sec == 0)
        clock_gettime(CLOCK_REALTIME, &ended);

    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    return (struct rs_ending){0, signal, signal ? 128 + signal : WEXITSTATUS(status), program,
                              ended.tv_sec * INT64_C(1000000000) + ended.tv_nsec};
}

struct rs_ending rs_process_run(char *const *command)
{
    sigset_t watched = watched_signals(), before;
    struct rs_ending ending;

    fflush(NULL);
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &watched, &before);
    pid_t program = start_program(command, &before, on_child);
    if (program < 0)
        ending = (struct rs_ending){.start_errno = errno, .status = errno == ENOENT ? 127 : 126};
    else
        ending = follow(program, &watched);
    /* What is still pending was meant for the program. */
    while (sigtimedwait(&watched, NULL, &(struct timespec){0}) > 0)
        continue;
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return ending;
}

int rs_process_end_alike(struct rs_ending ending)
{
    sigset_t one;

    if (!ending.signal)
        return ending.status;
    fflush(NULL);
    /* A core file of ours would overwrite the program's. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    prctl(PR_SET_DUMPABLE, 0);
    signal(ending.signal, SIG_DFL);
    sigemptyset(&one);
    sigaddset(&one, ending.signal);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    raise(ending.signal);
    return ending.status;
}
