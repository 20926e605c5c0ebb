#include "probes/harness/agree.h"

#include <math.h>

enum { MAX_VALUES = 8, EAGER_POLLS = 200 };

MPI_Comm harness_comm = MPI_COMM_WORLD;

void await_request(MPI_Request *request, WaitStyle style)
{
    if (style == WAIT_BUSY) {
        probe_check(MPI_Wait(request, MPI_STATUS_IGNORE));
        return;
    }
    double began = clock_now();
    for (int done = 0, polls = 0;; polls++) {
        probe_check(MPI_Test(request, &done, MPI_STATUS_IGNORE));
        if (done)
            return;
        progress_poll();
        /* Libraries look at slow transports only every few calls, so poll in bursts. */
        if (polls > EAGER_POLLS && polls % 8 == 0)
            clock_sleep(fmin((clock_now() - began) / 8, 0.005));
    }
}

static void receive_values(double *values, int count, int peer, WaitStyle style)
{
    MPI_Request request;
    int bytes = count * (int)sizeof *values;
    CALL_WITH(peer, bytes, MPI_Irecv, values, count, MPI_DOUBLE, peer, HARNESS_TAG, harness_comm,
              &request);
    progress_call(style == WAIT_BUSY ? "MPI_Wait" : "MPI_Test", peer, bytes);
    await_request(&request, style);
}

static void send_values(const double *values, int count, int peer)
{
    CALL_WITH(peer, count * (int64_t)sizeof *values, MPI_Send, values, count, MPI_DOUBLE, peer,
              HARNESS_TAG, harness_comm);
}

void agree_max(double *values, int count, WaitStyle style)
{
    progress.epoch++;
    int bit = 1;
    for (; bit < job.ranks && !(job.rank & bit); bit *= 2) {
        if (job.rank + bit >= job.ranks)
            continue;
        double theirs[MAX_VALUES];
        receive_values(theirs, count, job.rank + bit, style);
        for (int i = 0; i < count; i++)
            values[i] = fmax(values[i], theirs[i]);
    }
    if (job.rank > 0) {
        send_values(values, count, job.rank - bit);
        receive_values(values, count, job.rank - bit, style);
    }
    for (bit /= 2; bit > 0; bit /= 2)
        if (job.rank + bit < job.ranks)
            send_values(values, count, job.rank + bit);
    progress.epoch++;
}

bool agree_any(bool mine)
{
    double value = mine;
    agree_max(&value, 1, WAIT_POLITE);
    return value > 0;
}

void agree_meet(void)
{
    agree_any(false);
}
