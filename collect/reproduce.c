#include "collect/reproduce.h"

#include "common/fields.h"
#include "common/hostlist.h"
#include "common/rundir.h"
#include "common/words.h"

static bool showed(const StepLog *step, const Finding *finding)
{
    if (step->parent && finding_has_step(finding, step->parent) && same(step->kind, STEP_RETEST))
        return step->outcome > OUTCOME_EXPLAINED || step->faults->len;
    return finding_has_step(finding, step->id) &&
           (!finding->probe || same(step->probe, finding->probe));
}

static const StepLog *smallest_step(const Run *run, const Finding *finding)
{
    const StepLog *smallest = NULL;
    FOR_EACH (const StepLog, step, run->steps) {
        g_autoptr(GPtrArray) missing =
            finding && showed(step, finding) ? hostlist_without(finding->hosts, step->hosts) : NULL;
        if (missing && (!smallest || (!missing->len && step->rank_count < smallest->rank_count)))
            smallest = step;
    }
    if (!smallest && finding && finding->probe)
        smallest = run_planned(run, finding->probe);
    return smallest ? smallest : run->steps->pdata[0];
}

/* How many healthy nodes the suspects need beside them; -1 where the step must stay whole. */
static int partners_needed(const Finding *finding)
{
    const char *const alone[] = {
        "shm-low",          "cma-denied",     "memlock-low",       "binding-overlap",
        "binding-mismatch", "slow-transport", "duplicate-address", NULL};
    const char *const compared[] = {"slow-node",  "slow-link",   "node-drift",
                                    "clock-skew", "link-errors", NULL};
    if (!finding || !finding->hosts->len)
        return -1;
    if (same(finding->code, "dead-link") || same(finding->code, "size-blackhole"))
        return !field_is(finding->evidence, "culprit", "link");
    if (g_strv_contains(compared, finding->code))
        return (int)MAX(2, same(finding->probe, "node") ? finding->hosts->len + 1 : 0);
    return g_strv_contains(alone, finding->code) ? 0 : -1;
}

json_t *reproduce_choose(const Document *document, const Run *run)
{
    if (!run->steps->len)
        return NULL;
    const Finding *finding =
        document->verdict > SEVERITY_INFO ? document->findings->pdata[0] : NULL;
    const StepLog *step = smallest_step(run, finding);
    int partners = partners_needed(finding);
    g_autoptr(GPtrArray) hosts =
        hostlist_copy(!finding || partners < 0 ? step->hosts : finding->hosts);
    g_autoptr(GPtrArray) others = hostlist_without(run->hosts, hosts);
    for (int i = 0; i < MIN(partners, (int)others->len); i++)
        hostlist_add(hosts, others->pdata[i]);
    hostlist_sort(hosts);
    g_autofree char *list = hostlist_compress(hosts);
    /* Links, ports and bindings are judged with the node probe's facts. */
    bool with_node = partners >= 0 && !same(step->probe, "node") && run_planned(run, "node");
    json_t *plan = json_pack("{si si ss}", "nodes", hosts->len, "ranks_per_node",
                             step->ranks_per_node, "bind", step->bind);
    set_text(plan, "probes", say("%s%s", with_node ? "node," : "", step->probe));
    set_text(plan, "hosts", list);
    if (finding && same(finding->code, "regression"))
        json_object_set(plan, "baselines", run->baselines);
    if (field_flag(step->spec, "open"))
        json_object_set(plan, "command", json_object_get(step->spec, "command"));
    return plan;
}
