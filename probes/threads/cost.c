#include "probes/threads/cost.h"

#include "probes/harness/agree.h"
#include "probes/harness/probe.h"
#include "probes/harness/traffic.h"

#include <math.h>

#define MOST_SECONDS 0.03

enum { TRIPS = 20, WINDOW = 64, TAG_COST = 7 };

static void pass(MPI_Comm pair, bool sends, char *flag)
{
    int me = 0;
    CALL(MPI_Comm_rank, pair, &me);
    if (sends)
        CALL(MPI_Send, flag, 1, MPI_CHAR, 1 - me, TAG_COST, pair);
    else
        CALL(MPI_Recv, flag, 1, MPI_CHAR, 1 - me, TAG_COST, pair, MPI_STATUS_IGNORE);
}

static void pass_window(MPI_Comm pair, bool leads)
{
    int64_t values[WINDOW] = {0};
    MPI_Request requests[WINDOW];
    MPI_Status statuses[WINDOW];
    for (int i = 0; i < WINDOW; i++) {
        if (leads)
            CALL(MPI_Isend, &values[i], 1, MPI_INT64_T, 1, TAG_COST, pair, &requests[i]);
        else
            CALL(MPI_Irecv, &values[i], 1, MPI_INT64_T, 0, TAG_COST, pair, &requests[i]);
    }
    CALL(MPI_Waitall, WINDOW, requests, statuses);
    char flag = 0;
    pass(pair, !leads, &flag);
}

static bool offers_window(MPI_Comm pair, bool allocated)
{
    static int64_t memory;
    void *base = NULL;
    MPI_Win window;
    progress_call(allocated ? "MPI_Win_allocate" : "MPI_Win_create", NO_PEER, sizeof memory);
    int code = allocated ? MPI_Win_allocate(sizeof memory, 1, MPI_INFO_NULL, pair, &base, &window)
                         : MPI_Win_create(&memory, sizeof memory, 1, MPI_INFO_NULL, pair, &window);
    int refused = code != MPI_SUCCESS;
    CALL(MPI_Allreduce, MPI_IN_PLACE, &refused, 1, MPI_INT, MPI_MAX, pair);
    if (!refused)
        CALL(MPI_Win_free, &window);
    return !refused;
}

/* The best of many short batches, which passing load does not lower. */
static void measure(MPI_Comm pair, const char *path)
{
    bool leads = job.rank == 0;
    double trip = INFINITY;
    double window = INFINITY;
    int64_t tcp_before = traffic_of_process().bytes;
    double until = clock_now() + MOST_SECONDS;
    for (char more = 1; more;) {
        double began = clock_now();
        more = (char)(began < until);
        for (int i = 0; i < 2 * TRIPS; i++)
            pass(pair, leads == (i % 2 == 0), &more);
        double between = clock_now();
        pass_window(pair, leads);
        trip = fmin(trip, (between - began) / TRIPS);
        window = fmin(window, clock_now() - between);
    }
    bool tcp = traffic_of_process().bytes - tcp_before > (int64_t)WINDOW * 8;
    bool created = offers_window(pair, false);
    bool allocated = offers_window(pair, true);
    if (!leads)
        return;
    Record record;
    log_begin(&record, "cost");
    record_text(&record, "path", path);
    record_real(&record, "latency_us", 1e6 * trip / 2);
    record_real(&record, "messages_per_s", WINDOW / window);
    record_flag(&record, "tcp", tcp);
    record_flag(&record, "MPI_Win_create", created);
    record_flag(&record, "MPI_Win_allocate", allocated);
    log_write(&record);
}

static void measure_with(int partner, const char *path)
{
    MPI_Comm pair;
    CALL(MPI_Comm_split, MPI_COMM_WORLD, job.rank == 0 || job.rank == partner ? 0 : MPI_UNDEFINED,
         job.rank, &pair);
    if (pair != MPI_COMM_NULL) {
        measure(pair, path);
        CALL(MPI_Comm_free, &pair);
    }
    agree_meet();
}

void cost_log(void)
{
    progress_phase(STRESS_RACE "the cost of the thread level", false);
    if (job.ranks_per_node > 1)
        measure_with(1, "intra");
    if (job.ranks > job.ranks_per_node)
        measure_with(job.ranks_per_node, "inter");
}
