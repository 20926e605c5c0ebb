#include "model/run.h"

#include <string.h>

static void *duplicate(const void *bytes, size_t size)
{
    return memcpy(g_malloc(size), bytes, size);
}

static Node *node_in(const Run *copy, const Node *node)
{
    return node ? copy->cluster->nodes->pdata[node->index] : NULL;
}

static GPtrArray *nodes_in(const Run *copy, const GPtrArray *nodes)
{
    GPtrArray *list = g_ptr_array_new();
    FOR_EACH (const Node, node, nodes)
        g_ptr_array_add(list, node_in(copy, node));
    return list;
}

static Node *copy_node(const Node *node)
{
    Node *copy = duplicate(node, sizeof *node);
    if (!node->before)
        return copy;
    const GArray *adapters = node->before->adapters;
    copy->before = duplicate(node->before, sizeof *node->before);
    copy->before->adapters = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(Adapter)),
                                                 adapters->data, adapters->len);
    return copy;
}

static void free_node(gpointer data)
{
    Node *copy = data;
    if (copy->before)
        g_array_unref(copy->before->adapters);
    g_free(copy->before);
    g_free(copy);
}

static void copy_pairs(const Run *copy, Cluster *into, const Cluster *links)
{
    FOR_EACH (const Pair, pair, links->pairs) {
        Pair *twin = cluster_pair(into, node_in(copy, pair->a), node_in(copy, pair->b));
        *twin = *pair;
        twin->a = node_in(copy, pair->a);
        twin->b = node_in(copy, pair->b);
    }
}

static void free_step(gpointer data)
{
    Step *copy = data;
    GPtrArray *const lists[] = {copy->members, copy->planned, copy->lost, copy->results.unheard,
                                copy->results.starved};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_ptr_array_unref(lists[i]);
    g_free(copy);
}

static void copy_steps(const Run *copy, GPtrArray *into, const GPtrArray *steps)
{
    g_ptr_array_set_free_func(into, free_step);
    FOR_EACH (const Step, step, steps) {
        Step *twin = duplicate(step, sizeof *step);
        twin->members = nodes_in(copy, step->members);
        twin->planned = nodes_in(copy, step->planned);
        twin->lost = nodes_in(copy, step->lost);
        twin->results.unheard = nodes_in(copy, step->results.unheard);
        twin->results.starved = nodes_in(copy, step->results.starved);
        twin->resumes = step->resumes ? run_step(copy, step->resumes->id) : NULL;
        g_ptr_array_add(into, twin);
    }
}

Run *run_working_copy(const Run *run)
{
    Run *copy = duplicate(run, sizeof *run);
    copy->cluster = cluster_new();
    copy->steps = g_ptr_array_new();
    copy->rails = g_ptr_array_new_with_free_func((GDestroyNotify)rail_free);
    g_ptr_array_set_free_func(copy->cluster->nodes, free_node);
    FOR_EACH (const Node, node, run->cluster->nodes) {
        Node *twin = copy_node(node);
        g_ptr_array_add(copy->cluster->nodes, twin);
        g_hash_table_insert(copy->cluster->by_host, (gpointer)twin->host, twin);
    }
    copy->driver = node_in(copy, run->driver);
    copy_pairs(copy, copy->cluster, run->cluster);
    copy_steps(copy, copy->steps, run->steps);
    FOR_EACH (const Rail, rail, run->rails) {
        Rail *twin = run_rail(copy, rail->name);
        const Rail empty = *twin;
        *twin = *rail;
        twin->steps = empty.steps;
        twin->links = empty.links;
        twin->members = empty.members;
        copy_pairs(copy, twin->links, rail->links);
        copy_steps(copy, twin->steps, rail->steps);
    }
    return copy;
}

void run_free_working_copy(Run *copy)
{
    g_ptr_array_unref(copy->steps);
    g_ptr_array_unref(copy->rails);
    cluster_free(copy->cluster);
    g_free(copy);
}
