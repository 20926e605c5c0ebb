#include "launch/interrupt.h"

#include <poll.h>
#include <signal.h>
#include <stddef.h>

static volatile sig_atomic_t received;

static void remember(int number)
{
    if (!received && number != SIGPIPE)
        received = number;
}

void interrupt_catch(void)
{
    /* SIGPIPE is caught, not ignored, because children would inherit that. */
    static const int caught[] = {SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGPIPE};
    for (size_t i = 0; i < sizeof caught / sizeof *caught; i++) {
        struct sigaction before;
        sigaction(caught[i], NULL, &before);
        if (caught[i] != SIGHUP || before.sa_handler != SIG_IGN) /* nohup */
            sigaction(caught[i],
                      &(struct sigaction){.sa_handler = remember, .sa_flags = SA_RESTART}, NULL);
    }
}

int interrupt_signal(void)
{
    return received;
}

void interrupt_sleep(double seconds)
{
    poll(NULL, 0, (int)(seconds * 1000));
}
