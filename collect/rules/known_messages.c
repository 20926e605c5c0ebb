/* What launchers and libraries printed, where its cause is known. */
#include "collect/rules/rules.h"
#include "common/rundir.h"

static void enrich(Finding *finding, const json_t *known)
{
    const json_t *first = json_array_get(known, 0);
    json_object_set(finding->evidence, "known_messages", (json_t *)known);
    finding_detail(finding, "A known message: \"%s\" %s Against that, try: %s",
                   field_text(first, "line"), field_text(first, "cause"), field_text(first, "fix"));
}

void rule_known_messages(Judge *judge)
{
    FOR_EACH (Finding, finding, judge->findings) {
        const StepLog *step = run_step(judge->run, field_int_or(finding->evidence, "step", 0));
        const json_t *known = step ? json_object_get(step->exit, "known_messages") : NULL;
        /* A rank's death sets off messages in its peers, which would only mislead. */
        if (known && finding->severity == SEVERITY_FAIL && !finding->firm &&
            !same(finding->code, "rank-lost"))
            enrich(finding, known);
    }
    g_autoptr(GHashTable) told = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (const StepLog, step, judge->run->steps) {
        const json_t *first = json_array_get(json_object_get(step->exit, "known_messages"), 0);
        if (!first || !same(step->kind, STEP_SWEEP) || step->outcome != OUTCOME_COMPLETE ||
            judge_find(judge, field_text(first, "code")) ||
            !g_hash_table_add(told, (gpointer)field_text(first, "name")))
            continue;
        Finding *finding = judge_add(judge, "known-message", SEVERITY_INFO, step);
        finding->summary = say("%s printed \"%s\" %s", step->probe, field_text(first, "line"),
                               field_text(first, "cause"));
        finding->advice = say("%s", field_text(first, "fix"));
    }
}
