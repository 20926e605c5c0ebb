#include "probes/strict/watch.h"

#include "probes/harness/clock.h"
#include "probes/harness/job.h"
#include "probes/harness/log.h"
#include "probes/harness/stack.h"
#include "probes/strict/orders.h"
#include "probes/strict/tasks.h"
#include "probes/strict/transfers.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SAMPLE_SIGNAL (SIGRTMIN + 5)

/* A thread that polls less often than this, in a second of CPU time, does work in between. */
#define SPINNING_POLLS 100000

enum { MAX_WAITERS = 256, MAX_LOGGED_WAITERS = 8 };

typedef struct {
    int64_t moves;
    int64_t polls;
    double since;
    double cpu;
    int64_t first_polls; /* at `since`, as is the next */
    double first_cpu;
} Seen;

static Waiter waiters[MAX_WAITERS];
static Seen seen[MAX_WAITERS];
static pthread_key_t release_key;
static Threads before_init;
static Threads after_init;
static bool multiple;
static atomic_bool finished;
static pthread_mutex_t logging = PTHREAD_MUTEX_INITIALIZER;
static Stack sampled_stack;
static atomic_bool sampled;
static atomic_bool buffering;

static int own_tid(void)
{
    return (int)syscall(SYS_gettid);
}

static void release_slot(void *waiter)
{
    ((Waiter *)waiter)->count = 0;
    ((Waiter *)waiter)->tid = 0;
}

Waiter *watch_self(void)
{
    static _Thread_local Waiter *mine;
    static Waiter unwatched;
    for (int i = 0; !mine && i < MAX_WAITERS; i++) {
        if (atomic_compare_exchange_strong(&waiters[i].tid, &(int){0}, own_tid())) {
            mine = &waiters[i];
            pthread_setspecific(release_key, mine);
        }
    }
    return mine = mine ? mine : &unwatched;
}

/* Under MPI_THREAD_MULTIPLE, a thread that is busy elsewhere may yet make the awaited call. */
static bool has_active_thread(const Threads *waiting)
{
    static Threads now;
    list_threads(&now);
    for (int i = 0; i < now.count; i++) {
        int tid = now.tids[i];
        bool of_library = has_thread(&after_init, tid) && !has_thread(&before_init, tid);
        if (tid != own_tid() && !of_library && !has_thread(waiting, tid) && !is_parked(tid))
            return true;
    }
    return false;
}

static void record_frames(Record *record, const Stack *stack)
{
    char program[PATH_MAX] = "";
    (void)!readlink("/proc/self/exe", program, sizeof program - 1);
    record_open_array(record, "frames");
    for (int i = 0; i < stack->depth; i++) {
        Dl_info place;
        struct link_map *module = NULL;
        char frame[PATH_MAX + 32];
        if (!dladdr1(stack->frames[i], &place, (void **)&module, RTLD_DL_LINKMAP))
            continue;
        snprintf(frame, sizeof frame, "%s+%#zx", *module->l_name ? module->l_name : program,
                 (size_t)stack->frames[i] - 1 - module->l_addr);
        record_text(record, NULL, frame);
    }
    record_close(record);
}

static void drop_frames_inside_mpi(Stack *stack)
{
    int first = 0;
    for (int i = 0; i < stack->depth; i++) {
        Dl_info place;
        if (dladdr(stack->frames[i], &place) && strstr(place.dli_fname, "libmpidiag-strict.so"))
            first = i + 1;
    }
    stack->depth = (int)fmin(stack->depth - first, 12);
    memmove(stack->frames, stack->frames + first, sizeof(void *) * (size_t)stack->depth);
}

void watch_record_stack(Record *record, Stack *stack)
{
    drop_frames_inside_mpi(stack);
    record_frames(record, stack);
}

void watch_record_own_stack(Record *record)
{
    Stack stack;
    stack_capture(&stack, 0);
    watch_record_stack(record, &stack);
}

static void on_sample(int number)
{
    (void)number;
    stack_capture(&sampled_stack, 2);
    sampled = true;
}

static void record_stack_of(Record *record, int tid)
{
    struct sigaction before;
    sigaction(SAMPLE_SIGNAL, NULL, &before);
    if (before.sa_handler != SIG_DFL && before.sa_handler != on_sample)
        return; /* the program uses this signal */
    sampled = false;
    sigaction(SAMPLE_SIGNAL, &(struct sigaction){.sa_handler = on_sample, .sa_flags = SA_RESTART},
              NULL);
    syscall(SYS_tgkill, getpid(), tid, SAMPLE_SIGNAL);
    for (double until = clock_now() + 0.5; !sampled && clock_now() < until;)
        clock_sleep(0.001);
    if (sampled)
        watch_record_stack(record, &sampled_stack);
}

/* As "0-3,8". Left out where that is too long, which the reader takes for all ranks. */
static void record_members(Record *record, const Members *members)
{
    char list[RECORD_MAX_TEXT] = "";
    size_t length = 0;
    for (int i = 0; i < members->count; i++) {
        int first = i;
        while (i + 1 < members->count && members->ranks[i + 1] == members->ranks[i] + 1)
            i++;
        if (length + 32 > sizeof list || members->ranks[first] < 0)
            return;
        length += (size_t)sprintf(list + length, "%s%d-%d", length ? "," : "",
                                  members->ranks[first], members->ranks[i]);
    }
    record_text(record, "members", list);
}

