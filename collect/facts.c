#include "collect/facts.h"

#include "common/fields.h"
#include "common/statistics.h"
#include "common/words.h"

#include <math.h>

static void add_fact(json_t *facts, const char *name, const json_t *value)
{
    if (json_is_integer(value))
        set_text(facts, name, say("%" JSON_INTEGER_FORMAT, json_integer_value(value)));
    else if (json_string_length(value))
        set_text(facts, name, json_string_value(value));
}

static void add_adapters(json_t *facts, const json_t *adapters, const char *const (*keys)[2])
{
    for (size_t i = 0; i < json_array_size(adapters); i++) {
        const json_t *adapter = json_array_get(adapters, i);
        if (field_is(adapter, "state", "DOWN")) /* its rate is whatever it last had */
            continue;
        for (const char *const(*key)[2] = keys; **key; key++)
            add_fact(facts, say("%s of %s", (*key)[1], field_text(adapter, "name")),
                     json_object_get(adapter, (*key)[0]));
    }
}

json_t *facts_of(const Node *node)
{
    static const char *const plain[][2] = {{"kernel", "kernel"},
                                           {"mpi_library", "MPI library"},
                                           {"mpi_build", "MPI build"},
                                           {"cpu_model", "CPU model"},
                                           {"governor", "governor"},
                                           {"sockets", "sockets"},
                                           {"numa_domains", "NUMA domains"},
                                           {"cores", "cores"},
                                           {"cpus", "CPUs"}};
    json_t *facts = json_object();
    if (!node->system)
        return facts;
    for (size_t i = 0; i < G_N_ELEMENTS(plain); i++)
        add_fact(facts, plain[i][1], json_object_get(node->system, plain[i][0]));
    if (*field_text(node->system, "missing_library"))
        set_text(facts, "MPI library",
                 say("lacks %s", field_text(node->system, "missing_library")));
    set_text(facts, "memory", say("%.0f GiB", field_number(node->system, "memory_bytes") / 0x1p30));
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(node->system, "limits"), name, value)
        set_text(facts, say("%s limit", name),
                 json_number_value(value) < 0 ? "unlimited"
                                              : say("%.0f", json_number_value(value)));
    add_adapters(facts, json_object_get(node->before, "interfaces"),
                 (const char *const[][2]){{"mtu", "MTU"}, {"speed", "speed"}, {NULL}});
    add_adapters(facts, json_object_get(node->before, "ports"),
                 (const char *const[][2]){{"rate", "rate"}, {"firmware", "firmware"}, {NULL}});
    if (node->before)
        set_text(facts, "active RDMA ports", say("%d", node_active_ports(node)));
    return facts;
}

static void set_figure(json_t *figures, const char *key, double value)
{
    if (value > 0 && isfinite(value))
        set_number(figures, key, value);
}

static void add_link_figures(json_t *figures, const Node *node, const GPtrArray *pairs)
{
    g_autoptr(GArray) bandwidths = values_new();
    g_autoptr(GArray) latencies = values_new();
    FOR_EACH (const Pair, pair, pairs) {
        if (pair->speeds[PAIR_TRIPS].best <= 0)
            continue;
        values_add(bandwidths, pair->speeds[node == pair->a ? PAIR_OUT : PAIR_BACK].best);
        values_add(latencies, 1 / pair->speeds[PAIR_TRIPS].best);
    }
    set_figure(figures, "link_mb_per_s", values_median(bandwidths));
    set_figure(figures, "link_latency_us", values_median(latencies));
}

void facts_list_nodes(json_t *nodes, const Cluster *cluster)
{
    g_autoptr(GPtrArray) pairs = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    while (pairs->len < cluster->nodes->len)
        g_ptr_array_add(pairs, g_ptr_array_new());
    FOR_EACH (Pair, pair, cluster->pairs) {
        g_ptr_array_add(pairs->pdata[pair->a->index], pair);
        g_ptr_array_add(pairs->pdata[pair->b->index], pair);
    }
    FOR_EACH (const Node, node, cluster->nodes) {
        json_t *entry = json_object();
        set_text(entry, "host", node->host);
        set_text(entry, "kind", node->kind);
        set_text(entry, "switch", *node->leaf_switch ? node->leaf_switch : NULL);
        json_object_set_new(entry, "facts", facts_of(node));
        json_t *figures = child_object(entry, "figures");
        set_figure(figures, "compute_mops", node->speeds[NODE_COMPUTE].best);
        set_figure(figures, "memory_mb_per_s", node->speeds[NODE_MEMORY].best);
        add_link_figures(figures, node, pairs->pdata[node->index]);
        json_array_append_new(nodes, entry);
    }
}

static const char *state_name(const Pair *pair)
{
    static const char *const of_reach[] = {"untried", "ok", "dead", "small-only"};
    SpeedState speed = speeds_state(pair->speeds, PAIR_SPEEDS);
    return pair_reach(pair) != REACH_ALL ? of_reach[pair_reach(pair)]
           : speed >= SPEED_REGRESSED    ? "slow"
           : speed >= SPEED_NOISY        ? "doubtful"
                                         : "ok";
}

void facts_list_links(json_t *links, const Cluster *cluster)
{
    FOR_EACH (const Pair, pair, cluster->pairs) {
        if (!pair->mpi && pair_reach(pair) <= REACH_ALL)
            continue;
        json_t *entry = json_pack("{so so ss}", "a", text_value(pair->a->host), "b",
                                  text_value(pair->b->host), "state", state_name(pair));
        set_text(entry, "kind", pair_kind(pair));
        set_figure(entry, "out_mb_per_s", pair->speeds[PAIR_OUT].best);
        set_figure(entry, "back_mb_per_s", pair->speeds[PAIR_BACK].best);
        set_figure(entry, "latency_us", 1 / pair->speeds[PAIR_TRIPS].best);
        json_array_append_new(links, entry);
    }
}
