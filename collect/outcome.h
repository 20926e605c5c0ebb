/* How a step ended, inferred from the plan, the logs, what they lack, and the launcher. */
#pragma once

#include "collect/model.h"

Outcome outcome_of(const Run *run, const StepLog *step);

/* The rank of which the launcher said first that it was killed, or NULL. */
const Rank *outcome_killed_rank(const StepLog *step);

/* Whether a signal from neither the launcher nor SLURM ended the rank. */
bool outcome_ended_by_stranger(const Rank *rank);

/* Whether the rank died of its own signal, an MPI error, or a call of exit. */
bool outcome_rank_failed(const Rank *rank);
