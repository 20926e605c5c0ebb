/* A process whose threads are always in blocking calls that any stop or signal would spoil. It ends
 * when the file "stop" appears, and prints how many of them returned oddly. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <unistd.h>

enum { BLOCK = 8 << 20 };

static atomic_int odd;
static int pipe_ends[2];
static int socket_ends[2];
static char block[BLOCK];

static void expect(const char *call, long result, long right)
{
    if (result != right && odd++ < 10)
        fprintf(stderr, "%s returned %ld\n", call, result);
}

/* So that each call is also met on its way in. */
static void compute(void)
{
    for (volatile int i = 0; i < 20000; i++)
        ;
}

static void *write_pipe(void *unused)
{
    for (;; compute())
        expect("write", write(pipe_ends[1], block, BLOCK), BLOCK);
    return NULL;
}

static void *read_pipe(void *unused)
{
    static char bytes[1 << 16];
    for (;;)
        expect("read", read(pipe_ends[0], bytes, sizeof bytes) > 0, 1);
    return NULL;
}

static void *send_socket(void *unused)
{
    for (;; compute())
        expect("send", send(socket_ends[0], block, BLOCK, 0), BLOCK);
    return NULL;
}

static void *receive_socket(void *unused)
{
    static char bytes[BLOCK];
    for (;; compute())
        expect("recv", recv(socket_ends[1], bytes, BLOCK, MSG_WAITALL), BLOCK);
    return NULL;
}

static void *read_zeros(void *unused)
{
    static char bytes[BLOCK];
    FILE *zeros = fopen("/dev/zero", "re");
    for (;; usleep(2000))
        expect("read of /dev/zero", read(fileno(zeros), bytes, BLOCK), BLOCK);
    return NULL;
}

static void wait_in_every_way(int events)
{
    const struct timespec moment = {.tv_nsec = 100000};
    struct epoll_event event;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR2);
    expect("epoll_wait", epoll_wait(events, &event, 1, 1), 0);
    compute();
    expect("epoll_pwait", epoll_pwait(events, &event, 1, 1, NULL), 0);
    compute();
    expect("nanosleep", nanosleep(&moment, NULL), 0);
    expect("clock_nanosleep", clock_nanosleep(CLOCK_MONOTONIC, 0, &moment, NULL), 0);
    expect("ppoll", ppoll(NULL, 0, &moment, NULL), 0);
    expect("pselect", pselect(0, NULL, NULL, NULL, &moment, NULL), 0);
    compute();
    expect("sigtimedwait", sigtimedwait(&signals, NULL, &moment) < 0 ? errno : 0, EAGAIN);
}

int main(void)
{
    void *(*const roles[])(void *) = {write_pipe, read_pipe, send_socket, receive_socket,
                                      read_zeros};
    if (pipe(pipe_ends) != 0 || socketpair(AF_UNIX, SOCK_STREAM, 0, socket_ends) != 0)
        return EXIT_FAILURE;
    for (size_t i = 0; i < sizeof roles / sizeof *roles; i++)
        pthread_create(&(pthread_t){0}, NULL, roles[i], NULL);
    dprintf(STDOUT_FILENO, "ready\n");
    for (int events = epoll_create1(0); access("stop", F_OK) != 0; compute())
        wait_in_every_way(events);
    dprintf(STDOUT_FILENO, "%d wrong\n", odd);
    _exit(odd != 0);
}
