/* What one of the site's own checks gave on one node. All strings are interned. */
#pragma once

#include "model/speed.h"

typedef enum { CHECK_NOT_RUN, CHECK_PASSED, CHECK_WARNED, CHECK_FAILED } CheckGrade;

typedef struct {
    const char *name;
    CheckGrade grade;
    CheckGrade grade_on_retest;
    const char *ending; /* such as "exited with status 2" */
    const char *output; /* its last lines */
    int step;
    bool could_not_start; /* so it says nothing of the node */
} SiteCheck;

/* A figure that a check printed. More is better. */
typedef struct {
    const char *check;
    const char *title; /* "bandwidth (check gpu)", as which the history keeps it */
    double best;
    Expectation history;
} SiteMetric;
