#include "collect/summary.h"

#include "collect/digest.h"
#include "collect/reproduce.h"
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
    json_object_set(about, "context", json_object_get(run->plan, "context"));
    json_object_set(about, "settings", run->settings);
    set_flag(about, "shared", field_flag(run->plan, "shared"));
    json_object_set_new(about, "mpi_settings", run_mpi_settings(run));
}

static void raise_status(GHashTable *statuses, const GPtrArray *hosts, int status)
{
    FOR_EACH (char, host, hosts)
        if (GPOINTER_TO_INT(g_hash_table_lookup(statuses, host)) < status)
            g_hash_table_insert(statuses, host, GINT_TO_POINTER(status));
}

/* A node whose step broke through another's fault is not at fault, but was not checked either. */
static void rate_nodes(Document *document, const Run *run)
{
    enum { UNTESTED, PASS, UNKNOWN, WARN, FAIL };
    static const char *const names[] = {"untested", "pass", "unknown", "warn", "fail"};
    g_autoptr(GHashTable) statuses = g_hash_table_new(NULL, NULL);
    FOR_EACH (const StepLog, step, run->steps)
        if (same(step->kind, STEP_SWEEP) && step->outcome != OUTCOME_SKIPPED)
            raise_status(statuses, step->hosts,
                         step->outcome == OUTCOME_COMPLETE || step->outcome == OUTCOME_EXPLAINED
                             ? PASS
                             : UNKNOWN);
    FOR_EACH (const Finding, finding, document->findings)
        if (finding->severity == SEVERITY_WARN || finding->severity == SEVERITY_FAIL)
            raise_status(statuses, finding->hosts,
                         finding->severity == SEVERITY_FAIL ? FAIL : WARN);
    size_t i = 0;
    json_t *node = NULL;
    json_array_foreach (document->nodes, i, node)
        set_text(node, "status",
                 names[GPOINTER_TO_INT(
                     g_hash_table_lookup(statuses, intern(field_text(node, "host"))))]);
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
    json_object_set_new(document->run, "reproduce", reproduce_choose(document, run));
    rate_nodes(document, run);
    digest_list_tables(document);
}
