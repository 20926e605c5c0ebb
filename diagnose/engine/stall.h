/* Tells the ranks that a hang started with from those that only wait for them. */
#pragma once

#include "diagnose/engine/statements.h"

typedef struct {
    const Rank *rank;
    const Thread *thread; /* NULL for a rank that gave no account of itself */
} Stuck;

typedef struct {
    GArray *suspects;   /* Stuck; empty if the evidence singles nobody out */
    GArray *hindmost;   /* Stuck: those that got least far */
    const char *reason; /* why the suspects are suspects, as a clause */
    Sign sign;
} Stall;

Stall stall_examine(const Step *step);
void stall_clear(Stall *stall);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Stall, stall_clear)

/* A new list of Node, the likeliest first, among which a dead link would explain the stall. */
GPtrArray *stall_leads(const Run *run, const Step *step, const Stall *stall);
