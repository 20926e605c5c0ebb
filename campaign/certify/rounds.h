/* Rounds of jobs, until no node is due and all that passed are known to reach each other. */
#pragma once

#include "campaign/certify/roster.h"

/* A dry run prints the first round, and an error that is set stops it at once.
 * Whether or not this fails, the candidates say
 * afterwards what can be relied on. */
bool rounds_run(Roster *roster, bool fenced, GError **error);
