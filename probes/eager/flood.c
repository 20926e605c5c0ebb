#include "probes/eager/flood.h"

#include "probes/harness/agree.h"
#include "probes/harness/identity.h"
#include "probes/harness/pattern.h"
#include "probes/harness/probe.h"

#include <math.h>
#include <stdlib.h>

/* Of --duration, for each flood. */
#define SHARE_OF_DURATION 0.04
#define MESSAGES_PER_SECOND_OF_DURATION 125e3
#define MOST_MESSAGES 1e6
#define SHARE_OF_LARGE 0.004

enum { TAG_STOP, TAG_DONE, TAG_TOTAL };

/* Senders look up from their work after so many messages. */
enum { CHUNK = 128, DATA_TAGS = 32003, TAG_LAST = DATA_TAGS, TAG_ABSENT, MOST_BYTES = 80000 };

typedef struct {
    int first_sender;
    int senders;
    bool blocking;
    bool large; /* past most eager limits */
} Flood;

/* What a sender tells at the end. */
typedef struct {
    double sent;
    double unhindered; /* that had returned when it was held up for good; else as `sent` */
} Total;

static MPI_Comm data;
static MPI_Comm control;
static unsigned char *pool;
static _Atomic int64_t sent_so_far;

static int bytes_of(const Flood *flood, int64_t number)
{
    if (flood->large)
        return MOST_BYTES -
               (int)(pattern_mix((uint64_t)number / 512) % 3) * (MOST_BYTES / 2 - 4500);
    return number % 64 == 63 ? 200 : 8 + (int)(number % 3);
}

static double allowed_seconds(void)
{
    return fmin(fmax(SHARE_OF_DURATION * job.duration, 0.03), job.stall / 4);
}

static bool has_arrived(int source, int tag, MPI_Comm comm)
{
    int found = 0;
    CALL_WITH(source, 0, MPI_Iprobe, source, tag, comm, &found, MPI_STATUS_IGNORE);
    return found;
}

static void send_one(const Flood *flood, int64_t number, MPI_Request *request)
{
    const unsigned char *payload = pool + pattern_window((uint64_t)number);
    int bytes = bytes_of(flood, number);
    int tag = (int)(number % DATA_TAGS);
    if (flood->blocking)
        CALL_WITH(0, bytes, MPI_Send, payload, bytes, MPI_BYTE, 0, tag, data);
    else
        CALL_WITH(0, bytes, MPI_Isend, payload, bytes, MPI_BYTE, 0, tag, data, request);
}

static void send_flood(const Flood *flood)
{
    double wanted = fmin(MESSAGES_PER_SECOND_OF_DURATION * job.duration, MOST_MESSAGES);
    wanted *= flood->large ? SHARE_OF_LARGE : 1;
    int64_t most = (int64_t)fmin(wanted / flood->senders, job.memory / job.ranks_per_node / 64);
    MPI_Request *requests =
        process_alloc((size_t)(flood->blocking ? 1 : most + CHUNK) * sizeof(MPI_Request));
    double memory_limit = (double)identity_private_bytes() + job.memory / job.ranks_per_node / 4;
    int64_t sent = 0;
    int64_t unhindered = -1;
    for (double lap = clock_now(); sent < most && !has_arrived(0, TAG_STOP, control);) {
        for (int i = 0; i < CHUNK; i++, sent++) {
            send_one(flood, sent, &requests[flood->blocking ? 0 : sent]);
            double now = clock_now();
            if (now - lap > allowed_seconds() / 2 && unhindered < 0 &&
                has_arrived(0, TAG_STOP, control))
                unhindered = sent;
            lap = now;
        }
        sent_so_far = sent;
        if (!flood->blocking && (double)identity_private_bytes() > memory_limit)
            break;
    }
    CALL_WITH(0, 0, MPI_Send, NULL, 0, MPI_BYTE, 0, TAG_DONE, control);
    CALL_WITH(0, 0, MPI_Recv, NULL, 0, MPI_BYTE, 0, TAG_STOP, control, MPI_STATUS_IGNORE);
    progress_phase_again(STRESS_FLOOD "taking it in", false);
    CALL_WITH(0, 0, MPI_Send, NULL, 0, MPI_BYTE, 0, TAG_LAST, data);
    for (int64_t i = 0; !flood->blocking && i < sent; i++)
        CALL_WITH(0, bytes_of(flood, i), MPI_Wait, &requests[i], MPI_STATUS_IGNORE);
    Total total = {(double)sent, (double)(unhindered < 0 ? sent : unhindered)};
    CALL_WITH(0, 0, MPI_Recv, NULL, 0, MPI_BYTE, 0, TAG_TOTAL, control, MPI_STATUS_IGNORE);
    CALL_WITH(0, sizeof total, MPI_Send, &total, sizeof total, MPI_BYTE, 0, TAG_TOTAL, control);
    free(requests);
}

/* Microseconds to look through all that is waiting. */
static double time_matching(int source)
{
    double best = INFINITY;
    for (int i = 0; i < 3; i++) {
        double began = clock_now();
        has_arrived(source, TAG_ABSENT, data);
        best = fmin(best, clock_now() - began);
    }
    return 1e6 * best;
}

