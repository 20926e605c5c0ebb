#include "collect/judge.h"

#include "collect/digest.h"
#include "collect/merge.h"
#include "collect/rules/rules.h"
#include "common/fields.h"
#include "common/hostlist.h"
#include "common/rundir.h"

static StepRule *const step_rules[] = {
    rule_singleton_ranks, rule_launch_failed, rule_corruption, rule_thread_level,
    rule_crash,           rule_rank_lost,     rule_hang,       rule_memory_growth,
};

static RunRule *const run_rules[] = {rule_incomplete, rule_log_damaged, rule_coverage};

Finding *judge_add(Judge *judge, const char *code, Severity severity, const StepLog *step)
{
    Finding *finding = finding_new(code, severity, step ? step->probe : NULL);
    if (step) {
        finding_add_step(finding, step->resumes ? step->resumes->id : step->id);
        set_int(finding->evidence, "step", step->id);
        set_text(finding->evidence, "logs", step->dir);
    }
    g_ptr_array_add(judge->findings, finding);
    return finding;
}

Finding *judge_not_checked(Judge *judge, const char *probe, const char *summary)
{
    Finding *finding = judge_add(judge, CODE_NOT_CHECKED, SEVERITY_INFO, NULL);
    finding->probe = probe;
    finding->summary = summary;
    return finding;
}

static const char *step_status(const StepLog *step, const GPtrArray *findings)
{
    if (step->outcome == OUTCOME_SKIPPED)
        return "skip";
    Severity worst = step->outcome > OUTCOME_EXPLAINED ? SEVERITY_FAIL
                     : step->outcome == OUTCOME_NOT_RUN || step->outcome == OUTCOME_CUT_SHORT
                         ? SEVERITY_UNKNOWN
                         : SEVERITY_INFO;
    FOR_EACH (const Finding, finding, findings)
        if (finding_has_step(finding, step->id))
            worst = MAX(worst, finding->severity);
    return verdict_name(worst);
}

static json_t *step_summary(const StepLog *step, const GPtrArray *findings)
{
    json_t *json =
        json_pack("{si ss si si si si ss ss}", "id", step->id, "probe", step->probe, "nodes",
                  step->nodes, "ranks", step->rank_count, "ranks_per_node", step->ranks_per_node,
                  "cpus_per_task", field_int_or(step->spec, "cpus_per_task", 0), "bind", step->bind,
                  "status", step_status(step, findings));
    json_object_set(json, "reason", json_object_get(step->spec, "skip"));
    json_object_set(json, "parent", json_object_get(step->spec, "parent"));
    g_autofree char *hosts = hostlist_compress(step->hosts);
    set_text(json, "hosts", hosts);
    json_object_set(json, "launcher", json_object_get(step->spec, "launcher"));
    json_object_set(json, "command", json_object_get(step->spec, "command"));
    json_object_set(json, "seconds", json_object_get(step->exit, "seconds"));
    json_object_set(json, "metrics", step->metrics);
    return json;
}

static void describe_run(json_t *about, const Run *run)
{
    static const char *const from_plan[] = {"version", "started", "job"};
    g_autofree char *hosts = hostlist_compress(run->hosts);
    set_text(about, "hosts", hosts);
    json_object_set(about, "id", json_object_get(run->plan, "run"));
    json_object_set(about, "job", json_object_get(run->job, "job"));
    for (size_t i = 0; i < G_N_ELEMENTS(from_plan); i++)
        json_object_set(about, from_plan[i], json_object_get(run->plan, from_plan[i]));
    json_object_set(about, "seconds", json_object_get(run->end, "seconds"));
    FOR_EACH (const StepLog, step, run->steps) {
        if (!same(step->kind, STEP_SWEEP) || json_object_get(about, "library"))
            continue;
        json_object_set(about, "launcher", json_object_get(step->spec, "launcher"));
        FOR_EACH_RANK (rank, step) {
            if (!rank->library)
                continue;
            set_text(about, "library", rank->library);
            json_object_set_new(about, "mpi_settings",
                                json_loads(rank->settings ? rank->settings : "{}", 0, NULL));
            break;
        }
    }
}

static void conclude_probes(Judge *judge, Document *document)
{
    g_autoptr(GPtrArray) probes = g_ptr_array_new();
    FOR_EACH (const StepLog, first, judge->run->steps) {
        const Digest *digest = digest_find(first->probe);
        if (!digest || !same(first->kind, STEP_SWEEP) ||
            g_ptr_array_find(probes, first->probe, NULL))
            continue;
        g_ptr_array_add(probes, (gpointer)first->probe);
        g_array_append_val(document->tables, ((Table){digest->probe, digest->columns}));
        g_autoptr(GPtrArray) steps = g_ptr_array_new();
        FOR_EACH (StepLog, step, judge->run->steps)
            if (step->probe == first->probe && same(step->kind, STEP_SWEEP) && step->ranks)
                g_ptr_array_add(steps, step);
        if (digest->conclude && steps->len)
            digest->conclude(judge, steps);
    }
}

static void judge_step(Judge *judge, const StepLog *step)
{
    for (size_t i = 0; i < G_N_ELEMENTS(step_rules); i++)
        step_rules[i](judge, step);
    const Digest *digest = digest_find(step->probe);
    if (digest && digest->judge_step && step->ranks)
        digest->judge_step(judge, step);
}

Document *judge_run(const Run *run)
{
    Document *document = document_new();
    Judge judge = {run, document->findings};
    FOR_EACH (const StepLog, step, run->steps)
        if (same(step->kind, STEP_SWEEP) || step->resumes)
            judge_step(&judge, step);
    conclude_probes(&judge, document);
    for (size_t i = 0; i < G_N_ELEMENTS(run_rules); i++)
        run_rules[i](&judge);
    merge_findings(&judge);

    FOR_EACH (const Finding, finding, document->findings)
        document->verdict = MAX(document->verdict, finding->severity);
    FOR_EACH (const StepLog, step, run->steps) {
        json_t *list = same(step->kind, STEP_SWEEP)   ? document->steps
                       : same(step->kind, STEP_TRIAL) ? document->trials
                                                      : document->retests;
        json_array_append_new(list, step_summary(step, document->findings));
    }
    describe_run(document->run, run);
    return document;
}
