#include "collect/digest.h"
#include "common/fields.h"
#include "common/statistics.h"
#include "common/words.h"

#include <math.h>

enum { MAX_POLLINGS = 16, MAX_ROUNDS = 64, SMALL = 0, LARGE = 1 };

typedef struct {
    double interval;
    int tests;
    bool get_status;
    guint rounds;
    double last_rank_us[MAX_ROUNDS];
} Polling;

typedef struct {
    Polling pollings[MAX_POLLINGS];
    gint64 rounds;
    double clock_error;
    struct {
        int ranks;
        int unattended;
        int without_root;
    } background[2];
} Notify;

static void fold_polling(Polling *polling, const json_t *logged)
{
    const json_t *delays = json_object_get(logged, "us");
    polling->interval = field_number(logged, "interval_s");
    polling->tests = field_int_or(logged, "tests", 0);
    polling->get_status = field_flag(logged, "get_status");
    for (guint i = 0; i < MIN(json_array_size(delays), MAX_ROUNDS); i++) {
        polling->last_rank_us[i] =
            fmax(polling->last_rank_us[i], json_number_value(json_array_get(delays, i)));
        polling->rounds = MAX(polling->rounds, i + 1);
    }
}

static void fold(StepLog *step, Rank *rank, const json_t *record)
{
    (void)rank;
    Notify *notify = step->folded = step->folded ? step->folded : g_new0(Notify, 1);
    const json_t *pollings = json_object_get(record, "pollings");
    for (size_t i = 0; i < MIN(json_array_size(pollings), MAX_POLLINGS); i++)
        fold_polling(&notify->pollings[i], json_array_get(pollings, i));
    notify->rounds = MAX(notify->rounds, field_int(record, "rounds"));
    notify->clock_error = fmax(notify->clock_error, field_number(record, "clock_error_s"));
    if (field_is(record, "rec", "background")) {
        int size = field_int(record, "bytes") > 8 ? LARGE : SMALL;
        notify->background[size].ranks++;
        notify->background[size].unattended += field_flag(record, "unattended");
        notify->background[size].without_root += field_flag(record, "without_root");
    }
}

static void measure_polling(json_t *metrics, const Polling *polling)
{
    g_autoptr(GArray) delays = values_new();
    g_array_append_vals(delays, polling->last_rank_us, polling->rounds);
    double median = values_median(delays) / 1000;
    json_t *entry =
        json_pack("{sf si ss}", "poll_ms", polling->interval * 1000, "tests", polling->tests,
                  "call", polling->get_status ? "MPI_Request_get_status" : "MPI_Test");
    set_number(entry, "median_ms", median);
    set_number(entry, "max_ms", g_array_index(delays, double, delays->len - 1) / 1000);
    json_array_append_new(child_array(metrics, "delays"), entry);
    if (!polling->get_status)
        set_number(metrics, say("delay_ms_%.0fus_x%d", polling->interval * 1e6, polling->tests),
                   median);
}

static void measure(StepLog *step)
{
    const Notify *notify = step->folded;
    if (!notify)
        return;
    set_int(step->metrics, "rounds", notify->rounds);
    set_number(step->metrics, "clock_error_us", notify->clock_error * 1e6);
    for (int i = 0; i < MAX_POLLINGS && notify->pollings[i].rounds && step->rank_count > 1; i++)
        measure_polling(step->metrics, &notify->pollings[i]);
    for (int size = SMALL; size <= LARGE; size++) {
        int ranks = notify->background[size].ranks;
        const char *name = size == SMALL ? "small" : "large";
        if (!ranks)
            continue;
        set_flag(step->metrics, say("background_%s", name),
                 notify->background[size].unattended == ranks);
        set_flag(step->metrics, say("without_root_%s", name),
                 notify->background[size].without_root == ranks);
    }
}

static bool is_false(const json_t *metrics, const char *key)
{
    const json_t *value = json_object_get(metrics, key);
    return json_is_false(value);
}

static const char *progress_setting(const char *library)
{
    if (strstr(library, "Intel"))
        return ", or I_MPI_ASYNC_PROGRESS=1";
    if (strstr(library, "MVAPICH") || strstr(library, "MPICH"))
        return ", or MPIR_CVAR_ASYNC_PROGRESS=1";
    return "";
}

static void state_no_progress(Judge *judge, const StepLog *step)
{
    const json_t *metrics = step->metrics;
    bool small = is_false(metrics, "background_small");
    bool large = is_false(metrics, "background_large");
    Finding *finding = judge_add(judge, "no-background-progress", SEVERITY_INFO, step);
    finding->summary = say("An MPI_Ibcast of %s does not advance while ranks compute.",
                           small && large ? "8 B or 1 MiB"
                           : small        ? "8 B"
                                          : "1 MiB");
    finding->advice = say("poll often, several Tests at a time%s.",
                          progress_setting(step->ranks->library ? step->ranks->library : ""));
    finding_detail(finding, "The standard allows this. A rank that stops polling holds up those "
                            "that get the data through it.");
    if (is_false(metrics, "without_root_large"))
        finding_detail(finding, "At 1 MiB the root must keep calling MPI too.");
    json_object_set(finding->evidence, "delays", json_object_get(metrics, "delays"));
}

static void conclude(Judge *judge, const GPtrArray *steps)
{
    const StepLog *stuck = NULL;
    bool had_workers = false;
    FOR_EACH (const StepLog, step, steps) {
        had_workers |= step->rank_count > 1;
        if (is_false(step->metrics, "background_small") ||
            is_false(step->metrics, "background_large"))
            stuck = step;
    }
    if (stuck)
        state_no_progress(judge, stuck);
    if (!had_workers)
        judge_not_checked(judge, "notify", "Notifying another rank: every step had only one.");
}

static const Column columns[] = {
    {"rounds", "rounds", "", SENSE_NONE, 0},
    {"delay ms: poll 0.25", "delay_ms_250us_x1", "", SENSE_NONE, 0},
    {"poll 1", "delay_ms_1000us_x1", "", SENSE_NONE, 0},
    {"poll 4", "delay_ms_4000us_x1", "", SENSE_NONE, 0},
    {"4, 16 Tests", "delay_ms_4000us_x16", "", SENSE_LESS, 1},
    {0},
};

const Digest notify_digest = {"notify", columns, measure, .fold = fold, .conclude = conclude};
