/* cli/signals.c: ends on a signal without leaving temporary files. */
#include "base/leftovers.h"
#include "cli/cli.h"

#include <signal.h>

static void end(int number)
{
    rs_leftovers_remove();
    signal(number, SIG_DFL);
    raise(number);
}

static void go_on(int number)
{
    (void)number;
}

/* What the caller ignores stays ignored. A handler, unlike SIG_IGN, does not reach a program that
 * we start. */
static void handle(int number, void (*handler)(int))
{
    struct sigaction before;

    if (sigaction(number, NULL, &before) == 0 && before.sa_handler == SIG_DFL)
        sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, NULL);
}

void rs_cli_handle_signals(void)
{
    static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM, SIGXCPU};

    for (size_t i = 0; i < RS_COUNT(endings); i++)
        handle(endings[i], end);
    /* A write past `ulimit -f` then fails like one to a full disk. */
    handle(SIGXFSZ, go_on);
}
