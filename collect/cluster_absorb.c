#include "collect/cluster.h"

#include "common/fields.h"
#include "common/hostlist.h"
#include "common/rundir.h"
#include "common/words.h"

#include <math.h>

static Node *node_of(const Cluster *cluster, const StepLog *step, const json_t *record,
                     const char *key)
{
    const Rank *rank = step_rank(step, record, key);
    return rank ? cluster_node(cluster, rank->host) : NULL;
}

static Pair *pair_of(Cluster *cluster, const StepLog *step, const json_t *record)
{
    Node *own = node_of(cluster, step, record, "rank");
    Node *peer = node_of(cluster, step, record, "peer");
    return own && peer && own != peer ? cluster_pair(cluster, own, peer) : NULL;
}

/* SLURM gives a task its place as "top.leaf.node". */
static const char *leaf_switch_of(const Rank *rank)
{
    g_autoptr(json_t) env = json_loads(rank->settings ? rank->settings : "{}", 0, NULL);
    g_auto(GStrv) parts = g_strsplit(field_text(env, "SLURM_TOPOLOGY_ADDR"), ".", -1);
    guint count = g_strv_length(parts);
    return count > 1 ? intern(parts[count - 2]) : "";
}

static void absorb_node_facts(Cluster *cluster, const Run *run, const StepLog *step)
{
    bool alone = same(step->kind, STEP_RETEST);
    FOR_EACH (const json_t, record, step->results) {
        Node *node = node_of(cluster, step, record, "rank");
        Node *peer = node_of(cluster, step, record, "peer");
        if (!node)
            continue;
        node->answers = true;
        if (peer && !field_is(record, "result", "dead") &&
            !field_is(record, "result", "unresolved"))
            peer->answers = true;
        if (field_is(record, "rec", "system"))
            *(alone ? &node->system_on_retest : &node->system) = record;
        if (field_is(record, "rec", "adapters") && !alone)
            *(same(step->kind, STEP_CLOSING) ? &node->after : &node->before) = record;
        if (!field_is(record, "rec", "speed") || (alone && !*field_text(step->spec, "argument")))
            continue;
        speed_add(&node->speeds[NODE_COMPUTE], field_number(record, "compute_mops"), alone);
        speed_add(&node->speeds[NODE_MEMORY], field_number(record, "memory_mb_per_s"), alone);
        if (!field_flag(run->plan, "shared"))
            speed_add(&node->speeds[NODE_CPU_SHARE], field_number(record, "cpu_share"), alone);
    }
}

static void add_loss(Loss *loss, const StepLog *step, const json_t *record)
{
    int retransmits = MAX(0, field_int_or(record, "retransmits", 0));
    loss->segments += MAX(0, field_int_or(record, "segments", 0));
    loss->retransmits += retransmits;
    loss->retransmits_on_retest += same(step->kind, STEP_RETEST) ? retransmits : 0;
}

static void absorb_sockets(Cluster *cluster, const StepLog *step)
{
    FOR_EACH (const json_t, record, step->results) {
        Pair *pair = field_is(record, "rec", "socket") ? pair_of(cluster, step, record) : NULL;
        if (!pair)
            continue;
        /* Silence from a host that nobody has heard is a lost node, if there were others to hear.
         */
        bool both_live = (pair->a->answers && pair->b->answers) || step->nodes == 2;
        Reach reach = field_is(record, "result", "passes")              ? REACH_ALL
                      : field_is(record, "result", "small-only")        ? REACH_SMALL_ONLY
                      : field_is(record, "result", "dead") && both_live ? REACH_NOTHING
                                                                        : REACH_UNTRIED;
        add_loss(&pair->socket_loss, step, record);
        if (same(step->kind, STEP_RETEST)) {
            pair->failed_retests += reach > REACH_ALL;
            pair->passed_retests += reach == REACH_ALL;
            continue;
        }
        pair->sockets = MAX(pair->sockets, reach);
        double error = field_number(record, "trip_s") / 2;
        if (json_object_get(record, "trip_s") &&
            (isnan(pair->clock_offset) || error < pair->clock_error)) {
            bool from_a = node_of(cluster, step, record, "rank") == pair->a;
            pair->clock_offset = field_number(record, "clock_offset_s") * (from_a ? 1 : -1);
            pair->clock_error = error;
        }
    }
}

