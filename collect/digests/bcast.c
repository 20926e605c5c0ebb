#include "collect/digest.h"
#include "collect/phrases.h"
#include "common/fields.h"
#include "common/statistics.h"
#include "common/words.h"

#include <math.h>

/* A root that leads by fewer calls than this is held back by the library. */
enum { MAX_PATTERNS = 32, MAX_SAMPLES = 160, NOTABLE_LEAD = 1000 };

typedef struct {
    const char *name;
    bool fits;
    double bytes;
    double calls;
    double seconds;
    Histogram latency;
} Pattern;

typedef struct {
    double elapsed;
    double rate;
    double rss;
    double stalls;
    double longest;
    Histogram latency;
} Sample;

typedef struct {
    Pattern patterns[MAX_PATTERNS];
    Sample samples[MAX_SAMPLES];
    bool memory_capped;
    double offered;
    double lead;
    double queue_growth;
    const Rank *fullest;
} Soak;

static void fold_sample(Soak *soak, Rank *rank, const json_t *record)
{
    if (!rank->memory)
        rank->memory = g_array_new(FALSE, FALSE, sizeof(MemorySample));
    if (rank->memory->len >= MAX_SAMPLES)
        return;
    Sample *sample = &soak->samples[rank->memory->len];
    MemorySample memory = {(float)field_number(record, "elapsed"),
                           (float)field_number(record, "rss")};
    g_array_append_val(rank->memory, memory);
    rank->iteration = MAX(rank->iteration, field_int(record, "iteration"));
    sample->elapsed = field_number(record, "elapsed");
    sample->rate = field_number(record, "rate");
    sample->rss = fmax(sample->rss, field_number(record, "rss"));
    sample->stalls = fmax(sample->stalls, field_number(record, "stalls"));
    sample->longest = fmax(sample->longest, field_number(record, "longest_s"));
    digest_merge_histogram(&sample->latency, json_object_get(record, "latency"));
}

static void fold_pattern(Soak *soak, const json_t *record)
{
    Pattern *pattern = soak->patterns;
    while (pattern->name && !field_is(record, "name", pattern->name))
        if (++pattern == soak->patterns + MAX_PATTERNS)
            return;
    if (!pattern->name)
        pattern->name = intern(field_text(record, "name"));
    pattern->fits = field_flag(record, "fits");
    pattern->bytes = field_number(record, "bytes");
    pattern->calls = fmax(pattern->calls, field_number(record, "calls"));
    pattern->seconds = fmax(pattern->seconds, field_number(record, "seconds"));
    digest_merge_histogram(&pattern->latency, json_object_get(record, "latency"));
}

static void fold(StepLog *step, Rank *rank, const json_t *record)
{
    Soak *soak = step->folded = step->folded ? step->folded : g_new0(Soak, 1);
    if (field_is(record, "rec", "sample")) {
        fold_sample(soak, rank, record);
    } else if (field_is(record, "rec", "pattern")) {
        fold_pattern(soak, record);
    } else if (field_is(record, "rec", "soak")) {
        rank->iteration = MAX(rank->iteration, field_int(record, "iterations"));
        soak->memory_capped |= field_flag(record, "memory_capped");
    } else if (field_is(record, "rec", "run_ahead")) {
        soak->offered = field_number(record, "offered");
        soak->lead = fmax(soak->lead, field_number(record, "lead"));
        if (!soak->fullest || field_number(record, "rss_growth") > soak->queue_growth) {
            soak->queue_growth = field_number(record, "rss_growth");
            soak->fullest = rank;
        }
    }
}

static void set_percentiles(json_t *object, const Histogram *latency)
{
    if (!histogram_total(latency))
        return;
    set_number(object, "p50_us", histogram_percentile(latency, 0.5) / 1000);
    set_number(object, "p99_us", histogram_percentile(latency, 0.99) / 1000);
    set_number(object, "max_us", histogram_percentile(latency, 1) / 1000);
}

static void measure_patterns(json_t *metrics, const Soak *soak)
{
    for (const Pattern *pattern = soak->patterns;
         pattern < soak->patterns + MAX_PATTERNS && pattern->name; pattern++) {
        json_t *entry = json_pack("{ss sb}", "name", pattern->name, "fits", pattern->fits);
        set_number(entry, "bytes", pattern->bytes);
        set_number(entry, "calls", pattern->calls);
        set_number(entry, "calls_per_s", pattern->calls / pattern->seconds);
        set_percentiles(entry, &pattern->latency);
        json_array_append_new(child_array(metrics, "patterns"), entry);
        if (pattern->bytes == 1 << 20)
            set_number(metrics, "mib_per_s", pattern->calls / pattern->seconds);
    }
}

