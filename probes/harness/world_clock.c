#include "probes/harness/world_clock.h"

#include "probes/harness/agree.h"

#include <math.h>

enum { TRIPS = 6, TAG_CLOCK = HARNESS_TAG + 1 };

static double offset;
static double error_bound;

double world_clock_now(void)
{
    return clock_now() + offset;
}

static void tell_time(int child)
{
    for (int trip = 0; trip < TRIPS; trip++) {
        CALL_WITH(child, 0, MPI_Recv, NULL, 0, MPI_BYTE, child, TAG_CLOCK, harness_comm,
                  MPI_STATUS_IGNORE);
        double answer[] = {world_clock_now(), error_bound};
        CALL_WITH(child, sizeof answer, MPI_Send, answer, 2, MPI_DOUBLE, child, TAG_CLOCK,
                  harness_comm);
    }
}

/* The answer was read at some moment of the round trip, so the shortest trip says most. */
static void ask_time(int parent)
{
    error_bound = INFINITY;
    for (int trip = 0; trip < TRIPS; trip++) {
        double answer[2];
        double asked = clock_now();
        CALL_WITH(parent, 0, MPI_Send, NULL, 0, MPI_BYTE, parent, TAG_CLOCK, harness_comm);
        CALL_WITH(parent, sizeof answer, MPI_Recv, answer, 2, MPI_DOUBLE, parent, TAG_CLOCK,
                  harness_comm, MPI_STATUS_IGNORE);
        double half = (clock_now() - asked) / 2;
        if (half + answer[1] < error_bound) {
            error_bound = half + answer[1];
            offset = answer[0] - (asked + half);
        }
    }
}

double world_clock_sync(void)
{
    int bit = 1;
    while (bit < job.ranks && !(job.rank & bit))
        bit *= 2;
    if (job.rank > 0)
        ask_time(job.rank - bit);
    for (bit /= 2; bit > 0; bit /= 2)
        if (job.rank + bit < job.ranks)
            tell_time(job.rank + bit);
    return error_bound;
}
