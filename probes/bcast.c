/* A soak of MPI_Bcast in which every byte is checked. Until the time is up, it cycles through
 * everyday patterns, ageing, and ever larger sizes. Ranks meet between batches, which bounds how
 * far the root can run ahead; how far it would run is measured apart, at the end. So is who was
 * late, if a batch stalled. */
#include "probes/bcast/ageing.h"
#include "probes/bcast/exchange.h"
#include "probes/bcast/latency.h"
#include "probes/bcast/resources.h"
#include "probes/bcast/sizes.h"
#include "probes/bcast/soak.h"
#include "probes/harness/agree.h"
#include "probes/harness/identity.h"
#include "probes/harness/pattern.h"
#include "probes/harness/pauses.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define WATCH_SECONDS 1.5
#define GRACE_FROM_SECONDS 5.0

/* Of each cycle. */
#define PATTERNS_SHARE 0.3
#define AGEING_SHARE 0.52
#define SIZES_SHARE 0.15
#define LATENCY_SHARE 0.03

enum { FIRST_RUN = 10000, MIN_SAMPLES = 16, MAX_SAMPLES = 120, LEAST_SAMPLES = 8 };
enum { TIME_EVERY = 61, MAX_LEAD = 100000, TAG_RESUMED = 1, TIMED_LARGE_BYTES = 1 << 20 };
enum { BLOCK = 40, BLOCK_STRIDE = 64, GUARD_BYTES = 64, GUARD = 0xa5 };

typedef struct {
    const char *name;
    int bytes;
    bool rotating;
    bool barriers;
    bool strided;
} Pattern;

static const Pattern patterns[] = {
    {.name = "one int, fixed root", .bytes = sizeof(int)},
    {.name = "8 B, fixed root", .bytes = 8},
    {.name = "8 B, rotating root", .bytes = 8, .rotating = true},
    {.name = "1 B, with barriers", .bytes = 1, .barriers = true},
    {.name = "2 KiB, rotating root", .bytes = 2048, .rotating = true},
    {.name = "2000 B strided", .bytes = 50 * BLOCK, .strided = true},
    {.name = "32 KiB, with barriers", .bytes = 32768, .rotating = true, .barriers = true},
    {.name = "100 kB strided, rotating root",
     .bytes = 2500 * BLOCK,
     .rotating = true,
     .strided = true},
    {.name = "1 MiB, fixed root", .bytes = 1 << 20},
    {.name = "2 MiB + 1, with barriers",
     .bytes = (2 << 20) + 1,
     .rotating = true,
     .barriers = true},
};

enum { PATTERNS = COUNT_OF(patterns) };

typedef struct {
    MPI_Datatype type;
    int count;
    size_t extent; /* 0 where the pattern does not fit into the memory budget */
    Pace pace;
    int time_every;
    Histogram latency;
} Tally;

static struct {
    unsigned char *expected;
    unsigned char *outgoing; /* a second copy, so that the root can check its own buffer */
    unsigned char *incoming;
    size_t largest;
} buffers;

static int64_t iteration;
static Tally tallies[PATTERNS];

/* Since the last sample. */
static struct {
    double began;
    int64_t first_iteration;
    int64_t stalls;
    double longest;
    double queued_before;
    Histogram latency; /* of the first pattern, so that samples compare */
} interval;

static void check_strided(unsigned char *actual, const unsigned char *expected, size_t extent,
                          int root)
{
    static const unsigned char gap[BLOCK_STRIDE - BLOCK] = {[0 ... BLOCK_STRIDE - BLOCK - 1] =
                                                                GUARD};
    for (size_t at = 0; at < extent; at += BLOCK_STRIDE) {
        if (memcmp(actual + at, expected + at, BLOCK) != 0)
            pattern_report(actual + at, expected + at, BLOCK, at, root);
        if (memcmp(actual + at + BLOCK, gap, sizeof gap) != 0)
            pattern_report(actual + at + BLOCK, gap, sizeof gap, at + BLOCK, root);
    }
}