static void tell_senders(const Flood *flood, int tag)
{
    for (int i = 0; i < flood->senders; i++)
        CALL_WITH(flood->first_sender + i, 0, MPI_Send, NULL, 0, MPI_BYTE, flood->first_sender + i,
                  tag, control);
}

/* Returns how many senders have said that they are done. */
static int fall_behind(const Flood *flood, int64_t memory_limit)
{
    int done = 0;
    double until = clock_now() + allowed_seconds();
    for (int polls = 1; done < flood->senders && clock_now() < until; polls++) {
        if (has_arrived(MPI_ANY_SOURCE, TAG_DONE, control)) {
            CALL(MPI_Recv, NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, TAG_DONE, control, MPI_STATUS_IGNORE);
            done++;
        }
        if (polls % 256 == 0 && identity_private_bytes() > memory_limit)
            break;
    }
    return done;
}

/* Returns how many came. */
static int64_t take_in(const Flood *flood, int sender)
{
    bool in_order = true;
    for (int64_t number = 0;; number++) {
        static unsigned char message[MOST_BYTES + 1];
        MPI_Status status;
        int bytes = 0;
        progress_iteration(number + 1);
        CALL_WITH(sender, bytes_of(flood, number), MPI_Recv, message, sizeof message, MPI_BYTE,
                  sender, MPI_ANY_TAG, data, &status);
        if (status.MPI_TAG == TAG_LAST)
            return number;
        probe_check(MPI_Get_count(&status, MPI_BYTE, &bytes));
        in_order = in_order &&
                   pattern_expect("a message that is lost or out of order, by its tag",
                                  status.MPI_TAG, number % DATA_TAGS, sender) &&
                   pattern_expect("a wrong length", bytes, bytes_of(flood, number), sender) &&
                   pattern_check(message, pattern_window((uint64_t)number), (size_t)bytes, sender);
    }
}

static void receive_flood(const Flood *flood)
{
    static int64_t first_rss;
    first_rss = first_rss ? first_rss : identity_private_bytes();
    double idle_us = time_matching(flood->first_sender);
    int done = fall_behind(flood, first_rss + (int64_t)(job.memory / 2));
    int64_t growth = identity_private_bytes() - first_rss;
    tell_senders(flood, TAG_STOP);
    double full_us = time_matching(flood->first_sender);

    progress_phase_again(STRESS_FLOOD "taking it in", false);
    int64_t *came = process_alloc((size_t)flood->senders * sizeof *came);
    for (int i = 0; i < flood->senders; i++)
        came[i] = take_in(flood, flood->first_sender + i);
    for (; done < flood->senders; done++)
        CALL(MPI_Recv, NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, TAG_DONE, control, MPI_STATUS_IGNORE);
    tell_senders(flood, TAG_TOTAL);
    Total all = {0, 0};
    for (int i = 0; i < flood->senders; i++) {
        Total total;
        int sender = flood->first_sender + i;
        CALL_WITH(sender, sizeof total, MPI_Recv, &total, sizeof total, MPI_BYTE, sender, TAG_TOTAL,
                  control, MPI_STATUS_IGNORE);
        pattern_expect("a wrong number of messages", came[i], (int64_t)total.sent, sender);
        all.sent += total.sent;
        all.unhindered += total.unhindered;
    }
    free(came);

    Record record;
    log_begin(&record, "flood");
    record_int(&record, "senders", flood->senders);
    record_flag(&record, "blocking", flood->blocking);
    record_flag(&record, "large", flood->large);
    record_flag(&record, "between_nodes",
                flood->first_sender + flood->senders > job.ranks_per_node);
    record_int(&record, "messages", (int64_t)all.unhindered);
    record_flag(&record, "blocked", all.unhindered < all.sent);
    record_int(&record, "growth", growth);
    record_real(&record, "idle_match_us", idle_us);
    record_real(&record, "full_match_us", full_us);
    log_write(&record);
}

void flood_log_abort(void)
{
    if (!sent_so_far)
        return;
    Record record;
    log_begin(&record, "flood_abort");
    record_int(&record, "messages", sent_so_far);
    log_write(&record);
}

void flood_run(void)
{
    int last = job.ranks - 1;
    pool = pattern_new(MOST_BYTES);
    CALL(MPI_Comm_dup, MPI_COMM_WORLD, &data);
    CALL(MPI_Comm_dup, MPI_COMM_WORLD, &control);

    /* Only the first can tell what a message costs: the others find the memory that it left. */
    const Flood floods[] = {{last, 1, true, false},
                            {last, 1, false, false},
                            {last, 1, false, true},
                            {1, last, true, false},
                            {1, last, false, false}};
    for (int i = 0; i < (last > 1 ? COUNT_OF(floods) : 3); i++) {
        progress_phase(PHASE_FLOODING, false);
        agree_meet();
        if (job.rank == 0)
            receive_flood(&floods[i]);
        else if (job.rank >= floods[i].first_sender)
            send_flood(&floods[i]);
        sent_so_far = 0;
        if (agree_any(log_has_fault()))
            break;
    }
    free(pool);
}
