/* Which message of a job's output is the cause of the others, and whom it points to. */
#pragma once

#include "model/finding.h"
#include "model/message.h"

/* NULL if none is a cause, or if nothing died and the job went on for long after them. */
const Match *root_cause_find(const GArray *matches);

/* Sets the finding's hosts and ranks from this match and those that bear it out. */
void root_cause_locate(Finding *finding, const GArray *matches, const Match *root);
