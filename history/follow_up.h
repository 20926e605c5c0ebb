/* Follows findings from night to night: which are new, which are gone, and which nobody could
 * look at again. People hear of each change once, and of what stays open now and then. */
#pragma once

#include "history/news.h"
#include "model/result.h"

typedef struct {
    const char *now;
    double remind_after;       /* seconds */
    const GPtrArray *existing; /* the cluster's hosts; empty where SLURM did not say */
    const GArray *mutes;
} FollowUpTerms;

/* Dates tonight's findings, and adds those of `open` that were not tested again. It changes the
 * findings in `open`. Appends to `news`, an array of News. */
void follow_up(Result *night, const GPtrArray *open, FollowUpTerms terms, GArray *news);

/* Whether the next night has to settle it. A fault of the library is told once, for its build. */
bool follow_up_keeps_open(const Finding *finding);
