/* Model in, findings and wanted experiments out. Nothing here does I/O, so it can judge an old run
 * again. */
#pragma once

#include "model/experiment.h"
#include "model/finding.h"
#include "model/result.h"
#include "model/run.h"

typedef struct {
    Run *run; /* a working copy, with what was inferred */
    Result *result;
    GPtrArray *findings;  /* the result's */
    GArray *experiments;  /* Experiment, the most urgent first */
    GPtrArray *set_aside; /* Node, sorted: the rest of the sweep should run without them */
    /* How the rules' work is joined. */
    GPtrArray *symptoms;        /* Symptom */
    GArray *causes;             /* Cause, the deeper ones first */
    GPtrArray *explicable;      /* Finding: no symptom of a step, yet a cause may account for it */
    GArray *obstacles;          /* Place: where no experiment should run */
    GArray *doubts;             /* Doubt */
    GPtrArray *unsettled;       /* Step: running its like again is up to an inquiry, or of no use */
    struct Standing *standings; /* by node */
} Diagnosis;

/* It borrows from the run. */
Diagnosis *diagnose(const Run *run);

/* One to which no rule was applied yet. */
Diagnosis *diagnosis_new(const Run *run);
void diagnosis_free(Diagnosis *diagnosis);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Diagnosis, diagnosis_free)