static void absorb_measurement(Cluster *cluster, const StepLog *step, const json_t *record)
{
    Node *sender = node_of(cluster, step, record, "rank");
    Pair *pair = pair_of(cluster, step, record);
    if (!pair) {
        if (sender && field_flag(record, "tcp"))
            sender->inner_tcp_step = step->id;
        return;
    }
    bool alone = same(step->kind, STEP_RETEST) && *field_text(step->spec, "argument");
    speed_add(&pair->speeds[sender == pair->a ? PAIR_OUT : PAIR_BACK],
              field_number(record, "mb_per_s"), alone);
    if (sender == pair->a)
        speed_add(&pair->speeds[PAIR_TRIPS], 1 / field_number(record, "latency_us"), alone);
    pair->mpi = MAX(pair->mpi, REACH_ALL);
    pair->passed_retests += same(step->kind, STEP_RETEST);
    pair->tcp |= field_flag(record, "tcp");
    sender->uses_tcp |= pair->tcp;
    add_loss(&pair->mpi_loss, step, record);
}

/* A link is at fault only if both ends were alive to miss each other. */
static void absorb_links(Cluster *cluster, const StepLog *step)
{
    g_autoptr(GHashTable) first_word = g_hash_table_new(NULL, NULL);
    FOR_EACH (const json_t, record, step->results) {
        if (field_is(record, "rec", "pair"))
            absorb_measurement(cluster, step, record);
        Pair *pair = field_is(record, "rec", "reach") ? pair_of(cluster, step, record) : NULL;
        const json_t *other = pair ? g_hash_table_lookup(first_word, pair) : NULL;
        if (pair)
            g_hash_table_insert(first_word, pair, (gpointer)record);
        if (!other)
            continue;
        pair->passed_bytes =
            MIN(field_int(record, "passed_bytes"), field_int(other, "passed_bytes"));
        pair->mpi = MAX(pair->mpi, pair->passed_bytes ? REACH_SMALL_ONLY : REACH_NOTHING);
    }
    /* Across a dead link, a step may not even start. */
    if (same(step->kind, STEP_RETEST) && step->hosts->len == 2 &&
        step->outcome > OUTCOME_EXPLAINED) {
        const Node *one = cluster_node(cluster, step->hosts->pdata[0]);
        const Node *other = cluster_node(cluster, step->hosts->pdata[1]);
        Pair *pair = one && other ? cluster_find_pair(cluster, one, other) : NULL;
        if (pair)
            pair->failed_retests++;
    }
}

static void note_membership(const Cluster *cluster, const StepLog *step)
{
    guint64 bit = G_GUINT64_CONSTANT(1) << (step->id % 64);
    bool counts = same(step->kind, STEP_SWEEP) && !same(step->probe, "node") && step->nodes > 1;
    for (int i = 0; step->ranks && i < step->rank_count; i += step->ranks_per_node) {
        Node *node = cluster_node(cluster, step->ranks[i].host);
        if (node && !*node->leaf_switch && same(step->probe, "node"))
            node->leaf_switch = leaf_switch_of(&step->ranks[i]);
        if (node && counts && step->outcome == OUTCOME_COMPLETE)
            node->mpi_good |= bit;
        if (node && counts && step->outcome > OUTCOME_EXPLAINED)
            node->mpi_bad |= bit;
    }
}

static void sort_into_kinds(const Cluster *cluster, const Run *run)
{
    const char *size = NULL;
    json_t *list = NULL;
    json_object_foreach (json_object_get(run->plan, "kinds"), size, list) {
        g_autoptr(GPtrArray) hosts =
            json_is_string(list) ? hostlist_expand(json_string_value(list), NULL) : NULL;
        for (guint i = 0; hosts && i < hosts->len; i++)
            if (cluster_node(cluster, hosts->pdata[i]))
                cluster_node(cluster, hosts->pdata[i])->kind = size;
    }
    FOR_EACH (Node, node, cluster->nodes)
        node->kind = say("%s%s%s", field_text(node->system, "cpu_model"),
                         node->system && *node->kind ? ", " : "", node->kind);
}

void cluster_absorb(Cluster *cluster, const Run *run)
{
    FOR_EACH (const StepLog, step, run->steps) {
        note_membership(cluster, step);
        if (same(step->probe, "links"))
            absorb_links(cluster, step);
        if (same(step->probe, "node")) {
            absorb_node_facts(cluster, run, step);
            absorb_sockets(cluster, step);
        }
    }
    sort_into_kinds(cluster, run);
}
