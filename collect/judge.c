#include "collect/judge.h"

#include "collect/causes.h"
#include "collect/confirm.h"
#include "collect/digest.h"
#include "collect/facts.h"
#include "collect/figures/figures.h"
#include "collect/merge.h"
#include "collect/rules/rules.h"
#include "collect/summary.h"
#include "common/fields.h"
#include "common/hostlist.h"
#include "common/rundir.h"

static StepRule *const step_rules[] = {
    rule_singleton_ranks, rule_launch_failed, rule_corruption, rule_thread_level,
    rule_crash,           rule_rank_lost,     rule_hang,       rule_memory_growth,
};

static RunRule *const run_rules[] = {
    rule_dead_link,      rule_link_errors,    rule_binding,           rule_slow_link,
    rule_slow_node,      rule_node_setup,     rule_duplicate_address, rule_clock_skew,
    rule_node_drift,     rule_slow_transport, rule_incomplete,        rule_log_damaged,
    rule_known_messages, rule_coverage,
};

static Illustrator *const illustrators[] = {illustrate_progress, illustrate_latency,
                                            illustrate_soak, illustrate_placement};

enum { KEPT_PAIRS = 16 };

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

Finding *judge_add_culprit(Judge *judge, const char *code, Severity severity,
                           const Culprit *culprit)
{
    static const char *const kinds[] = {"link", "node", "switch", "uplink", "all"};
    Finding *finding = judge_add(judge, code, severity, NULL);
    FOR_EACH (const char, host, culprit->hosts)
        finding_suspect(finding, host, -1);
    set_text(finding->evidence, "culprit", kinds[culprit->kind]);
    if (culprit->kind == CULPRIT_SWITCH || culprit->kind == CULPRIT_UPLINK)
        set_text(finding->evidence, "switch", culprit->name);
    set_int(finding->evidence, "bad_pairs", culprit->pairs->len);
    set_int(finding->evidence, "good_pairs", culprit->good_pairs);
    for (guint i = 0; i < MIN(culprit->pairs->len, KEPT_PAIRS); i++) {
        const Pair *pair = culprit->pairs->pdata[i];
        json_array_append_new(
            child_array(finding->evidence, "pairs"),
            json_pack("[oo]", text_value(pair->a->host), text_value(pair->b->host)));
    }
    const Pair *first = culprit->pairs->pdata[0];
    FOR_EACH (const StepLog, step, judge->run->steps)
        if (same(step->kind, STEP_SWEEP) && step->ranks &&
            (same(step->probe, "links") ||
             (same(step->probe, "node") && pair_reach(first) > REACH_ALL &&
              first->sockets > REACH_ALL)) &&
            hostlist_contains(step->hosts, first->a->host) &&
            hostlist_contains(step->hosts, first->b->host))
            finding_add_step(finding, step->id);
    return finding;
}

Finding *judge_find(const Judge *judge, const char *code)
{
    FOR_EACH (Finding, finding, judge->findings)
        if (same(finding->code, code))
            return finding;
    return NULL;
}

Wish *judge_wish(Judge *judge, const char *probe, const GPtrArray *hosts, const char *argument)
{
    Wish *wish = g_new(Wish, 1);
    *wish = (Wish){.probe = probe, .hosts = hostlist_copy(hosts), .argument = argument};
    g_ptr_array_add(judge->wishes, wish);
    return wish;
}

void wish_free(Wish *wish)
{
    g_ptr_array_unref(wish->hosts);
    g_free(wish);
}

static void conclude_probes(Judge *judge)
{
    g_autoptr(GPtrArray) probes = g_ptr_array_new();
    FOR_EACH (const StepLog, first, judge->run->steps) {
        const Digest *digest = digest_find(first->probe);
        if (!digest || !same(first->kind, STEP_SWEEP) ||
            g_ptr_array_find(probes, first->probe, NULL))
            continue;
        g_ptr_array_add(probes, (gpointer)first->probe);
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

static GPtrArray *apply_rules(const Run *run, Document *document)
{
    g_autoptr(Cluster) cluster = cluster_new(run->hosts);
    cluster_absorb(cluster, run);
    cluster_judge_speeds(cluster, run->settings, run->baselines);
    facts_list_nodes(document->nodes, cluster);
    facts_list_links(document->links, cluster);
    Judge judge = {run, cluster, document->nodes, document->findings,
                   g_ptr_array_new_with_free_func((GDestroyNotify)wish_free)};
    FOR_EACH (const StepLog, step, run->steps)
        if (same(step->kind, STEP_SWEEP) || step->resumes)
            judge_step(&judge, step);
    conclude_probes(&judge);
    for (size_t i = 0; i < G_N_ELEMENTS(run_rules); i++)
        run_rules[i](&judge);
    causes_attach(&judge);
    merge_findings(run, judge.findings);
    causes_mute(judge.findings, run->settings);
    confirm_breakdowns(&judge);
    merge_sort(judge.findings);
    return judge.wishes;
}

Document *judge_run(const Run *run)
{
    Document *document = document_new();
    g_ptr_array_unref(apply_rules(run, document));
    FOR_EACH (const Finding, finding, document->findings)
        document->verdict = MAX(document->verdict, finding->severity);
    summary_fill(document, run);
    for (size_t i = 0; i < G_N_ELEMENTS(illustrators); i++)
        illustrators[i](document, run);
    return document;
}

GPtrArray *judge_wishes(const Run *run)
{
    g_autoptr(Document) document = document_new();
    return apply_rules(run, document);
}
