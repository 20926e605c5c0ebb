#include "collect/digest.h"
#include "common/fields.h"
#include "common/words.h"

enum { MAX_SCENARIOS = 16 };

typedef struct {
    const char *name;
    int threads;
    bool parallel;
    double operations;
    double seconds;
    double cpu_seconds;
} Scenario;

static void fold(StepLog *step, Rank *rank, const json_t *record)
{
    (void)rank;
    Scenario *all = step->folded =
        step->folded ? step->folded : g_new0(Scenario, MAX_SCENARIOS + 1);
    Scenario *scenario = all;
    while (scenario->name && !field_is(record, "name", scenario->name))
        scenario++;
    if (scenario == all + MAX_SCENARIOS || !field_is(record, "rec", "scenario"))
        return;
    scenario->name = intern(field_text(record, "name"));
    scenario->threads = field_int_or(record, "threads", 0);
    scenario->parallel |= field_flag(record, "parallel");
    scenario->operations += field_number(record, "operations");
    scenario->seconds += field_number(record, "seconds");
    scenario->cpu_seconds += field_number(record, "cpu_s");
}

static void measure(StepLog *step)
{
    json_t *metrics = step->metrics;
    double operations = 0;
    bool parallel = false;
    for (const Scenario *scenario = step->folded; scenario && scenario->name; scenario++) {
        double rate = scenario->operations / scenario->seconds;
        json_t *entry = json_pack("{ss si sb}", "name", scenario->name, "threads",
                                  scenario->threads, "parallel", scenario->parallel);
        set_number(entry, "operations_per_s", rate);
        set_number(entry, "cpus_used", scenario->cpu_seconds / scenario->seconds);
        json_array_append_new(child_array(metrics, "scenarios"), entry);
        if (same(scenario->name, "one thread"))
            set_number(metrics, "one_thread_per_s", rate);
        if (same(scenario->name, "contention")) {
            set_number(metrics, "four_threads_per_s", rate);
            set_number(metrics, "rate_ratio", rate / field_number(metrics, "one_thread_per_s"));
        }
        operations += scenario->operations;
        parallel |= scenario->parallel;
        set_number(metrics, "operations", operations);
        set_flag(metrics, "parallel", parallel);
    }
}

static void conclude(Judge *judge, const GPtrArray *steps)
{
    int ran = 0;
    int serial = 0;
    FOR_EACH (const StepLog, step, steps) {
        bool finished =
            step->outcome == OUTCOME_COMPLETE && json_object_get(step->metrics, "parallel");
        ran += finished;
        serial += finished && !field_flag(step->metrics, "parallel");
    }
    if (serial)
        judge_not_checked(
            judge, "threads",
            say("Races between threads%s: starved of CPUs, they never ran in parallel.",
                serial < ran ? say(" in %d of %d steps", serial, ran) : ""));
}

static const Column columns[] = {
    {"checked", "operations", "", SENSE_NONE, 0},
    {"1 thread", "one_thread_per_s", "/s", SENSE_MORE, 0.5},
    {"4 vs 1", "rate_ratio", "", SENSE_NONE, 0},
    {"parallel", "parallel", "", SENSE_NONE, 0},
    {0},
};

const Digest threads_digest = {"threads", columns, measure, .fold = fold, .conclude = conclude};
