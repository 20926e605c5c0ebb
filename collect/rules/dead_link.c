/* dead-link and size-blackhole. */
#include "collect/phrases.h"
#include "collect/rules/rules.h"

static PairVerdict test_reach(const Pair *pair, const void *fault)
{
    Reach reach = pair_reach(pair);
    return reach == *(const Reach *)fault ? PAIR_BAD
           : reach == REACH_ALL           ? PAIR_GOOD
                                          : PAIR_UNKNOWN;
}

static void confirm(Judge *judge, Finding *finding, const Culprit *culprit)
{
    const Pair *pair = culprit->pairs->pdata[0];
    if (pair->passed_retests && !pair->failed_retests) {
        finding->retest = RETEST_INTERMITTENT;
    } else if (pair->failed_retests) {
        finding->retest = culprit->kind == CULPRIT_NODE ? RETEST_ISOLATED : RETEST_CONFIRMED;
    } else {
        const char *probe = run_planned(judge->run, "links") ? "links" : "node";
        g_autoptr(GPtrArray) ends = g_ptr_array_new();
        hostlist_add(ends, pair->a->host);
        hostlist_add(ends, pair->b->host);
        judge_wish(judge, probe, ends, NULL);
    }
}

static void report(Judge *judge, const Culprit *culprit, Reach reach)
{
    const Pair *first = culprit->pairs->pdata[0];
    bool dead = reach == REACH_NOTHING;
    Finding *finding =
        judge_add_culprit(judge, dead ? "dead-link" : "size-blackhole", SEVERITY_FAIL, culprit);
    finding->probe = first->mpi > REACH_ALL ? "links" : "node";
    const char *rest = culprit->good_pairs == 1 ? "; the other pair is healthy"
                       : culprit->good_pairs
                           ? say("; the other %d pairs are healthy", culprit->good_pairs)
                           : "";
    finding->summary = say("%s %s%s.", dead ? "Nothing passes" : "Only small messages pass",
                           say_culprit(culprit), rest);
    if (first->passed_bytes && !dead) {
        finding_detail(finding, "The largest that passed had %s.",
                       say_bytes((double)first->passed_bytes));
        set_int(finding->evidence, "passed_bytes", first->passed_bytes);
    }
    if (dead && first->sockets && !(first->a->answers && first->b->answers))
        finding_detail(finding, "No third node could tell whether %s is up at all.",
                       first->a->answers ? first->b->host : first->a->host);
    set_flag(finding->evidence, "sockets_pass", first->sockets == REACH_ALL);
    if (first->sockets == REACH_ALL)
        finding_detail(finding,
                       "Plain sockets do pass, so the fault is on the path that MPI chose.");
    g_autoptr(GPtrArray) hosts = hostlist_copy(culprit->hosts);
    hostlist_add(hosts, first->a->host);
    hostlist_add(hosts, first->b->host);
    hostlist_sort(hosts);
    finding->advice = say("%s, then: %s",
                          dead ? "check firewall rules, routes and cables"
                               : "compare the MTU of the adapters with that of the switch ports",
                          say_probe_command(judge->run, "node,links", hosts));
    confirm(judge, finding, culprit);
}

static void note_blocked_sockets(Judge *judge)
{
    const Pair *first = NULL;
    int count = 0;
    FOR_EACH (const Pair, pair, judge->cluster->pairs)
        if (pair->sockets > REACH_ALL && pair_reach(pair) == REACH_ALL && count++ == 0)
            first = pair;
    if (first)
        judge_add(judge, "sockets-blocked", SEVERITY_INFO, NULL)->summary =
            say("Plain TCP fails between %s and %s%s, though MPI passes: it takes another network, "
                "or other ports.",
                first->a->host, first->b->host,
                count > 1 ? say(" and in %d more pairs", count - 1) : "");
}

/* A dead link can hang MPI_Init, and so cost every pair its result. Two steps, each without one
 * end of it, get them all. */
static void wish_for_the_other_pairs(Judge *judge)
{
    const Cluster *cluster = judge->cluster;
    g_autofree int *faults = g_new0(int, cluster->nodes->len + 1);
    bool any = false;
    FOR_EACH (const Pair, pair, cluster->pairs) {
        if (pair->speeds[PAIR_OUT].together > 0)
            return;
        bool bad = pair_reach(pair) > REACH_ALL;
        faults[pair->a->index] += bad;
        faults[pair->b->index] += bad;
        any |= bad;
    }
    const StepLog *planned = run_planned(judge->run, "links");
    for (int side = 0; any && planned && side < 2; side++) {
        g_autoptr(GPtrArray) left_out = g_ptr_array_new();
        FOR_EACH (const Pair, pair, cluster->pairs)
            if (pair_reach(pair) > REACH_ALL)
                hostlist_add(left_out, faults[pair->a->index] + side > faults[pair->b->index]
                                           ? pair->a->host
                                           : pair->b->host);
        g_autoptr(GPtrArray) hosts = hostlist_without(planned->hosts, left_out);
        if (hosts->len > 1)
            judge_wish(judge, "links", hosts, NULL);
    }
}

void rule_dead_link(Judge *judge)
{
    for (Reach reach = REACH_NOTHING; reach <= REACH_SMALL_ONLY; reach++) {
        g_autoptr(GPtrArray) culprits = culprits_find(judge->cluster, test_reach, &reach);
        for (guint i = 0; i < MIN(culprits->len, MAX_CULPRITS); i++)
            report(judge, culprits->pdata[i], reach);
    }
    note_blocked_sockets(judge);
    wish_for_the_other_pairs(judge);
}
