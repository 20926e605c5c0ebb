/* A running job's memory, at sites where SLURM kills a job that has more than it asked for. */
#pragma once

#include "common/fields.h"

/* Under OverMemoryKill, adds to the job's facts the "enforced_limit" on each node, and the
 * "accounted_use" of the fullest. It starts nothing in the job. */
void slurm_add_enforced_memory(json_t *facts);
