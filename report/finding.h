/* One thing that a report says: what, where, the evidence, and what to try. */
#pragma once

#include "common/base.h"

/* In rising order of weight, so that the verdict is the maximum. */
typedef enum { SEVERITY_INFO, SEVERITY_WARN, SEVERITY_UNKNOWN, SEVERITY_FAIL } Severity;

#define CODE_NOT_CHECKED "not-checked"

typedef enum {
    RETEST_NONE,
    RETEST_INTERMITTENT,
    RETEST_CONFIRMED,
    RETEST_ISOLATED, /* confirmed, and it goes away without its suspects */
} RetestResult;

/* All strings are interned or static. */
typedef struct {
    int references;
    const char *code;
    Severity severity;
    const char *probe; /* NULL if it concerns the whole run */
    const char *cause; /* tells apart findings of one code that must not be merged; or NULL */
    GPtrArray *hosts;  /* the suspects only */
    GArray *ranks;     /* int: the suspects only, in the first of `steps` */
    const char *summary;
    GPtrArray *details; /* more sentences, for people */
    json_t *evidence;
    const char *advice;
    GArray *steps;      /* int: the ids of the steps in which it showed */
    GPtrArray *effects; /* Finding: those that it explains */
    RetestResult retest;
    Severity muted; /* what it would weigh if the site had not muted it; else SEVERITY_INFO */
    bool firm;      /* its suspects showed the fault themselves, so no link can be the cause */
} Finding;

Finding *finding_new(const char *code, Severity severity, const char *probe);
Finding *finding_ref(Finding *finding);
void finding_unref(Finding *finding);

/* `host` may be NULL, and `rank` negative. */
void finding_suspect(Finding *finding, const char *host, int rank);
void finding_detail(Finding *finding, const char *format, ...) G_GNUC_PRINTF(2, 3);
void finding_add_step(Finding *finding, int step);
bool finding_has_step(const Finding *finding, int step);

/* "n3 (rank 2)", or "" where nobody is singled out. */
const char *finding_where(const Finding *finding);

/* What its retests showed, as a sentence; "" where that does not apply. */
const char *finding_say_retest(const Finding *finding);

json_t *finding_to_json(const Finding *finding);
Finding *finding_from_json(const json_t *json);

/* "rank 2" or "ranks 0-3,7", cut with a count where that is long. Sorts the array. */
const char *say_ranks(GArray *ranks);

const char *severity_name(Severity severity);

/* Also of "pass". Whatever else, such as "untested", is unknown. */
Severity severity_from_name(const char *name);

/* As severity_name, but "pass" for info. */
const char *verdict_name(Severity severity);
int verdict_exit_code(Severity severity);
