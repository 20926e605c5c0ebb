/* For --hold: stops a running thread with PTRACE_SEIZE and PTRACE_INTERRUPT for the time of one
 * copy. No signal is involved, so the kernel lets it go on whenever and however its tracer ends. */
#include "probes/sampler/capture.h"

#include "probes/harness/clock.h"

#include <elf.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

/* A thread stops only once it gets a CPU, and never while it is stuck in the kernel. */
#define STOP_PATIENCE_SECONDS 0.5

#if defined(__x86_64__)
/* The thread may have entered a call just as it was asked to stop. These calls then fail with
 * EINTR, having done nothing, where all others are restarted. So they are restarted too. */
static void undo_interruption(pid_t tid, const struct user_regs_struct *saved)
{
    enum { RESTART_UNLESS_HANDLED = 514 }; /* the kernel's ERESTARTNOHAND */
    static const long calls[] = {
        SYS_epoll_wait,   SYS_epoll_pwait, SYS_rt_sigtimedwait, SYS_semop,   SYS_semtimedop,
        SYS_io_getevents, SYS_read,        SYS_readv,           SYS_write,   SYS_writev,
        SYS_recvfrom,     SYS_recvmsg,     SYS_sendto,          SYS_sendmsg, SYS_accept,
        SYS_accept4};
    for (size_t i = 0; (long)saved->rax == -EINTR && i < LENGTH(calls); i++)
        if ((long)saved->orig_rax == calls[i])
            ptrace(PTRACE_POKEUSER, tid, offsetof(struct user_regs_struct, rax),
                   (long)-RESTART_UNLESS_HANDLED);
}

static bool take_registers(Capture *capture)
{
    struct user_regs_struct r;
    if (ptrace(PTRACE_GETREGS, capture->tid, 0, &r) != 0)
        return false;
    undo_interruption(capture->tid, &r);
    const uint64_t ordered[REGISTERS] = {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp,
                                         r.r8,  r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15};
    memcpy(capture->registers, ordered, sizeof ordered);
    capture->pc = r.rip;
    return true;
}
#elif defined(__aarch64__)
static bool take_registers(Capture *capture)
{
    struct user_regs_struct r;
    if (ptrace(PTRACE_GETREGSET, capture->tid, NT_PRSTATUS, &(struct iovec){&r, sizeof r}) != 0)
        return false;
    memcpy(capture->registers, r.regs, sizeof r.regs);
    capture->registers[STACK_REGISTER] = r.sp;
    capture->pc = r.pc;
    return true;
}
#else
static bool take_registers(Capture *capture)
{
    (void)capture;
    errno = ENOSYS;
    return false;
}
#endif

/* WNOWAIT leaves a signal that caused the stop with the thread, should this process be killed. */
static bool await_stop(pid_t tid, siginfo_t *stop)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    for (double until = clock_now() + STOP_PATIENCE_SECONDS; clock_now() < until;) {
        stop->si_pid = 0;
        if (waitid(P_PID, (id_t)tid, stop, WSTOPPED | WNOHANG | WNOWAIT | __WALL) != 0)
            return false;
        if (stop->si_pid)
            return true;
        sigtimedwait(&child, NULL, &(struct timespec){.tv_nsec = 5000000});
    }
    errno = ETIMEDOUT;
    return false;
}

/* It has a thread to itself, as only a tracer's end frees a tracee that has not stopped yet. */
static void *hold_and_copy(void *data)
{
    Capture *capture = data;
    siginfo_t stop;
    double began = clock_now();
    if (ptrace(PTRACE_SEIZE, capture->tid, 0, 0) != 0 ||
        ptrace(PTRACE_INTERRUPT, capture->tid, 0, 0) != 0 || !await_stop(capture->tid, &stop)) {
        capture->problem = errno;
        return NULL;
    }
    capture->problem = take_registers(capture) && capture_copy_stack(capture) ? 0 : errno;
    bool for_a_signal = stop.si_status >> 8 == 0;
    ptrace(PTRACE_DETACH, capture->tid, 0, (long)(for_a_signal ? stop.si_status : 0));
    capture->held_seconds = clock_now() - began;
    return NULL;
}

int capture_by_holding(Capture *capture)
{
    pthread_t tracer;
    int problem = pthread_create(&tracer, NULL, hold_and_copy, capture);
    if (problem)
        return problem;
    pthread_join(tracer, NULL);
    return capture->problem;
}
