/* One sampler on each node of a running job, in a step that overlaps the job's own. */
#pragma once

#include "common/fields.h"

typedef struct {
    double seconds;
    bool may_hold; /* running threads, where the kernel refuses to sample them */
} Sampling;

/* Writes their logs into the run directory, and into `facts` what went wrong in starting them. It
 * fails only where that cannot be written. */
bool samplers_run(json_t *facts, Sampling how, const char *dir, GError **error);
