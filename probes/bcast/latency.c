#include "probes/bcast/latency.h"

#include "probes/bcast/soak.h"
#include "probes/harness/agree.h"
#include "probes/harness/pattern.h"
#include "probes/harness/world_clock.h"

#include <math.h>
#include <sched.h>

enum { SMALL_BYTES = 8, MOST_ROUNDS = 16, LARGE_EVERY = 4 };

static Histogram small;
static Histogram large;

static void time_one(Histogram *times, unsigned char *pool, unsigned char *incoming, int bytes)
{
    static uint64_t key;
    size_t window = pattern_window(++key);
    unsigned char *buffer = job.rank == 0 ? pool + window : incoming;

    /* The root leaves a meeting first, and gives the others as long as one takes. */
    double ignored = 0;
    agree_max(&ignored, 1, WAIT_BUSY);
    double met = clock_now();
    agree_max(&ignored, 1, WAIT_BUSY);
    for (double until = clock_now() + fmin(clock_now() - met, 0.001);
         job.rank == 0 && clock_now() < until;)
        sched_yield();

    double began = world_clock_now();
    CALL_WITH(0, bytes, MPI_Bcast, buffer, bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
    double moments[] = {world_clock_now(), job.rank == 0 ? began : -INFINITY};
    agree_max(moments, COUNT_OF(moments), WAIT_BUSY);
    pattern_check(buffer, window, (size_t)bytes, 0);
    histogram_add(times, (uint64_t)(1e9 * (moments[0] - moments[1])));
}

void latency_measure(double seconds, unsigned char *pool, unsigned char *incoming, int large_bytes)
{
    double until = soak.elapsed + seconds;
    progress_phase_again("timing to the last rank", false);
    world_clock_sync();
    for (int round = 0; round == 0 || (round < MOST_ROUNDS && soak.elapsed < until); round++) {
        time_one(&small, pool, incoming, SMALL_BYTES);
        if (large_bytes && round % LARGE_EVERY == 0)
            time_one(&large, pool, incoming, large_bytes);
        soak_meet(0, true);
    }
}

void latency_record(Record *record)
{
    if (job.rank == 0) {
        record_histogram(record, "small_to_last", &small);
        record_histogram(record, "large_to_last", &large);
    }
    small = large = (Histogram){0};
}
