/* Who waits for whom among the ranks of a program under strict. */
#pragma once

#include "collect/model.h"

typedef enum {
    DEADLOCK_NONE,
    DEADLOCK_STANDSTILL, /* every rank waits, but nothing proves that they always will */
    DEADLOCK_REAL,       /* buffering could not have saved it */
    DEADLOCK_UNSAFE_SEND,
} DeadlockKind;

typedef struct {
    const Rank *rank;
    const json_t *thread; /* of its REC_BLOCKED */
    const json_t *need;
    const Rank *awaited; /* NULL if that is unknown */
} Link;

typedef struct {
    DeadlockKind kind;
    GArray *chain; /* Link: a cycle, or else a path to a rank that has ended */
    bool is_cycle;
    int bystanders; /* other ranks that wait */
    json_t *basis;  /* by rank, the number of the REC_BLOCKED that this rests on, or -1 */
} Deadlock;

/* From each rank's latest state, or from the basis in the step's exit record. */
Deadlock deadlock_find(const StepLog *step);
void deadlock_clear(Deadlock *deadlock);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Deadlock, deadlock_clear)
