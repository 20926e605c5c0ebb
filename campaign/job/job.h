/* "mpidiag job": why a user's job hangs, waits or died. */
#pragma once

#include "report/format.h"

typedef struct {
    const char *job;
    const char *out;   /* these three may be NULL */
    const char *state; /* of the nightly passes */
    const char *log;   /* the job's output, where SLURM does not know it */
    double seconds;
    bool may_hold; /* to watch a running job */
    Renderer *render;
} JobQuestion;

/* Writes a run directory and prints its report. Returns the exit code. */
int job_answer(const JobQuestion *question, GError **error);

/* Judges such a run directory. */
Document *job_judge(const char *dir, GError **error);