static inline bool differs(const unsigned char *actual, size_t window, size_t bytes)
{
    /* Constant sizes compile to one comparison, which the rate of small broadcasts shows. */
    if (bytes == 8)
        return memcmp(actual, buffers.expected + window, 8) != 0;
    return bytes == 4 ? memcmp(actual, buffers.expected + window, 4) != 0
                      : pattern_differs(actual, window, bytes);
}

/* Returns the nanoseconds in MPI_Bcast if `timed`, else 0. */
static inline uint64_t broadcast(const Pattern *pattern, const Tally *tally, bool timed)
{
    progress_iteration(++iteration);
    int root = pattern->rotating ? (int)(iteration % job.ranks) : 0;
    size_t window = pattern_window((uint64_t)iteration);
    const unsigned char *expected = buffers.expected + window;
    unsigned char *buffer = root == job.rank ? buffers.outgoing + window : buffers.incoming;

    uint64_t began = timed ? clock_ns() : 0;
    CALL_WITH(root, pattern->bytes, MPI_Bcast, buffer, tally->count, tally->type, root,
              MPI_COMM_WORLD);
    uint64_t took = timed ? clock_ns() - began : 0;

    if (pattern->strided && root != job.rank) {
        check_strided(buffer, expected, tally->extent, root);
    } else if (differs(buffer, window, tally->extent)) {
        pattern_report(buffer, expected, tally->extent, 0, root);
        memcpy(buffer, expected, tally->extent);
    }
    if (pattern->barriers)
        CALL(MPI_Barrier, MPI_COMM_WORLD);
    return took;
}

static void check_guard(size_t extent)
{
    static const unsigned char guard[GUARD_BYTES] = {[0 ... GUARD_BYTES - 1] = GUARD};
    if (memcmp(buffers.incoming + extent, guard, sizeof guard) != 0)
        pattern_report(buffers.incoming + extent, guard, sizeof guard, extent, NO_PEER);
}

/* Returns the seconds that the batch took on this rank. */
static double run_batch(int index)
{
    Tally *tally = &tallies[index];
    double began = clock_now();
    double lap = began;
    /* The first call of a batch is timed only if all are: it waits for ranks leaving the meeting.
     */
    for (int i = 0, untimed = tally->time_every - 1; i < tally->pace.batch; i++) {
        bool timed = untimed-- == 0;
        uint64_t took = broadcast(&patterns[index], tally, timed);
        if (!timed)
            continue;
        untimed = tally->time_every - 1;
        histogram_add(&tally->latency, took);
        if (index == 0)
            histogram_add(&interval.latency, took);
        double now = clock_now();
        interval.stalls += now - lap > STALL_SECONDS;
        interval.longest = fmax(interval.longest, now - lap);
        lap = now;
    }
    check_guard(tally->extent);
    return clock_now() - began;
}

static void record_rates(Record *record)
{
    record_open_object(record, "rates");
    for (int i = 0; i < PATTERNS; i++)
        soak_record_rate(record, patterns[i].name, &tallies[i].pace);
    ageing_record_rates(record);
    record_close(record);
}

static void log_sample(void)
{
    Record record;
    log_begin(&record, "sample");
    record_real(&record, "elapsed", soak.elapsed);
    record_text(&record, "phase", progress.phase);
    record_int(&record, "iteration", iteration);
    record_real(&record, "rate",
                (double)(iteration - interval.first_iteration) / (soak.elapsed - interval.began));
    record_int(&record, "rss", soak.rss);
    record_int(&record, "stalls", interval.stalls);
    record_real(&record, "longest_s", interval.longest);
    record_histogram(&record, "latency", &interval.latency);
    double queued = pauses_time_queued();
    record_real(&record, "queued",
                (queued - interval.queued_before) / (soak.elapsed - interval.began));
    resources_record(&record, "resources");
    latency_record(&record);
    if (job.rank == 0)
        record_rates(&record);
    log_write(&record);
    memset(&interval, 0, sizeof interval);
    interval.began = soak.elapsed;
    interval.first_iteration = iteration;
    interval.queued_before = queued;
}

static double sample_period(void)
{
    return fmax(job.duration / MAX_SAMPLES, fmin(job.duration / MIN_SAMPLES, 2));
}

static double cycle_seconds(void)
{
    return fmin(sample_period() / 2, 2.5);
}

