/* Turns the model into a document. Rules do no I/O, so they can judge an old run again. */
#pragma once

#include "collect/model.h"
#include "report/document.h"

typedef struct {
    const Run *run;
    GPtrArray *findings;
} Judge;

Document *judge_run(const Run *run);

/* For rules: adds a finding to be filled in. `step` is NULL for one about the whole run. */
Finding *judge_add(Judge *judge, const char *code, Severity severity, const StepLog *step);

/* For rules: lists something as not checked. `probe` may be NULL. */
Finding *judge_not_checked(Judge *judge, const char *probe, const char *summary);
