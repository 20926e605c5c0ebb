/* What a figure usually is: the first healthy values of it, and no later ones. So neither bad
 * nights nor slow drift can move it; only staff can. */
#pragma once

#include "model/result.h"

enum { BASELINE_VALUES = 20 };

typedef struct {
    guint learning_nights;
    double slow_below;
    double latency_factor;
} BaselineTerms;

/* As speeds, which for a latency are inverses. Both are 0 while it is still learning. */
typedef struct {
    double usual;
    double floor; /* below it is worse than both the usual and the worst tenth of the values */
} BaselineLimits;

/* Whether the node's figures and facts may count as healthy ones. NULL gives false. */
bool baseline_admits(const NodeVerdict *verdict);

/* For each kind of link, its median figures between nodes that are admitted. */
Value *baseline_link_medians(const Result *result);

BaselineLimits baseline_limits(const GArray *values, const char *figure, BaselineTerms terms);
