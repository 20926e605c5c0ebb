/* What each thread of the program waits for, and a thread that logs it when that lasts. It calls
 * no MPI and ends nothing: mpidiag reads the logs of all ranks, and decides. */
#pragma once

#include "probes/harness/record.h"
#include "probes/harness/stack.h"
#include "probes/strict/groups.h"

#include <stdatomic.h>
#include <stdbool.h>

enum { MAX_NEEDS = 8, ANY = -1 };

typedef enum { NEED_OTHER, NEED_SEND, NEED_RECEIVE, NEED_COLLECTIVE } NeedKind;

typedef struct {
    NeedKind kind;
    bool converted; /* a standard-mode send or a collective, which buffering could have let go */
    bool has_root;
    int root;          /* in its communicator */
    bool needs_all;    /* a collective that no rank can leave before all have come */
    bool sizes_differ; /* between the ranks of a collective */
    int64_t sequence;  /* of a collective among those of its communicator, from 1 */
    int peer;          /* in MPI_COMM_WORLD, or ANY */
    int tag;
    uint32_t comm;
    int64_t bytes;
    const Members *members;
    const char *origin; /* the call that began the operation */
} Need;

static inline bool needs_are_alike(const Need *a, const Need *b)
{
    return a->kind == b->kind && a->peer == b->peer && a->tag == b->tag && a->comm == b->comm;
}

typedef struct {
    _Alignas(128) _Atomic int64_t moves;
    _Atomic int64_t polls;
    _Atomic int64_t logged_moves; /* `moves`, when it was last logged as waiting */
    atomic_int count; /* of needs, any one of which lets the thread go on; 0 outside MPI */
    atomic_bool polling;
    atomic_int tid; /* 0 for a free slot */
    const char *call;
    Need needs[MAX_NEEDS];
} Waiter;

/* Before MPI_Init, so that the threads that it starts can be told from the program's. */
void watch_prepare(void);
void watch_start(bool thread_multiple);

/* Stops the watcher and logs the end. */
void watch_finish(void);
bool watch_has_finished(void);

/* Whether mpidiag has asked to let go of all that buffering could have let go. */
bool watch_buffers(void);

/* The calling thread's slot. */
Waiter *watch_self(void);

/* The thread makes a call that is no poll. If it was logged as polling, it has given that up. */
void watch_note_other_call(const Waiter *waiter);

/* Adds the calling thread's stack to a record, as "frames". */
void watch_record_own_stack(Record *record);
void watch_record_stack(Record *record, Stack *stack);
