#include "collect/digest.h"
#include "collect/phrases.h"
#include "common/fields.h"
#include "common/hostlist.h"
#include "common/statistics.h"
#include "common/words.h"

#include <math.h>

static void measure(StepLog *step)
{
    g_autoptr(GArray) compute = values_new();
    g_autoptr(GArray) memory = values_new();
    double offset = NAN;
    int passed = 0;
    FOR_EACH (const json_t, record, step->results) {
        if (field_is(record, "rec", "speed")) {
            values_add(compute, field_number(record, "compute_mops"));
            values_add(memory, field_number(record, "memory_mb_per_s"));
        }
        passed += field_is(record, "result", "passes");
        if (json_object_get(record, "clock_offset_s"))
            offset = fmax(offset, fabs(field_number(record, "clock_offset_s")));
    }
    set_number(step->metrics, "compute_mops", values_median(compute));
    set_number(step->metrics, "memory_mb_per_s", values_median(memory));
    set_number(step->metrics, "memory_mb_per_s_spread", values_spread(memory));
    set_number(step->metrics, "clock_offset_ms", offset * 1000);
    set_int(step->metrics, "sockets_passed", passed);
}

static void list_peerless(Judge *judge)
{
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    FOR_EACH (const Node, node, judge->cluster->nodes)
        if (node->speeds[NODE_COMPUTE].best > 0 && !node->speeds[NODE_COMPUTE].state)
            hostlist_add(hosts, node->host);
    if (hosts->len && judge->cluster->nodes->len > 1)
        judge_not_checked(
            judge, "node",
            say("Speed and drift of %s: no other node is of the same kind.", say_hosts(hosts)));
}

static void conclude(Judge *judge, const GPtrArray *steps)
{
    const StepLog *step = steps->pdata[0];
    g_autoptr(GPtrArray) unheard = g_ptr_array_new();
    FOR_EACH (const json_t, record, step->results) {
        const Rank *peer = step_rank(step, record, "peer");
        if (peer && peer->ended &&
            (field_is(record, "result", "unresolved") || field_is(record, "result", "absent"))) {
            const Node *one = cluster_node(judge->cluster, peer->host);
            const Node *other = cluster_node(judge->cluster, step_rank(step, record, "rank")->host);
            const Pair *pair = one && other ? cluster_find_pair(judge->cluster, one, other) : NULL;
            if (!pair || !pair->sockets)
                hostlist_add(unheard, peer->host);
        }
    }
    g_autoptr(GPtrArray) uncounted = g_ptr_array_new();
    FOR_EACH (const Node, node, judge->cluster->nodes)
        if (node->before && !node->after)
            hostlist_add(uncounted, node->host);
    list_peerless(judge);
    if (uncounted->len)
        judge_not_checked(judge, "node",
                          say("The error counters of %s: they were not read again after the sweep.",
                              say_hosts(uncounted)));
    if (unheard->len)
        judge_not_checked(judge, "node",
                          say("Plain sockets to %s, and its clock: its name did not resolve, or "
                              "its port was closed.",
                              say_hosts(unheard)));
}

static const Column columns[] = {
    {"compute", "compute_mops", "M/s", SENSE_MORE, 0.15},
    {"memory", "memory_mb_per_s", "MB/s", SENSE_MORE, 0.4},
    {"sockets ok", "sockets_passed", "", SENSE_NONE, 0},
    {"clocks", "clock_offset_ms", "ms", SENSE_NONE, 0},
    {0},
};

const Digest node_digest = {"node", columns, measure, .conclude = conclude};