static void run_slice(int index, bool first_cycle)
{
    Tally *tally = &tallies[index];
    if (first_cycle)
        progress_phase(patterns[index].name, true);
    else
        progress_phase_again(patterns[index].name, true);
    memset(buffers.incoming, GUARD, tally->extent + GUARD_BYTES);
    double until = soak.elapsed + PATTERNS_SHARE * cycle_seconds() / PATTERNS;
    /* The opening run is long enough to meet what a library does every thousandth call. */
    bool opening = first_cycle && index == 0;
    do {
        Pace *pace = &tally->pace;
        soak_end_batch(pace, run_batch(index), patterns[index].bytes);
        bool is_fast = pace->seconds < 2e-6 * (double)pace->calls && pace->batch > TIME_EVERY;
        tally->time_every = is_fast ? TIME_EVERY : 1;
    } while (soak.elapsed < until ||
             (opening && iteration < FIRST_RUN && soak.elapsed < fmax(job.duration / 2, 1)));
    soak.rss = identity_private_bytes();
}

static void prepare(void)
{
    size_t largest = 0;
    for (int i = 0; i < PATTERNS; i++) {
        const Pattern *pattern = &patterns[i];
        Tally *tally = &tallies[i];
        *tally = (Tally){.type = i == 0 ? MPI_INT : MPI_BYTE, .pace.batch = 2, .time_every = 1};
        tally->count = i == 0 || pattern->strided ? 1 : pattern->bytes;
        size_t extent = (size_t)pattern->bytes;
        if (pattern->strided) {
            extent = extent / BLOCK * BLOCK_STRIDE;
            CALL(MPI_Type_vector, pattern->bytes / BLOCK, BLOCK, BLOCK_STRIDE, MPI_BYTE,
                 &tally->type);
            CALL(MPI_Type_commit, &tally->type);
        }
        tally->extent = 3.5 * (double)extent <= soak.memory ? extent : 0;
        largest = tally->extent > largest ? tally->extent : largest;
    }
    buffers.largest = largest;
    buffers.expected = pattern_new(largest);
    buffers.outgoing = pattern_new(largest);
    buffers.incoming = process_alloc(largest + GUARD_BYTES);
}

static void log_patterns(void)
{
    static atomic_flag logged = ATOMIC_FLAG_INIT;
    if (!soak.began || atomic_flag_test_and_set(&logged))
        return;
    Record record;
    log_begin(&record, "soak");
    record_int(&record, "iterations", iteration);
    record_flag(&record, "memory_capped", soak.memory_capped);
    resources_record_limits(&record, "limits");
    log_write(&record);
    ageing_log();
    sizes_log();
    for (int i = 0; i < PATTERNS; i++) {
        log_begin(&record, "pattern");
        record_text(&record, "name", patterns[i].name);
        record_int(&record, "bytes", patterns[i].bytes);
        record_flag(&record, "fits", tallies[i].extent > 0);
        record_int(&record, "calls", tallies[i].pace.calls);
        record_real(&record, "seconds", tallies[i].pace.seconds);
        record_histogram(&record, "latency", &tallies[i].latency);
        log_write(&record);
    }
}

