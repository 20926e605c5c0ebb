#include "collect/summary.h"

#include "common/fields.h"
#include "common/hostlist.h"
#include "common/rundir.h"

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
    set_text(json, "kind", step->kind);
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
    FOR_EACH (const StepLog, step, run->steps)
        if (same(step->kind, STEP_SWEEP) && !same(step->probe, "node") &&
            !json_object_get(about, "launcher"))
            json_object_set(about, "launcher", json_object_get(step->spec, "launcher"));
    set_text(about, "library", *run_library(run) ? run_library(run) : NULL);
    set_flag(about, "shared", field_flag(run->plan, "shared"));
    json_object_set_new(about, "mpi_settings", run_mpi_settings(run));
}

void summary_fill(Document *document, const Run *run)
{
    FOR_EACH (const StepLog, step, run->steps) {
        json_t *list = same(step->kind, STEP_SWEEP)   ? document->steps
                       : same(step->kind, STEP_TRIAL) ? document->trials
                                                      : document->retests;
        if (!same(step->kind, STEP_CLOSING))
            json_array_append_new(list, step_summary(step, document->findings));
    }
    describe_run(document->run, run);
}
