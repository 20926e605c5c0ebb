/* Tells the ranks that a hang started with from those that only wait for them. */
#pragma once

#include "collect/model.h"

typedef struct {
    const Rank *rank;
    const Thread *thread; /* NULL for a rank that gave no account of itself */
} Stuck;

typedef struct {
    GArray *suspects;   /* Stuck; empty if the evidence singles nobody out */
    GArray *hindmost;   /* Stuck: those that got least far */
    const char *reason; /* why the suspects are suspects, as a clause */
    bool firm; /* they showed a sign of their own, which waiting for a peer does not give */
} Blame;

Blame blame_hang(const StepLog *step);
void blame_clear(Blame *blame);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Blame, blame_clear)
