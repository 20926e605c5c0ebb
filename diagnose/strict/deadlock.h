/* Who waits for whom among the ranks of a program under strict. */
#pragma once

#include "model/step.h"

typedef enum {
    DEADLOCK_NONE,
    DEADLOCK_STANDSTILL, /* every rank waits, but nothing proves that they always will */
    DEADLOCK_REAL,       /* buffering could not have saved it */
    DEADLOCK_UNSAFE_SEND,
} DeadlockKind;

typedef struct {
    const Rank *rank;
    const Need *need;
    const Rank *awaited; /* NULL if that is unknown */
} Link;

typedef struct {
    DeadlockKind kind;
    GArray *chain; /* Link: a cycle, or else a path to a rank that has ended */
    bool is_cycle;
    bool without_polls; /* some ranks stay stuck even if every loop of polls gives up */
    int bystanders;     /* other ranks that wait */
    GArray *basis;      /* int: by rank, the number of the record that this rests on, or BASIS_ */
} Deadlock;

/* In time that grows with the ranks, their needs and the sizes of their distinct communicators. */
Deadlock deadlock_find(const Step *step);
void deadlock_clear(Deadlock *deadlock);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Deadlock, deadlock_clear)

/* Sentences on the first few ranks that wait. */
GPtrArray *strict_say_waits(const Step *step);
