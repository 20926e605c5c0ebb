/* One intercepted call, on its way through the core. */
#pragma once

#include "probes/strict/calls.h"
#include "probes/strict/watch.h"

typedef enum {
    SEND,
    RECEIVE,
    PEEK,
    SENDRECV,
    SENDRECV_REPLACE,
    WAIT,
    WAIT_ALL,
    WAIT_ANY,
    WAIT_SOME,
    TEST,
    TEST_ALL,
    TEST_ANY,
    TEST_SOME,
    CANCEL,
    FREE,
    EVERYONE, /* a collective that needs all of its ranks */
    COLLECTIVE,
    OPAQUE, /* waits for ranks that its arguments do not tell */
    BUFFERED_SEND,
    DETACH,
    LOCAL,
    INIT,
    ABORT,
    FINALIZE,
} Kind;

typedef struct {
    const char *name;
    Kind kind;
    CallId twin;
    const char *roles;
} Call;

typedef struct {
    const Call *call;
    const Word *arguments;
    MpiFunction *const *next;
    Waiter *waiter;
    MPI_Comm comm;
    Group *group;
    int64_t count;
    bool read_clock; /* the thread has, since its last call */
    MPI_Request *request;
    MPI_Comm *child;
} Visit;

static const Need unknown_need = {.kind = NEED_OTHER, .peer = ANY};

/* Tells the watcher that the thread waits for the first `count` needs in its slot. */
static inline void publish(const Visit *visit, int count, bool polling)
{
    Waiter *waiter = visit->waiter;
    waiter->call = visit->call->name;
    atomic_store_explicit(&waiter->polling, polling, memory_order_relaxed);
    atomic_store_explicit(&waiter->count, count, memory_order_release);
    atomic_store_explicit(&waiter->moves,
                          atomic_load_explicit(&waiter->moves, memory_order_relaxed) + 1,
                          memory_order_release);
}

static inline void wait_for(const Visit *visit, Need need)
{
    visit->waiter->needs[0] = need;
    publish(visit, 1, false);
}

static inline int pass_on(const Visit *visit)
{
    return call_with(visit->next[visit->call->twin], visit->arguments);
}
