/* A retest that would settle something. */
#pragma once

#include "model/step.h"

typedef struct {
    const ProbeKind *probe;
    GPtrArray *nodes;     /* Node, sorted */
    const char *argument; /* for the probe, or "" */
    const Step *parent;   /* the step whose shape it repeats, or NULL */
    const char *rail;     /* to keep MPI to, or NULL */
    bool first;           /* no retest, but the rail's first test */
    bool expects_failure; /* so it may be quick to call a stall */
    bool alone;           /* it measures speed, so nothing may run beside it */
    double duration;      /* in place of its parent's; or 0 */
} Experiment;