static void record_need(Record *record, const Need *need)
{
    static const char *const kinds[] = {"other", "send", "receive", "collective"};
    record_open_object(record, NULL);
    record_text(record, "kind", kinds[need->kind]);
    record_text(record, "origin", need->origin);
    record_int(record, "peer", need->peer);
    record_int(record, "tag", need->tag);
    record_int(record, "bytes", need->bytes);
    record_int(record, "comm", need->comm);
    if (need->has_root)
        record_int(record, "root", need->root);
    record_int(record, "sequence", need->sequence);
    record_flag(record, "sizes_differ", need->sizes_differ);
    record_flag(record, "converted", need->converted);
    record_flag(record, "needs_all", need->needs_all);
    if (need->members && need->peer == ANY)
        record_members(record, need->members);
    record_close(record);
}

static void log_state(const Threads *waiting)
{
    static Record record;
    log_begin(&record, waiting ? REC_BLOCKED : REC_MOVING);
    record_open_array(&record, "threads");
    for (int i = 0, logged = 0; waiting && i < MAX_WAITERS && logged < MAX_LOGGED_WAITERS; i++) {
        Waiter *waiter = &waiters[i];
        if (!waiter->tid || !has_thread(waiting, waiter->tid))
            continue;
        waiter->logged_moves = waiter->moves;
        logged++;
        record_open_object(&record, NULL);
        record_text(&record, "call", waiter->call);
        record_flag(&record, "polling", waiter->polling);
        record_open_array(&record, "needs");
        for (int j = 0; j < waiter->count; j++)
            record_need(&record, &waiter->needs[j]);
        record_close(&record);
        record_stack_of(&record, waiter->tid);
        record_close(&record);
    }
    record_close(&record);
    if (waiting) {
        groups_record_collectives(&record);
        bool whole = transfers_record(&record) && waiting->count <= MAX_LOGGED_WAITERS;
        record_flag(&record, "more_threads", !whole);
    }
    log_write(&record);
    log_flush();
}

/* The rate counts over the whole wait, since one look says little on a busy machine. */
static bool only_polls(const Waiter *waiter, Seen *last, bool stands, double now)
{
    int64_t polls = waiter->polls;
    double cpu = cpu_seconds(waiter->tid);
    stands = stands &&
             (double)(polls - last->first_polls) >= SPINNING_POLLS * (cpu - last->first_cpu) &&
             (double)(polls - last->polls) >= SPINNING_POLLS * (cpu - last->cpu) / 100 &&
             (polls > last->polls || now - last->since > job.stall || is_runnable(waiter->tid));
    last->polls = polls;
    last->cpu = cpu;
    if (!stands) {
        last->first_polls = polls;
        last->first_cpu = cpu;
    }
    return stands;
}

/* Lists the threads that have waited for the stall time. Returns whether any other thread moved. */
static bool look(Threads *waiting, double now)
{
    bool moved = false;
    waiting->count = 0;
    for (int i = 0; i < MAX_WAITERS; i++) {
        const Waiter *waiter = &waiters[i];
        int tid = waiter->tid;
        bool stands = waiter->moves == seen[i].moves;
        moved |= !stands;
        if (tid && waiter->polling)
            stands = only_polls(waiter, &seen[i], stands, now);
        seen[i].moves = waiter->moves;
        if (!stands || !waiter->count)
            seen[i].since = now;
        else if (tid && now - seen[i].since >= job.stall * (waiter->polling ? 2 : 1))
            waiting->tids[waiting->count++] = tid;
    }
    return moved;
}

void watch_note_other_call(const Waiter *waiter)
{
    if (!waiter->polling || !waiter->count || waiter->moves != waiter->logged_moves)
        return;
    static Record record;
    pthread_mutex_lock(&logging);
    log_begin(&record, REC_GAVE_UP);
    log_write(&record);
    log_flush();
    pthread_mutex_unlock(&logging);
}

bool watch_buffers(void)
{
    return atomic_load_explicit(&buffering, memory_order_relaxed);
}

static void *watch_program(void *unused)
{
    (void)unused;
    static Threads waiting;
    double period = fmin(0.1, job.stall / 10);
    int quiet_looks = 0;
    bool blocked = false;
    for (int64_t looks = 0;; looks++) {
        clock_sleep(period);
        bool moved = look(&waiting, (double)looks * period);
        bool quiet = waiting.count && !moved && !(multiple && has_active_thread(&waiting));
        quiet_looks = quiet ? quiet_looks + 1 : 0;
        pthread_mutex_lock(&logging);
        if (!finished && blocked != (quiet_looks >= 3)) {
            blocked = !blocked;
            log_state(blocked ? &waiting : NULL);
        }
        bool done = finished;
        /* Seldom, since every rank that waits asks the shared file system. */
        if (blocked && !buffering && looks % 5 == 0)
            buffering = orders_say_buffer();
        pthread_mutex_unlock(&logging);
        if (done)
            return NULL;
    }
}

void watch_prepare(void)
{
    pthread_key_create(&release_key, release_slot);
    list_threads(&before_init);
}

void watch_start(bool thread_multiple)
{
    multiple = thread_multiple;
    list_threads(&after_init);
    stack_init(NULL);
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    if (pthread_create(&thread, NULL, watch_program, NULL) == 0)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void watch_finish(void)
{
    Record record;
    pthread_mutex_lock(&logging);
    finished = true;
    log_begin(&record, REC_END);
    log_write(&record);
    pthread_mutex_unlock(&logging);
}

bool watch_has_finished(void)
{
    return finished;
}
