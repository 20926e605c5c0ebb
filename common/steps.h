/* What a step is for and how it was ended, each with its spelling in a run directory. */
#pragma once

#include "common/base.h"

typedef enum {
    STEP_SWEEP,
    STEP_TRIAL,
    STEP_RETEST,
    STEP_CLOSING, /* reads the nodes' counters at the end */
    STEP_RESUME,  /* goes on where its parent was aborted */
    STEP_CONTROL, /* repeats its parent in another way; only its probe's own rule judges it */
    STEP_FOREIGN, /* of a later release */
} StepKind;

/* Why the driver ended a step. */
typedef enum {
    ENDED_BY_ITSELF,
    ENDED_BY_SILENCE,
    ENDED_BY_RANK,
    ENDED_BY_DEADLINE,
    ENDED_BY_TIME_LIMIT,
    ENDED_BY_INTERRUPT,
    ENDED_BY_DEADLOCK,
    ENDED_BY_CONTROLLER, /* SLURM's did not answer, so it never began */
    ENDED_BY_FOREIGN,
} EndedBy;

extern const char *const step_kind_names[];
extern const char *const ended_by_names[];

/* The place of `name` among `names`, which end with NULL; the place of that NULL if it is none. */
unsigned name_index(const char *const *names, const char *name);
