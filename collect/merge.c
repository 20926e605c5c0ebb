#include "collect/merge.h"

#include "collect/rules/rules.h"
#include "common/hostlist.h"

static bool same_ranks(const Finding *a, const Finding *b)
{
    return a->ranks->len == b->ranks->len &&
           (!a->ranks->len || !memcmp(a->ranks->data, b->ranks->data, a->ranks->len * sizeof(int)));
}

static const StepLog *first_step(const Run *run, const Finding *finding)
{
    return finding->steps->len ? run_step(run, g_array_index(finding->steps, int, 0)) : NULL;
}

/* A fault can stick to a host, whose ranks then differ with the step's shape, or to a rank
 * number, whose host then does. */
static bool same_cause(const Run *run, const Finding *a, const Finding *b)
{
    const StepLog *of_a = first_step(run, a);
    const StepLog *of_b = first_step(run, b);
    if (a->code != b->code || a->severity != b->severity || !same(a->cause, b->cause) ||
        (a->severity == SEVERITY_INFO && !a->cause) || b->effects->len ||
        !json_object_get(a->evidence, "step") || !of_a || !of_b)
        return false;
    if (hostlist_equal(a->hosts, b->hosts))
        return same_ranks(a, b) || of_a->rank_count != of_b->rank_count ||
               of_a->nodes != of_b->nodes;
    return a->ranks->len && same_ranks(a, b) && of_a->ranks_per_node != of_b->ranks_per_node;
}

static void join(Finding *kept, const Finding *other)
{
    for (guint i = 0; i < other->steps->len; i++)
        finding_add_step(kept, g_array_index(other->steps, int, i));
    FOR_EACH (char, host, other->hosts)
        g_ptr_array_add(kept->hosts, host);
    hostlist_sort(kept->hosts);
}

static void mention_other_steps(const Run *run, Finding *finding)
{
    g_autoptr(GPtrArray) probes = g_ptr_array_new();
    FOR_EACH (const StepLog, step, run->steps)
        if (finding_has_step(finding, step->id) && !g_ptr_array_find(probes, step->probe, NULL))
            g_ptr_array_add(probes, (gpointer)step->probe);
    g_ptr_array_add(probes, NULL);
    g_autofree char *names = g_strjoinv(", ", (char **)probes->pdata);
    finding_detail(finding, "The same showed in %u steps (%s).", finding->steps->len, names);
}

static int compare_importance(gconstpointer a, gconstpointer b)
{
    const Finding *first = *(Finding *const *)a;
    const Finding *second = *(Finding *const *)b;
    if (first->severity != second->severity)
        return (int)second->severity - (int)first->severity;
    if (first->severity == SEVERITY_INFO)
        return first->muted != second->muted
                   ? (int)second->muted - (int)first->muted
                   : same(first->code, CODE_NOT_CHECKED) - same(second->code, CODE_NOT_CHECKED);
    if (!first->effects->len != !second->effects->len)
        return first->effects->len ? -1 : 1;
    return (second->hosts->len > 0) - (first->hosts->len > 0);
}

void merge_findings(const Run *run, GPtrArray *findings)
{
    FOR_EACH (Finding, finding, findings) {
        hostlist_sort(finding->hosts);
        say_ranks(finding->ranks);
    }
    for (guint i = 0; i < findings->len; i++) {
        Finding *kept = findings->pdata[i];
        guint steps_before = kept->steps->len;
        for (guint j = i + 1; j < findings->len; j++) {
            if (same_cause(run, kept, findings->pdata[j])) {
                join(kept, findings->pdata[j]);
                g_ptr_array_remove_index(findings, j--);
            }
        }
        if (kept->steps->len > steps_before)
            mention_other_steps(run, kept);
    }
}

void merge_sort(GPtrArray *findings)
{
    g_ptr_array_sort(findings, compare_importance);
}