/* Stays inside MPI, so that the library takes in what the root sends, but joins no broadcast. */
static void lag_behind(double seconds, int64_t rss_limit)
{
    int found = 0;
    for (double until = clock_now() + seconds; clock_now() < until;) {
        for (int i = 0; i < 64; i++)
            CALL(MPI_Iprobe, 0, TAG_RESUMED, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        if (identity_private_bytes() > rss_limit)
            break;
    }
    CALL_WITH(0, 0, MPI_Send, NULL, 0, MPI_BYTE, 0, TAG_RESUMED, MPI_COMM_WORLD);
}

/* The last rank lags while the root broadcasts as many integers as the memory cap could queue. */
static void measure_run_ahead(void)
{
    const Tally *tally = &tallies[0];
    double seconds = fmin(0.1, job.stall / 4);
    double in_time = seconds * (double)tally->pace.calls / tally->pace.seconds;
    int64_t offered =
        (int64_t)fmax(16, fmin(fmin(MAX_LEAD, in_time / 2), soak.memory / 2 / QUEUE_ENTRY_BYTES));
    int laggard = job.ranks - 1;
    progress_phase("root runs ahead", true);
    int64_t rss_before = identity_private_bytes();
    int64_t rss_peak = rss_before;
    MPI_Request resumed = MPI_REQUEST_NULL;
    if (job.rank == 0)
        CALL_WITH(laggard, 0, MPI_Irecv, NULL, 0, MPI_BYTE, laggard, TAG_RESUMED, MPI_COMM_WORLD,
                  &resumed);
    if (job.rank == laggard)
        lag_behind(seconds, rss_before + (int64_t)(soak.memory / 2));

    int64_t lead = 0;
    for (int64_t i = 0, laggard_is_back = job.rank != 0; i < offered; i++) {
        if (i % 1024 == 0 || i == offered - 1)
            rss_peak = (int64_t)fmax((double)rss_peak, (double)identity_private_bytes());
        broadcast(&patterns[0], tally, false);
        int back = 1;
        if (!laggard_is_back)
            CALL_WITH(laggard, 0, MPI_Test, &resumed, &back, MPI_STATUS_IGNORE);
        laggard_is_back = back;
        lead += !back;
    }
    CALL_WITH(laggard, 0, MPI_Wait, &resumed, MPI_STATUS_IGNORE);

    Record record;
    log_begin(&record, "run_ahead");
    record_int(&record, "offered", offered);
    record_int(&record, "lead", lead);
    record_int(&record, "rss_growth", rss_peak - rss_before);
    log_write(&record);
}

static void run_cycle(void)
{
    double seconds = cycle_seconds();
    if (job.ranks > 1) {
        ageing_run(AGEING_SHARE * seconds, AGEING_SHARE * (job.duration - soak.elapsed));
        sizes_run(SIZES_SHARE * seconds);
        latency_measure(LATENCY_SHARE * seconds, buffers.outgoing, buffers.incoming,
                        buffers.largest >= TIMED_LARGE_BYTES ? TIMED_LARGE_BYTES : 0);
    }
    for (int i = 0; i < PATTERNS; i++)
        if (tallies[i].extent && !soak.memory_capped)
            run_slice(i, false);
}

static void keep_soaking(void)
{
    for (int samples = 0; !soak.memory_capped;) {
        run_cycle();
        bool over = soak.memory_capped || soak.elapsed >= job.duration;
        if (over || soak.elapsed - interval.began >= 0.9 * sample_period()) {
            log_sample();
            samples++;
        }
        /* A soak that has slowed down has few samples, just where they are needed. */
        bool has_grace = job.duration >= GRACE_FROM_SECONDS && soak.elapsed < 1.5 * job.duration;
        if (over && (samples >= LEAST_SAMPLES || !(soak.growing || has_grace)))
            return;
    }
}

static void run(void)
{
    soak_begin();
    prepare();
    interval.queued_before = pauses_time_queued();
    for (int i = 0; i < PATTERNS; i++) {
        if (tallies[i].extent && !soak.memory_capped)
            run_slice(i, true);
        soak.first_rss = soak.rss;
    }
    soak.growing = false;
    if (job.ranks > 1)
        ageing_begin();
    if (soak.memory_capped)
        log_sample();
    keep_soaking();
    if (job.ranks > 1)
        ageing_end();
    log_patterns();
    if (job.ranks > 1 && !soak.memory_capped)
        measure_run_ahead();
    if (job.ranks > job.ranks_per_node && (soak.stalled || job_number("watch", 0) != 0)) {
        pauses_watch(WATCH_SECONDS);
        pauses_log(clock_now() - soak.began);
    }
    if (job.ranks > job.ranks_per_node)
        exchange_among_all();
    for (int i = 0; i < PATTERNS; i++)
        if (patterns[i].strided)
            CALL(MPI_Type_free, &tallies[i].type);
    launch_is_spent = soak.memory_capped;
    free(buffers.expected);
    free(buffers.outgoing);
    free(buffers.incoming);
}

PROBE(.name = "bcast", .run = run, .last_words = log_patterns)
