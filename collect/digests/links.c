#include "collect/digest.h"
#include "collect/phrases.h"
#include "common/fields.h"
#include "common/hostlist.h"
#include "common/statistics.h"
#include "common/words.h"

static void measure_path(StepLog *step, bool within)
{
    g_autoptr(GArray) latencies = values_new();
    g_autoptr(GArray) bandwidths = values_new();
    gint64 largest = 0;
    FOR_EACH (const json_t, record, step->results) {
        const Rank *peer = step_rank(step, record, "peer");
        if (!field_is(record, "rec", "pair") || !peer ||
            within != (peer->host == step_rank(step, record, "rank")->host))
            continue;
        values_add(latencies, field_number(record, "latency_us"));
        values_add(bandwidths, field_number(record, "mb_per_s"));
        largest = MAX(largest, field_int(record, "largest_bytes"));
    }
    const char *stem = within ? "intra_node_" : "";
    set_number(step->metrics, say("%slatency_us", stem), values_median(latencies));
    set_number(step->metrics, say("%smb_per_s", stem), values_median(bandwidths));
    set_number(step->metrics, say("%slatency_us_spread", stem), values_spread(latencies));
    set_number(step->metrics, say("%smb_per_s_spread", stem), values_spread(bandwidths));
    set_int(step->metrics, say("%slargest_bytes", stem), largest);
    if (within)
        return;
    set_number(step->metrics, "lowest_mb_per_s", values_quantile(bandwidths, 0));
    set_int(step->metrics, "pairs", bandwidths->len / 2);
    set_number(step->metrics, "pair_share", bandwidths->len / (step->nodes * (step->nodes - 1.0)));
}

static void measure(StepLog *step)
{
    measure_path(step, true);
    measure_path(step, false);
}

static void list_idle(GPtrArray *names, GPtrArray *hosts, const Node *node, const char *group)
{
    const json_t *adapters = json_object_get(node->after, group);
    for (size_t i = 0; i < json_array_size(adapters); i++) {
        const json_t *after = json_array_get(adapters, i);
        const char *name = intern(field_text(after, "name"));
        const json_t *before = node_adapter(node->before, group, name);
        if (!before || !(field_flag(after, "running") || field_is(after, "state", "ACTIVE")) ||
            field_number(after, "sent_bytes") - field_number(before, "sent_bytes") >
                EXERCISED_BYTES)
            continue;
        hostlist_add(hosts, node->host);
        if (!g_ptr_array_find(names, name, NULL))
            hostlist_add(names, name);
    }
}

static void list_idle_adapters(Judge *judge)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    FOR_EACH (const Node, node, judge->cluster->nodes) {
        list_idle(names, hosts, node, "ports");
        list_idle(names, hosts, node, "interfaces");
    }
    if (names->len)
        judge_not_checked(judge, "links",
                          say("Adapters that carried no test traffic: %s on %s.",
                              say_list(names, 0), say_hosts(hosts)));
    else if (!run_planned(judge->run, "node"))
        judge_not_checked(judge, "links",
                          "Which adapters carried the traffic: that takes the node probe.");
}

static void conclude(Judge *judge, const GPtrArray *steps)
{
    double nodes = 0;
    FOR_EACH (const StepLog, step, steps)
        nodes = MAX(nodes, step->nodes);
    double tried = 0;
    int uncompared = 0;
    FOR_EACH (const Pair, pair, judge->cluster->pairs) {
        tried += pair->mpi || pair_reach(pair) > REACH_ALL;
        uncompared += pair->mpi == REACH_ALL && !pair->speeds[PAIR_TRIPS].state;
    }
    double all = nodes * (nodes - 1) / 2;
    if (nodes < 2) {
        judge_not_checked(judge, "links", "Links between nodes: no step had two.");
        return;
    }
    if (tried < all)
        judge_not_checked(judge, "links",
                          say("%.0f of %.0f pairs of nodes: %s%% were measured.", all - tried, all,
                              say_number(100 * tried / all)));
    if (uncompared)
        judge_not_checked(judge, "links",
                          say("Whether %d pair%s fast enough: no other is comparable.", uncompared,
                              uncompared == 1 ? " is" : "s are"));
    list_idle_adapters(judge);
}

static const Column columns[] = {
    {"pairs", "pairs", "", SENSE_NONE, 0},
    {"latency", "latency_us", "us", SENSE_LESS, 0.5},
    {"median", "mb_per_s", "MB/s", SENSE_MORE, 0.4},
    {"lowest", "lowest_mb_per_s", "", SENSE_NONE, 0},
    {"in node", "intra_node_mb_per_s", "", SENSE_MORE, 0.5},
    {0},
};

const Digest links_digest = {"links", columns, measure, .conclude = conclude};
