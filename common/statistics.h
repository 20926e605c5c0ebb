/* Order statistics of a GArray of double. Each sorts the array, and gives NAN for an empty one. */
#pragma once

#include "common/base.h"

GArray *values_new(void);
void values_add(GArray *values, double value);

double values_median(GArray *values);

/* The value nearest to that share (0 to 1) of the way from the lowest to the highest. */
double values_quantile(GArray *values, double share);

/* The width of the middle half, as a share of the median. */
double values_spread(GArray *values);
