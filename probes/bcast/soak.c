#include "probes/bcast/soak.h"

#include "probes/harness/agree.h"
#include "probes/harness/pauses.h"

#include <math.h>

enum { MAX_BATCH = 4096 };

/* A soak whose memory has grown by so much goes on until it has the samples to tell a leak. */
enum { LEAK_BYTES = 4 << 20 };

/* So does one whose ranks differ by so much: on a busy node the first cycle has most calls. */
enum { APART_BYTES = 16 << 20 };

Soak soak;

static double met_at;
static double asleep_before;

void soak_begin(void)
{
    soak.memory = job.memory / job.ranks_per_node;
    soak.began = met_at = clock_now();
    asleep_before = pauses_time_asleep();
}

double soak_meet(double took, bool may_be_long)
{
    double now = clock_now();
    double asleep = pauses_time_asleep();
    if (asleep - asleep_before > STALL_SECONDS / 2)
        pauses_note(asleep - asleep_before);
    enum { TOOK, ELAPSED, GAINED, HELD_UP, MOST_RSS, MINUS_LEAST_RSS };
    double agreed[] = {
        [TOOK] = took,
        [ELAPSED] = now - soak.began,
        [GAINED] = (double)(soak.rss - soak.first_rss),
        [HELD_UP] = may_be_long ? asleep - asleep_before : now - met_at,
        [MOST_RSS] = (double)soak.rss,
        [MINUS_LEAST_RSS] = -(double)soak.rss,
    };
    asleep_before = asleep;
    met_at = now;
    agree_max(agreed, COUNT_OF(agreed), WAIT_BUSY);
    if (may_be_long)
        met_at = clock_now();
    soak.elapsed = agreed[ELAPSED];
    soak.memory_capped = agreed[GAINED] > soak.memory;
    soak.growing =
        agreed[GAINED] > LEAK_BYTES || agreed[MOST_RSS] + agreed[MINUS_LEAST_RSS] > APART_BYTES;
    soak.stalled |= agreed[HELD_UP] > STALL_SECONDS;
    return agreed[TOOK];
}

void soak_end_batch(Pace *pace, double took, int bytes)
{
    double seconds = fmax(soak_meet(took, false), 1e-9);
    pace->calls += pace->batch;
    pace->seconds += seconds;
    pace->best_rate = fmax(pace->best_rate, pace->batch / seconds);

    double in_time = BATCH_SECONDS * pace->batch / seconds;
    double in_memory = soak.memory / 16 / (bytes + QUEUE_ENTRY_BYTES);
    double next = fmin(fmin(in_time, 4.0 * pace->batch), fmin(in_memory, MAX_BATCH));
    pace->batch = (int)fmax(next, 2);
}

void soak_record_rate(Record *record, const char *name, Pace *pace)
{
    if (pace->best_rate > 0)
        record_real(record, name, pace->best_rate);
    pace->best_rate = 0;
}
