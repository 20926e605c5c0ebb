/* A logarithmic histogram of nanoseconds. Sixteen buckets per power of two put every
 * percentile within 3.2% of the true value; values under 16 are exact. It never allocates. */
#pragma once

#include <stdint.h>

enum { HISTOGRAM_BUCKETS = 16 * 45 };

typedef struct {
    uint64_t counts[HISTOGRAM_BUCKETS];
} Histogram;

/* Values past the last bucket (three days) count in it. */
void histogram_add(Histogram *histogram, uint64_t nanoseconds);

uint64_t histogram_total(const Histogram *histogram);

/* The middle of the bucket that holds the given share (0 to 1) of the values; 0 if empty. */
double histogram_percentile(const Histogram *histogram, double share);
