/* What the sweep did not reach, so that nobody takes it for healthy. */
#include "diagnose/rules/rules.h"

/* Lists the nodes for which `test` holds, if there are any. `format` has one %s for them. */
#define LIST_NODES(diagnosis, probe, node, test, format)                                           \
    do {                                                                                           \
        g_autoptr(GPtrArray) listed = g_ptr_array_new();                                           \
        FOR_EACH (Node, node, (diagnosis)->run->cluster->nodes)                                    \
            if (test)                                                                              \
                g_ptr_array_add(listed, node);                                                     \
        if (listed->len)                                                                           \
            diagnosis_not_checked(diagnosis, probe, say(format, say_nodes(listed)));               \
    } while (0)

static bool was_unheard(const Run *run, const Step *step, const Node *node)
{
    if (!step->results.unheard || !nodes_contain(step->results.unheard, node))
        return false;
    FOR_EACH (const Pair, pair, run->cluster->pairs)
        if ((pair->a == node || pair->b == node) &&
            pair->paths[TRANSPORT_SOCKETS].reach < REACH_ALL)
            return true;
    return false;
}

static void list_node_gaps(Diagnosis *diagnosis, const Step *step)
{
    const Run *run = diagnosis->run;
    LIST_NODES(diagnosis, PROBE_NODE, node,
               node->speeds[NODE_COMPUTE].best > 0 && !node->speeds[NODE_COMPUTE].state &&
                   run->cluster->nodes->len > 1,
               "Speed and drift of %s: no other node is of the same kind.");
    LIST_NODES(diagnosis, PROBE_NODE, node, node->before && !node->after,
               "The error counters of %s: they were not read again after the sweep.");
    LIST_NODES(
        diagnosis, PROBE_NODE, node, was_unheard(run, step, node),
        "Plain sockets to %s, and its clock: its name did not resolve, or its port was closed.");
}

static void list_idle_adapters(Diagnosis *diagnosis)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    FOR_EACH (const Node, node, diagnosis->run->cluster->nodes) {
        FOR_EACH_ITEM (const Adapter, after, node->after ? node->after->adapters : NULL) {
            const Adapter *before = network_adapter(node->before, after);
            if (!before || after->state != PORT_ACTIVE ||
                !(after->sent_bytes - before->sent_bytes <= EXERCISED_BYTES) || after->management ||
                after->is_virtual || node_port_of(node, after->name) != after->name)
                continue;
            hostlist_add(hosts, node->host);
            if (!g_ptr_array_find(names, after->name, NULL))
                hostlist_add(names, after->name);
        }
    }
    if (names->len)
        diagnosis_not_checked(diagnosis, PROBE_LINKS,
                              say("Adapters that carried no test traffic: %s on %s.",
                                  say_list(names, 0), say_hosts(hosts)));
}

static void list_link_gaps(Diagnosis *diagnosis, const Step *widest)
{
    double tried = 0;
    int uncompared = 0;
    FOR_EACH (const Pair, pair, diagnosis->run->cluster->pairs) {
        tried += pair->reach >= REACH_ALL;
        uncompared += pair->reach == REACH_ALL && !pair->speeds[PAIR_TRIPS].state;
    }
    double all = widest->planned_nodes * (widest->planned_nodes - 1.0) / 2;
    if (widest->planned_nodes < 2) {
        diagnosis_not_checked(diagnosis, PROBE_LINKS, "Links between nodes: no step had two.");
        return;
    }
    if (tried < all)
        diagnosis_not_checked(diagnosis, PROBE_LINKS,
                              say("%.0f of %.0f pairs of nodes: %s%% were measured.", all - tried,
                                  all, say_number(100 * tried / all)));
    if (uncompared)
        diagnosis_not_checked(diagnosis, PROBE_LINKS,
                              say("Whether %d pair%s fast enough: no other is comparable.",
                                  uncompared, uncompared == 1 ? " is" : "s are"));
    if (!run_planned(diagnosis->run, PROBE_NODE))
        diagnosis_not_checked(diagnosis, PROBE_LINKS,
                              "The adapters' error counters: that takes the node probe.");
    FOR_EACH (const Step, step, diagnosis->run->steps)
        if (step->results.starved && step->results.starved->len)
            diagnosis_not_checked(diagnosis, PROBE_LINKS,
                                  say("Some links of %s in step %d: its rank hardly got to run.",
                                      say_nodes(step->results.starved), step->id));
    list_idle_adapters(diagnosis);
}

static bool had_only_one_rank(const Run *run, ProbeId probe)
{
    FOR_EACH_PLANNED (step, run, probe)
        if (step->rank_count > 1)
            return false;
    return run_planned(run, probe);
}

