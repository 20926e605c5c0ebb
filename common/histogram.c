#include "common/histogram.h"

enum { STEP_BITS = 4, STEPS = 1 << STEP_BITS };

void histogram_add(Histogram *histogram, uint64_t nanoseconds)
{
    uint64_t bucket = nanoseconds;
    if (nanoseconds >= STEPS) {
        uint64_t shift = (uint64_t)(63 - __builtin_clzll(nanoseconds) - STEP_BITS);
        bucket = shift * STEPS + (nanoseconds >> shift);
    }
    histogram->counts[bucket < HISTOGRAM_BUCKETS ? bucket : HISTOGRAM_BUCKETS - 1]++;
}

uint64_t histogram_total(const Histogram *histogram)
{
    uint64_t total = 0;
    for (int bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
        total += histogram->counts[bucket];
    return total;
}

static double bucket_middle(int bucket)
{
    if (bucket < STEPS)
        return bucket;
    uint64_t width = UINT64_C(1) << (bucket / STEPS - 1);
    return (double)((uint64_t)(STEPS + bucket % STEPS) * width) + (double)(width - 1) / 2;
}

double histogram_percentile(const Histogram *histogram, double share)
{
    double wanted = share * (double)histogram_total(histogram);
    uint64_t seen = 0;
    for (int bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
        seen += histogram->counts[bucket];
        if (seen > 0 && (double)seen >= wanted)
            return bucket_middle(bucket);
    }
    return 0;
}
