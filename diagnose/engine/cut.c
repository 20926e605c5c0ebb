/* Passes join nodes into islands. Where pairs are only sampled, one side of a cut falls into many
 * islands, so each joins the first group with which it has no failure. */
#include "diagnose/engine/cut.h"

#include "diagnose/engine/tuning.h"

enum { LEAST_FAILURES = 3, MAX_GROUPS = 32, NO_GROUP = -1 };

typedef struct Island {
    struct Island *parent; /* NULL in the one that stands for it */
    guint size;
    int group;
    bool queued;
    GPtrArray *foes; /* Island: it has failures with them */
} Island;

static Island *island_of(Island *islands, const Node *node)
{
    Island *island = &islands[node->index];
    while (island->parent)
        island = island->parent;
    return island;
}

static void join(Island *islands, const Node *a, const Node *b)
{
    Island *one = island_of(islands, a);
    Island *other = island_of(islands, b);
    Island *larger = one->size >= other->size ? one : other;
    Island *smaller = larger == one ? other : one;
    if (one == other)
        return;
    smaller->parent = larger;
    larger->size += smaller->size;
}

/* Returns the largest island that fails with another of several nodes, if there are enough such
 * failures. */
static Island *note_failures(Island *islands, const GPtrArray *failures)
{
    Island *largest = NULL;
    guint telling = 0;
    FOR_EACH (const Observation, failure, failures) {
        Island *ends[] = {island_of(islands, failure->pair->a),
                          island_of(islands, failure->pair->b)};
        bool tells = ends[0] != ends[1] && ends[0]->size > 1 && ends[1]->size > 1;
        telling += tells;
        for (int end = 0; end < 2 && ends[0] != ends[1]; end++) {
            ends[end]->foes = ends[end]->foes ? ends[end]->foes : g_ptr_array_new();
            g_ptr_array_add(ends[end]->foes, ends[!end]);
            largest = tells && (!largest || ends[end]->size > largest->size) ? ends[end] : largest;
        }
    }
    return telling >= LEAST_FAILURES ? largest : NULL;
}

/* A lone node that fails with every group has a fault of its own, and founds none. */
static int choose_group(const Island *island, int groups)
{
    guint64 hostile = 0;
    FOR_EACH (const Island, foe, island->foes)
        hostile |= foe->group == NO_GROUP ? 0 : G_GUINT64_CONSTANT(1) << foe->group;
    int group = __builtin_ctzll(~hostile);
    return group < groups || (island->size > 1 && group < MAX_GROUPS) ? group : NO_GROUP;
}

/* Lone nodes say least, and so go last. Returns the number of groups. */
static int form_groups(Island *first)
{
    GQueue waiting[2] = {G_QUEUE_INIT, G_QUEUE_INIT};
    int groups = 0;
    first->queued = true;
    for (Island *island = first; island;
         island = g_queue_pop_head(&waiting[g_queue_is_empty(&waiting[0])])) {
        island->group = choose_group(island, groups);
        groups = MAX(groups, island->group + 1);
        FOR_EACH (Island, foe, island->group == NO_GROUP ? NULL : island->foes) {
            if (!foe->queued)
                g_queue_push_tail(&waiting[foe->size == 1], foe);
            foe->queued = true;
        }
    }
    return groups;
}

static int compare_sizes(gconstpointer a, gconstpointer b)
{
    return (int)(*(GPtrArray *const *)b)->len - (int)(*(GPtrArray *const *)a)->len;
}

/* NULL if a group is mostly nodes that never passed: those are bad nodes, and no side of a cut. */
static GPtrArray *list_groups(const Cluster *cluster, Island *islands, int count)
{
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    guint lone[MAX_GROUPS] = {0};
    for (int i = 0; i < count; i++)
        g_ptr_array_add(groups, g_ptr_array_new());
    FOR_EACH (Node, node, cluster->nodes) {
        const Island *island = island_of(islands, node);
        if (island->group == NO_GROUP)
            continue;
        g_ptr_array_add(groups->pdata[island->group], node);
        lone[island->group] += island->size == 1;
    }
    for (int i = 0; i < count; i++)
        if (2 * lone[i] > ((const GPtrArray *)groups->pdata[i])->len)
            return NULL;
    g_ptr_array_sort(groups, compare_sizes);
    return g_steal_pointer(&groups);
}

/* The unheard are one side. Nodes that only ever failed with them are on the batch host's, though
 * no pair among them may have been drawn. */
static void join_by_hearing(Island *islands, guint nodes, const GPtrArray *failures,
                            const GPtrArray *unheard)
{
    FOR_EACH (const Node, node, unheard)
        join(islands, unheard->pdata[0], node);
    const Island *far = island_of(islands, unheard->pdata[0]);
    g_autofree bool *fails_nearby = g_new0(bool, nodes + 1);
    FOR_EACH (const Observation, failure, failures)
        if (island_of(islands, failure->pair->a) != far &&
            island_of(islands, failure->pair->b) != far)
            fails_nearby[failure->pair->a->index] = fails_nearby[failure->pair->b->index] = true;
    const Node *first = NULL;
    FOR_EACH (const Observation, failure, failures) {
        const Node *near = observation_node(failure, island_of(islands, failure->pair->a) == far);
        if (island_of(islands, near)->size == 1 && !fails_nearby[near->index] && !near->lost)
            join(islands, first = first ? first : near, near);
    }
}

GPtrArray *cut_find(const Cluster *cluster, const GPtrArray *failures, const GPtrArray *passes,
                    const GPtrArray *unheard, GPtrArray *crossing)
{
    guint nodes = cluster->nodes->len;
    g_autofree Island *islands = g_new0(Island, nodes + 1);
    for (guint i = 0; i < nodes; i++)
        islands[i] = (Island){.size = 1, .group = NO_GROUP};
    FOR_EACH (const Observation, pass, passes)
        if (pass->pair)
            join(islands, pass->pair->a, pass->pair->b);
    if (unheard && (unheard->len >= MANY_UNHEARD || 4 * unheard->len >= nodes))
        join_by_hearing(islands, nodes, failures, unheard);
    Island *first = note_failures(islands, failures);
    GPtrArray *groups = first ? list_groups(cluster, islands, form_groups(first)) : NULL;
    FOR_EACH (Observation, failure, groups ? failures : NULL) {
        int a = island_of(islands, failure->pair->a)->group;
        int b = island_of(islands, failure->pair->b)->group;
        if (a != b && a != NO_GROUP && b != NO_GROUP)
            g_ptr_array_add(crossing, failure);
    }
    for (guint i = 0; i < nodes; i++)
        g_clear_pointer(&islands[i].foes, g_ptr_array_unref);
    return groups;
}