static void list_probe_gaps(Diagnosis *diagnosis)
{
    const Run *run = diagnosis->run;
    bool too_large = false;
    FOR_EACH_PLANNED (step, run, PROBE_BCAST)
        too_large |= step->results.bcast.too_large;
    if (too_large)
        diagnosis_not_checked(diagnosis, PROBE_BCAST,
                              "The largest broadcasts: they do not fit into memory_per_node.");
    if (had_only_one_rank(run, PROBE_BCAST))
        diagnosis_not_checked(diagnosis, PROBE_BCAST,
                              "Broadcasts to another rank: every step had only one.");
    int ran = 0;
    int serial = 0;
    FOR_EACH_PLANNED (step, run, PROBE_THREADS) {
        bool finished = step->outcome == OUTCOME_COMPLETE && step->results.threads.measured;
        ran += finished;
        serial += finished && !step->results.threads.parallel;
    }
    if (serial)
        diagnosis_not_checked(
            diagnosis, PROBE_THREADS,
            say("Races between threads%s: starved of CPUs, they never ran in parallel.",
                serial < ran ? say(" in %d of %d steps", serial, ran) : ""));
    if (had_only_one_rank(run, PROBE_NOTIFY))
        diagnosis_not_checked(diagnosis, PROBE_NOTIFY,
                              "Notifying another rank: every step had only one.");
    const Step *noise = run_planned(run, PROBE_NOISE);
    if (noise && noise->nodes < 2)
        diagnosis_not_checked(diagnosis, PROBE_NOISE,
                              "Whether a node pauses more than its peers: no step had two.");
}

static void list_untouched_nodes(Diagnosis *diagnosis)
{
    const Run *run = diagnosis->run;
    g_autofree bool *touched = g_new0(bool, run->cluster->nodes->len + 1);
    int narrowed = 0;
    FOR_EACH (const Step, step, run->steps) {
        narrowed += step->set_aside > 0;
        FOR_EACH (const Node, node, step->kind == STEP_SWEEP && step->ranks ? step->members : NULL)
            touched[node->index] = true;
    }
    g_autoptr(GPtrArray) untouched = g_ptr_array_new();
    FOR_EACH (const Node, node, run->cluster->nodes)
        if (!touched[node->index])
            hostlist_add(untouched, node->host);
    if (untouched->len)
        put_texts(diagnosis_not_checked(diagnosis, PROBE_FOREIGN,
                                        say("No step ran on %s.", say_hosts(untouched)))
                      ->evidence,
                  "untouched_hosts", untouched);
    if (narrowed)
        diagnosis_not_checked(
            diagnosis, PROBE_FOREIGN,
            say("%d step%s at full size: nodes that had broken earlier ones were set aside.",
                narrowed, plural(narrowed)));
}

static void list_skipped_steps(Diagnosis *diagnosis)
{
    g_autoptr(GHashTable) told = g_hash_table_new(NULL, NULL);
    FOR_EACH (const Step, step, diagnosis->run->steps) {
        if (!step->skip || !g_hash_table_add(told, (gpointer)step->skip))
            continue;
        int count = 0;
        FOR_EACH (const Step, other, diagnosis->run->steps)
            count += other->skip == step->skip;
        diagnosis_not_checked(diagnosis, PROBE_FOREIGN,
                              say("%d step%s skipped: %s.", count, plural(count), step->skip));
    }
}

static void note_oversubscription(Diagnosis *diagnosis)
{
    FOR_EACH (const Step, step, diagnosis->run->steps) {
        if (step->kind != STEP_SWEEP || !step->ranks || !step->oversubscribed)
            continue;
        diagnosis_add(diagnosis, CODE_OVERSUBSCRIBED, SEVERITY_INFO, step)->summary =
            say("%d ranks oversubscribed this machine's CPUs, so their timings say little.",
                step->rank_count);
        return;
    }
}

static void list_site_gaps(Diagnosis *diagnosis)
{
    const Run *run = diagnosis->run;
    const Step *step = run_planned(run, PROBE_SITE);
    g_autoptr(GHashTable) ran = g_hash_table_new(NULL, NULL);
    FOR_EACH (const Node, node, run->cluster->nodes)
        FOR_EACH_ITEM (const SiteCheck, check, node->checks)
            g_hash_table_add(ran, (gpointer)check->name);
    int missing = run->thresholds.site_checks - (int)g_hash_table_size(ran);
    if (missing > 0 && !step)
        diagnosis_not_checked(diagnosis, PROBE_SITE,
                              "The site's own checks: that takes the site probe.");
    else if (missing > 0 && step->outcome == OUTCOME_COMPLETE)
        diagnosis_not_checked(diagnosis, PROBE_SITE,
                              say("%d of the site's checks: their nodes, partitions or features "
                                  "match none of these nodes.",
                                  missing));
}

void rule_coverage(Diagnosis *diagnosis)
{
    const Run *run = diagnosis->run;
    if (run_planned(run, PROBE_NODE))
        list_node_gaps(diagnosis, run_planned(run, PROBE_NODE));
    if (run_planned(run, PROBE_LINKS))
        list_link_gaps(diagnosis, run_planned(run, PROBE_LINKS));
    list_probe_gaps(diagnosis);
    list_site_gaps(diagnosis);
    list_untouched_nodes(diagnosis);
    list_skipped_steps(diagnosis);
    note_oversubscription(diagnosis);
}
