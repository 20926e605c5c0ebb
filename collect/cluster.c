#include "collect/cluster.h"

#include "common/fields.h"
#include "common/words.h"

#include <math.h>

/* A share of a CPU swings with every passing process, so only a small one counts. */
#define STARVED_SHARE 0.25

static guint hash_ends(gconstpointer pair)
{
    return ((const Pair *)pair)->a->index * 40503 + ((const Pair *)pair)->b->index;
}

static gboolean same_ends(gconstpointer one, gconstpointer other)
{
    return ((const Pair *)one)->a == ((const Pair *)other)->a &&
           ((const Pair *)one)->b == ((const Pair *)other)->b;
}

Cluster *cluster_new(const GPtrArray *hosts)
{
    Cluster *cluster = g_new(Cluster, 1);
    *cluster =
        (Cluster){g_ptr_array_new_with_free_func(g_free), g_ptr_array_new_with_free_func(g_free),
                  g_hash_table_new(NULL, NULL), g_hash_table_new(hash_ends, same_ends)};
    FOR_EACH (char, host, hosts) {
        Node *node = g_new(Node, 1);
        *node = (Node){cluster->nodes->len, host, .leaf_switch = "", .kind = ""};
        g_ptr_array_add(cluster->nodes, node);
        g_hash_table_insert(cluster->by_host, host, node);
    }
    return cluster;
}

void cluster_free(Cluster *cluster)
{
    g_hash_table_unref(cluster->by_host);
    g_hash_table_unref(cluster->by_ends);
    g_ptr_array_unref(cluster->pairs);
    g_ptr_array_unref(cluster->nodes);
    g_free(cluster);
}

Node *cluster_node(const Cluster *cluster, const char *host)
{
    return g_hash_table_lookup(cluster->by_host, host);
}

Pair *cluster_find_pair(const Cluster *cluster, const Node *one, const Node *other)
{
    bool in_order = one->index < other->index;
    Pair key = {.a = (Node *)(in_order ? one : other), .b = (Node *)(in_order ? other : one)};
    return g_hash_table_lookup(cluster->by_ends, &key);
}

Pair *cluster_pair(Cluster *cluster, Node *one, Node *other)
{
    Pair *pair = cluster_find_pair(cluster, one, other);
    if (pair)
        return pair;
    pair = g_new(Pair, 1);
    *pair = (Pair){.a = one->index < other->index ? one : other,
                   .b = one->index < other->index ? other : one,
                   .clock_offset = NAN};
    g_ptr_array_add(cluster->pairs, pair);
    g_hash_table_add(cluster->by_ends, pair);
    return pair;
}

static void judge_nodes(const Cluster *cluster, int which, double share)
{
    g_autoptr(GPtrArray) speeds = g_ptr_array_new();
    FOR_EACH (Node, node, cluster->nodes) {
        node->speeds[which].kind = node->kind;
        g_ptr_array_add(speeds, &node->speeds[which]);
    }
    speeds_judge(speeds, share);
}

const char *pair_kind(const Pair *pair)
{
    return say("%s, %s", pair->speeds->kind,
               pair->a->leaf_switch == pair->b->leaf_switch ? "one switch" : "across switches");
}

static const json_t *limits_of(const json_t *baselines, const char *group, const char *name,
                               const char *figure)
{
    return json_object_get(json_object_get(json_object_get(baselines, group), name), figure);
}

/* A link may be as slow as the slower of its nodes; its kind stands in for nodes without history.
 */
static void judge_history(const Cluster *cluster, const json_t *baselines)
{
    FOR_EACH (Node, node, cluster->nodes) {
        speed_judge_history(&node->speeds[NODE_COMPUTE],
                            limits_of(baselines, "nodes", node->host, "compute_mops"));
        speed_judge_history(&node->speeds[NODE_MEMORY],
                            limits_of(baselines, "nodes", node->host, "memory_mb_per_s"));
    }
    FOR_EACH (Pair, pair, cluster->pairs) {
        for (int i = 0; i < PAIR_SPEEDS; i++) {
            const char *figure = i == PAIR_TRIPS ? "link_latency_us" : "link_mb_per_s";
            const json_t *a = limits_of(baselines, "nodes", pair->a->host, figure);
            const json_t *b = limits_of(baselines, "nodes", pair->b->host, figure);
            speed_judge_history(&pair->speeds[i],
                                !a || !b ? limits_of(baselines, "links", pair_kind(pair), figure)
                                : field_number(a, "floor") < field_number(b, "floor") ? a
                                                                                      : b);
        }
    }
}

void cluster_judge_speeds(Cluster *cluster, const json_t *settings, const json_t *baselines)
{
    double share = field_number(settings, "thresholds.slow_below");
    judge_nodes(cluster, NODE_COMPUTE, share);
    judge_nodes(cluster, NODE_MEMORY, share);
    judge_nodes(cluster, NODE_CPU_SHARE, fmin(share, STARVED_SHARE));
    g_autoptr(GPtrArray) bandwidths = g_ptr_array_new();
    g_autoptr(GPtrArray) trips = g_ptr_array_new();
    FOR_EACH (Pair, pair, cluster->pairs) {
        const char *a = pair->a->kind;
        const char *b = pair->b->kind;
        const char *kind = a == b ? a : strcmp(a, b) < 0 ? say("%s|%s", a, b) : say("%s|%s", b, a);
        for (int i = 0; i < PAIR_SPEEDS; i++) {
            pair->speeds[i].kind = kind;
            g_ptr_array_add(i == PAIR_TRIPS ? trips : bandwidths, &pair->speeds[i]);
        }
    }
    speeds_judge(bandwidths, share);
    speeds_judge(trips, 1 / field_number(settings, "thresholds.latency_factor"));
    if (baselines)
        judge_history(cluster, baselines);
}

Reach pair_reach(const Pair *pair)
{
    if (pair->mpi > REACH_ALL)
        return MAX(pair->mpi, pair->sockets);
    if (pair->mpi == REACH_ALL)
        return REACH_ALL;
    bool mpi_passed =
        (pair->a->mpi_good & pair->b->mpi_good) && !(pair->a->mpi_bad & pair->b->mpi_bad);
    return mpi_passed && !(pair->a->uses_tcp && pair->b->uses_tcp) && pair->sockets ? REACH_ALL
                                                                                    : pair->sockets;
}

int node_active_ports(const Node *node)
{
    const json_t *ports = json_object_get(node->before, "ports");
    int active = 0;
    for (size_t i = 0; i < json_array_size(ports); i++)
        active += field_is(json_array_get(ports, i), "state", "ACTIVE");
    return active;
}

const json_t *node_adapter(const json_t *record, const char *group, const char *name)
{
    const json_t *adapters = json_object_get(record, group);
    for (size_t i = 0; i < json_array_size(adapters); i++)
        if (field_is(json_array_get(adapters, i), "name", name))
            return json_array_get(adapters, i);
    return NULL;
}
