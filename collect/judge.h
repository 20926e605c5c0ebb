/* Turns the model into a document. Rules do no I/O, so they can judge an old run again. */
#pragma once

#include "collect/culprits.h"
#include "report/document.h"

/* Beyond this many of one code, further culprits add nothing for a reader. */
enum { MAX_CULPRITS = 200 };

/* A retest that would settle something. */
typedef struct {
    const char *probe;
    GPtrArray *hosts;
    const char *argument;  /* for the probe, or NULL */
    const StepLog *parent; /* the step whose shape it repeats, or NULL */
    bool repeatable;       /* more of the same adds evidence */
} Wish;

typedef struct {
    const Run *run;
    const Cluster *cluster;
    const json_t *nodes; /* as in the summary */
    GPtrArray *findings;
    GPtrArray *wishes;
} Judge;

Document *judge_run(const Run *run);

/* An array of Wish that owns them. They borrow from the run. */
GPtrArray *judge_wishes(const Run *run);

/* For rules: adds a finding to be filled in. `step` is NULL for one about the whole run. */
Finding *judge_add(Judge *judge, const char *code, Severity severity, const StepLog *step);

/* The same, with the culprit's hosts as suspects and its pairs as evidence. */
Finding *judge_add_culprit(Judge *judge, const char *code, Severity severity,
                           const Culprit *culprit);

/* For rules: lists something as not checked. `probe` may be NULL. */
Finding *judge_not_checked(Judge *judge, const char *probe, const char *summary);

/* The first finding so far with this code, or NULL. */
Finding *judge_find(const Judge *judge, const char *code);

Wish *judge_wish(Judge *judge, const char *probe, const GPtrArray *hosts, const char *argument);
void wish_free(Wish *wish);
