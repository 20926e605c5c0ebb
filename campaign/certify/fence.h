/* Drained nodes take no job, so they are resumed for their test, behind a reservation. Each change
 * is made in an order that leaves an unpassed node drained or fenced at every instant:
 * its reason is saved, it is fenced, it is resumed; it is drained again, the fence goes. */
#pragma once

#include "campaign/certify/roster.h"

/* Fences and resumes the listed nodes that are out of service, and takes over those of a certify
 * that was killed. Sets whether there are any. */
bool fence_raise(Roster *roster, bool *fenced, GError **error);

/* A node behind a fence that this certify will not lift cannot be given a pass: no user gets it. */
void fence_withhold_others(Roster *roster);

/* Drains the fenced nodes that have not passed, and lets the others go. */
bool fence_lift(Roster *roster, GError **error);
