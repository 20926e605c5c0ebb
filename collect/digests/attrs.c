#include "collect/digest.h"
#include "collect/outcome.h"
#include "collect/phrases.h"
#include "common/fields.h"
#include "common/records.h"
#include "common/words.h"

/* Less than any handle of a library takes. */
enum { LEAK_BYTES_PER_CYCLE = 48 };

/* A rank that died in a call that belongs to attribute caching, during a check. */
static const Rank *find_casualty(const StepLog *step)
{
    if (step->outcome != OUTCOME_CRASH && step->outcome != OUTCOME_RANK_LOST &&
        step->outcome != OUTCOME_EXPLAINED)
        return NULL;
    /* A library's own abort can have the launcher kill every rank before one has its say. */
    bool aborted = g_regex_match_simple("assertion|MPI_Abort|internal abort|fatal error",
                                        step->output, G_REGEX_CASELESS, 0);
    const Rank *silent = NULL;
    FOR_EACH_RANK (rank, step) {
        const Thread *thread = rank_main_thread(rank);
        if (!g_str_has_prefix(rank->phase, PHASE_CHECK) &&
            !g_str_has_prefix(rank->phase, PHASE_EXPLORE))
            continue;
        if (outcome_rank_failed(rank) && thread &&
            g_regex_match_simple("attr|keyval|Comm_", thread->call, G_REGEX_CASELESS, 0))
            return rank;
        silent = !silent && aborted && rank_is_silent(rank) ? rank : silent;
    }
    return step->lost_hosts->len ? NULL : silent;
}

static void measure(StepLog *step)
{
    if (find_casualty(step))
        step->outcome = OUTCOME_EXPLAINED;
    json_t *metrics = step->resumes ? step->resumes->metrics : step->metrics;
    json_t *checks = child_object(metrics, "checks");
    FOR_EACH (const json_t, record, step->results) {
        const char *name = say("%s, %s", field_text(record, "check"), field_text(record, "names"));
        if (field_is(record, "rec", "check") && !field_is(checks, name, "fail"))
            set_text(checks, name, field_flag(record, "passed") ? "pass" : "fail");
        if (field_is(record, "rec", "property"))
            set_text(child_object(metrics, "properties"), field_text(record, "name"),
                     field_text(record, "value"));
        if (field_is(record, "rec", "cycles")) {
            set_int(metrics, "cycles", field_int(record, "cycles"));
            set_int(
                metrics, "leak_bytes_per_cycle",
                MAX(field_int(metrics, "leak_bytes_per_cycle"), field_int(record, "leak_bytes")));
        }
    }
    if (step->outcome == OUTCOME_EXPLAINED)
        set_text(checks, strchr(find_casualty(step)->phase, ' ') + 1, "abort");
    int passed = 0;
    const char *name = NULL;
    json_t *result = NULL;
    json_object_foreach (checks, name, result)
        passed += same(json_string_value(result), "pass");
    set_int(metrics, "checks_passed", passed);
    set_int(metrics, "checks_failed", (gint64)json_object_size(checks) - passed);
    json_object_set(metrics, "mpi1_names",
                    json_object_get(json_object_get(metrics, "properties"), "mpi1_names"));
    json_object_set(metrics, "delete_order",
                    json_object_get(json_object_get(metrics, "properties"), "delete_order"));
}

static Finding *add_finding(Judge *judge, const StepLog *step, const char *check, bool required)
{
    Finding *finding = judge_add(judge, required ? "attr-callback" : "attr-property",
                                 required ? SEVERITY_FAIL : SEVERITY_INFO, step);
    finding->cause = say("%s", check);
    set_text(finding->evidence, "check", check);
    if (required)
        finding->advice = "update the MPI library, or report this to its makers. Libraries that "
                          "cache state on communicators can leak or crash with it.";
    return finding;
}

static void report_casualty(Judge *judge, const StepLog *step, const Rank *rank)
{
    const char *title = strchr(rank->phase, ' ') + 1;
    const char *check = say("%.*s", (int)strcspn(title, ","), title);
    Finding *finding = add_finding(judge, step, check, g_str_has_prefix(rank->phase, PHASE_CHECK));
    const Thread *thread = rank_main_thread(rank);
    finding->summary = say("In %s, the check \"%s\" aborted the process%s.", say_step(step), title,
                           thread ? say(" in %s", thread->call) : "");
    cite_position(finding->evidence, rank, thread);
    cite_stack(finding, thread);
    cite_output(finding, step);
}

static void report_misses(Judge *judge, const StepLog *step)
{
    g_autoptr(GPtrArray) checks = g_ptr_array_new();
    g_autoptr(GHashTable) ranks = g_hash_table_new(NULL, NULL);
    const json_t *first = NULL;
    FOR_EACH (const json_t, fault, step->faults) {
        const char *check = intern(field_text(fault, "check"));
        if (!field_is(fault, "code", "attr-callback"))
            continue;
        first = first ? first : fault;
        g_hash_table_add(ranks, step_rank(step, fault, "rank"));
        if (!g_ptr_array_find(checks, check, NULL))
            g_ptr_array_add(checks, (gpointer)check);
    }
    if (!first)
        return;
    Finding *finding = add_finding(judge, step, checks->pdata[0], true);
    finding->summary = say("In %s, the check \"%s\" (%s) failed on %s: %s came to %" G_GINT64_FORMAT
                           ", where the standard requires %" G_GINT64_FORMAT ".",
                           say_step(step), field_text(first, "check"), field_text(first, "names"),
                           say_rank(step_rank(step, first, "rank")), field_text(first, "what"),
                           field_int(first, "actual"), field_int(first, "expected"));
    finding->cause = "wrong results";
    json_object_set_new(finding->evidence, "checks", text_array(checks));
    if (checks->len > 1)
        finding_detail(finding, "More checks failed: %s.", say_list(checks, 1));
    /* On all ranks alike, it is the library's doing and no node's. */
    FOR_EACH_RANK (rank, step)
        if ((int)g_hash_table_size(ranks) < step->rank_count && g_hash_table_contains(ranks, rank))
            finding_suspect(finding, rank->host, rank->rank);
}

static void judge_step(Judge *judge, const StepLog *step)
{
    report_misses(judge, step);
    if (step->outcome == OUTCOME_EXPLAINED)
        report_casualty(judge, step, find_casualty(step));
    gint64 leak = field_int(step->metrics, "leak_bytes_per_cycle");
    if (leak < LEAK_BYTES_PER_CYCLE)
        return;
    Finding *finding = judge_add(judge, "memory-growth", SEVERITY_FAIL, step);
    finding->summary = say("In %s, every MPI_Comm_dup and MPI_Comm_free leaked %s.", say_step(step),
                           say_bytes((double)leak));
    finding->advice = "update the MPI library, and repeat it without LD_PRELOAD.";
    set_int(finding->evidence, "bytes_per_cycle", leak);
}

static const Column columns[] = {
    {"passed", "checks_passed", "", SENSE_NONE, 0},
    {"failed", "checks_failed", "", SENSE_EXACT, 0},
    {"cycles", "cycles", "", SENSE_NONE, 0},
    {"MPI-1 names", "mpi1_names", "", SENSE_NONE, 0},
    {"delete order", "delete_order", "", SENSE_NONE, 0},
    {0},
};

const Digest attrs_digest = {"attrs", columns, measure, .judge_step = judge_step};
