#include "campaign/nightly/coverage.h"

#include "common/hostlist.h"
#include "launch/request.h"

typedef struct {
    const SlurmNode *node;
    gint64 last_test;
    guint32 draw;
} Candidate;

/* Each node once: in the default partition if it is in it, else in its first. */
static GHashTable *nodes_in_scope(const GPtrArray *nodes, const char *const *options)
{
    g_autoptr(GPtrArray) asked = nodes_asked_for(nodes, options);
    GHashTable *chosen = g_hash_table_new(NULL, NULL);
    FOR_EACH (SlurmNode, node, asked) {
        const SlurmNode *other = g_hash_table_lookup(chosen, node->name);
        if (sbatch_reservation(options))
            slurm_node_see_as_reserved(node);
        if (!other ||
            (node->partition_is_up && (node->in_default_partition || !other->partition_is_up)))
            g_hash_table_insert(chosen, (gpointer)node->name, node);
    }
    return chosen;
}

static int compare_age(gconstpointer a, gconstpointer b)
{
    const Candidate *first = a;
    const Candidate *second = b;
    if (first->last_test != second->last_test)
        return first->last_test < second->last_test ? -1 : 1;
    return (first->draw > second->draw) - (first->draw < second->draw);
}

/* Like beside like, since only those can be compared; otherwise by tonight's draw. */
static int compare_likeness(gconstpointer a, gconstpointer b)
{
    const Candidate *first = a;
    const Candidate *second = b;
    int order = strcmp(first->node->partition, second->node->partition);
    order = order ? order : first->node->cpus - second->node->cpus;
    return order ? order : (first->draw > second->draw) - (first->draw < second->draw);
}

/* Groups of nearly one size within each partition. Companions have one draw, and are not parted. */
static void form_groups(GPtrArray *groups, GArray *idle, guint size)
{
    g_array_sort(idle, compare_likeness);
    const Candidate *all = (const Candidate *)(void *)idle->data;
    for (guint first = 0, end = 0; first < idle->len; first = end) {
        while (end < idle->len && all[end].node->partition == all[first].node->partition)
            end++;
        const SlurmNode *sample = all[first].node;
        guint most = (guint)MAX(1, sample->max_job_nodes);
        guint least = (guint)sample->min_job_nodes;
        guint wanted = MIN(MAX(size, least), most);
        guint count = (end - first + wanted - 1) / wanted;
        /* Fewer and larger groups, rather than ones that the partition refuses. */
        if (count > 1 && (end - first) / count < least)
            count--;
        Group *group = NULL;
        for (guint i = first, formed = 0; i < end; i++) {
            if (!group || group->hosts->len == most ||
                ((i - first) * count / (end - first) >= formed && all[i].draw != all[i - 1].draw)) {
                group = groups_add(groups, all[i].node->partition, NULL);
                formed++;
            }
            hostlist_add(group->hosts, all[i].node->name);
        }
    }
    FOR_EACH (Group, group, groups)
        hostlist_sort(group->hosts);
}

static guint32 draw_for(const char *host, const CoverageHistory *history)
{
    guint place = 0;
    if (g_ptr_array_find((GPtrArray *)history->companions, host, &place))
        host = history->companions->pdata[place & ~1U];
    guint32 draw = (g_str_hash(host) ^ history->seed) * 2654435761U;
    return (draw ^ (draw >> 15)) * 2246822519U;
}

Coverage coverage_plan(const GPtrArray *nodes, const char *const *options,
                       const CoverageHistory *history, guint group_size, guint capacity)
{
    Coverage coverage = {g_ptr_array_new(), g_ptr_array_new(), groups_new()};
    /* Out of scope, drained, down, reserved or powered down. */
    g_autoptr(GPtrArray) unusable = g_ptr_array_new();
    g_autoptr(GHashTable) chosen = nodes_in_scope(nodes, options);
    g_autoptr(GArray) due = g_array_new(FALSE, FALSE, sizeof(Candidate));
    FOR_EACH (const SlurmNode, node, nodes) {
        hostlist_add(coverage.all, node->name);
        const SlurmNode *in_scope = g_hash_table_lookup(chosen, node->name);
        if (!in_scope || !slurm_node_usable(in_scope))
            hostlist_add(unusable, node->name);
        if (in_scope != node)
            continue;
        hostlist_add(coverage.scope, node->name);
        if (node->partition_is_up && slurm_node_usable(node) &&
            (same(node->state, "idle") || history->is_overdue(node->name, history->data)))
            g_array_append_val(due,
                               ((Candidate){node, history->last_test(node->name, history->data),
                                            draw_for(node->name, history)}));
    }
    g_array_sort(due, compare_age);
    g_autoptr(GArray) idle = g_array_new(FALSE, FALSE, sizeof(Candidate));
    g_autoptr(GPtrArray) busy = g_ptr_array_new();
    for (guint i = 0; i < due->len && idle->len + 2 * busy->len < capacity; i++) {
        const Candidate *candidate = &g_array_index(due, Candidate, i);
        if (same(candidate->node->state, "idle"))
            g_array_append_val(idle, *candidate);
        else if (2 * (busy->len + 1) <= MAX(2, capacity / 2)) /* they may never start */
            g_ptr_array_add(busy, (gpointer)candidate->node);
    }
    form_groups(coverage.groups, idle, group_size);
    hostlist_sort(unusable);
    g_autofree char *exclude = hostlist_compress(unusable);
    FOR_EACH (const SlurmNode, node, busy) {
        Group *group = groups_add(coverage.groups, node->partition, NULL);
        group->busy = true;
        group->exclude = intern(exclude);
        hostlist_add(group->hosts, node->name);
        FOR_EACH (const SlurmNode, other, nodes)
            group->takes_partner =
                group->takes_partner ||
                (other != node && MIN(group_size, (guint)node->max_job_nodes) > 1 &&
                 other->partition == node->partition && slurm_node_usable(other) &&
                 g_hash_table_contains(chosen, other->name));
    }
    hostlist_sort(coverage.all);
    hostlist_sort(coverage.scope);
    return coverage;
}

void coverage_clear(Coverage *coverage)
{
    g_clear_pointer(&coverage->all, g_ptr_array_unref);
    g_clear_pointer(&coverage->scope, g_ptr_array_unref);
    g_clear_pointer(&coverage->groups, g_ptr_array_unref);
}