static void measure(StepLog *step)
{
    const Soak *soak = step->folded;
    if (!soak)
        return;
    json_t *metrics = step->metrics;
    gint64 iterations = 0;
    FOR_EACH_RANK (rank, step)
        iterations = MAX(iterations, rank->iteration);
    set_int(metrics, "iterations", iterations);
    Histogram sampled = {0};
    g_autoptr(GArray) medians = values_new();
    double stalls = 0;
    double rss = 0;
    for (const Sample *sample = soak->samples;
         sample < soak->samples + MAX_SAMPLES && sample->rss > 0; sample++) {
        json_t *entry = json_pack("{sf sf sf sf sf}", "elapsed_s", sample->elapsed, "calls_per_s",
                                  sample->rate, "rss_mib", sample->rss / 0x1p20, "stalls",
                                  sample->stalls, "longest_s", sample->longest);
        set_percentiles(entry, &sample->latency);
        json_array_append_new(child_array(metrics, "series"), entry);
        for (int i = 0; i < HISTOGRAM_BUCKETS; i++)
            sampled.counts[i] += sample->latency.counts[i];
        if (field_number(entry, "p50_us") > 0)
            values_add(medians, field_number(entry, "p50_us"));
        stalls += sample->stalls;
        rss = fmax(rss, sample->rss);
    }
    set_percentiles(metrics, soak->patterns[0].name ? &soak->patterns[0].latency : &sampled);
    set_number(metrics, "p50_us_spread", values_spread(medians));
    set_int(metrics, "stalls", (gint64)fmin(stalls, 1e18));
    set_number(metrics, "rss_mib", rss > 0 ? rss / 0x1p20 : NAN);
    set_flag(metrics, "memory_capped", soak->memory_capped);
    measure_patterns(metrics, soak);
    if (soak->fullest) {
        set_number(metrics, "root_lead", soak->lead);
        set_number(metrics, "root_lead_offered", soak->offered);
        set_number(metrics, "root_lead_bytes", soak->queue_growth);
        set_int(metrics, "root_lead_rank", soak->fullest->rank);
    }
    g_clear_pointer(&step->folded, g_free);
}

static void state_run_ahead(Judge *judge, const StepLog *step)
{
    const json_t *metrics = step->metrics;
    const Rank *fullest = step_rank(step, metrics, "root_lead_rank");
    double lead = field_number(metrics, "root_lead");
    Finding *finding = judge_add(judge, "root-runs-ahead", SEVERITY_INFO, step);
    finding->summary =
        say("A Bcast root runs ahead of a slow receiver, by %s%.0f calls here, which cost %s %s.",
            lead >= field_number(metrics, "root_lead_offered") ? "at least " : "", lead,
            say_rank(fullest), say_bytes(field_number(metrics, "root_lead_bytes")));
    finding->advice = fullest->library && strstr(fullest->library, "Open MPI")
                          ? "a barrier every 100 calls, or OMPI_MCA_coll_sync_barrier_before=100."
                          : "a barrier every 100 calls of a long loop.";
    set_number(finding->evidence, "lead", lead);
    set_number(finding->evidence, "growth_bytes", field_number(metrics, "root_lead_bytes"));
}

static void conclude(Judge *judge, const GPtrArray *steps)
{
    const StepLog *furthest = steps->pdata[0];
    bool too_large = false;
    bool had_receivers = false;
    FOR_EACH (const StepLog, step, steps) {
        if (field_number(step->metrics, "root_lead") > field_number(furthest->metrics, "root_lead"))
            furthest = step;
        const json_t *patterns = json_object_get(step->metrics, "patterns");
        for (size_t i = 0; i < json_array_size(patterns); i++)
            too_large |= !field_flag(json_array_get(patterns, i), "fits");
        had_receivers |= step->rank_count > 1;
    }
    if (field_number(furthest->metrics, "root_lead") >= NOTABLE_LEAD)
        state_run_ahead(judge, furthest);
    if (too_large)
        judge_not_checked(judge, "bcast",
                          "The largest broadcasts: they do not fit into memory_per_node.");
    if (!had_receivers)
        judge_not_checked(judge, "bcast", "Broadcasts to another rank: every step had only one.");
}

static const Column columns[] = {
    {"checked", "iterations", "", SENSE_NONE, 0}, {"int p50", "p50_us", "us", SENSE_LESS, 0.5},
    {"p99", "p99_us", "us", SENSE_NONE, 0},       {"1 MiB", "mib_per_s", "/s", SENSE_MORE, 0.5},
    {"stalls", "stalls", "", SENSE_NONE, 0},      {0},
};

const Digest bcast_digest = {"bcast", columns, measure, .fold = fold, .conclude = conclude};
