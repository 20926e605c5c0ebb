#include "diagnose/engine/locate.h"

#include "diagnose/engine/cut.h"
#include "diagnose/engine/tuning.h"

#include <math.h>

typedef struct {
    GPtrArray *failures; /* NULL if there are none */
    int first_failure;
    guint passes;
    bool suspect;
} Tally;

typedef struct {
    const Cluster *cluster;
    const GArray *observations;
    GPtrArray *failures;
    GPtrArray *passes; /* those that came after their nodes' first failures */
    Tally *tallies;    /* by node */
    bool *explained;   /* by observation */
    Location *result;
    bool *wider; /* as `explained`, before nodes were named */
} Search;

#define FOR_EACH_NODE(node, observation)                                                           \
    for (guint node##_at = 0; node##_at < observation_size(observation); node##_at++)              \
        for (const Node *node = observation_node(observation, node##_at); node; node = NULL)

static bool *explained(const Search *search, const Observation *observation)
{
    return &search
                ->explained[observation - (const Observation *)(void *)search->observations->data];
}

static bool is_open(const Search *search, const Node *node)
{
    return !search->tallies[node->index].passes;
}

static bool accuses(const Observation *failure, const Node *node)
{
    return failure->accused && nodes_contain(failure->accused, node);
}

static void count_failure(Search *search, const Observation *failure)
{
    g_ptr_array_add(search->failures, (gpointer)failure);
    FOR_EACH_NODE (node, failure) {
        Tally *tally = &search->tallies[node->index];
        if (!tally->failures)
            *tally = (Tally){g_ptr_array_new(), .first_failure = failure->step};
        g_ptr_array_add(tally->failures, (gpointer)failure);
        tally->first_failure = MIN(tally->first_failure, failure->step);
    }
}

static void count_pass(Search *search, const Observation *pass)
{
    bool current = true;
    FOR_EACH_NODE (node, pass) {
        Tally *tally = &search->tallies[node->index];
        tally->passes += pass->step >= tally->first_failure;
        current &= pass->step >= tally->first_failure;
        search->result->cleared[node->index] = tally->passes;
    }
    search->result->passes++;
    if (current)
        g_ptr_array_add(search->passes, (gpointer)pass);
}

static Suspect *add_suspect(const Search *search, Place place)
{
    Suspect *suspect = g_new(Suspect, 1);
    *suspect = (Suspect){place, g_ptr_array_new()};
    g_ptr_array_add(search->result->suspects, suspect);
    return suspect;
}

static void explain(const Search *search, Suspect *suspect, const Observation *failure)
{
    g_ptr_array_add(suspect->failures, (gpointer)failure);
    *explained(search, failure) = true;
}

/* Nothing passes, and there is no one node that every failure points to. */
static void find_everywhere(const Search *search)
{
    if (search->passes->len || search->failures->len < 2)
        return;
    FOR_EACH_NODE (node, (const Observation *)search->failures->pdata[0]) {
        guint pointing = 0;
        FOR_EACH (const Observation, failure, search->tallies[node->index].failures)
            pointing += !failure->accused || accuses(failure, node);
        if (pointing == search->failures->len)
            return;
    }
    Suspect *suspect = add_suspect(search, (Place){.kind = PLACE_EVERYWHERE});
    FOR_EACH (const Observation, failure, search->failures)
        explain(search, suspect, failure);
}

static bool uses(const Observation *observation, PlaceKind kind, const char *leaf)
{
    const Pair *pair = observation->pair;
    int ends = pair ? (pair->a->leaf_switch == leaf) + (pair->b->leaf_switch == leaf) : 0;
    return kind == PLACE_UPLINK ? ends == 1 : ends > 0;
}

/* An uplink is told from the other side's only where there are more switches. */
static bool is_convincing(const Search *search, const Place *place, const GPtrArray *failures)
{
    g_autoptr(GHashTable) own = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) others = g_hash_table_new(NULL, NULL);
    FOR_EACH (const Observation, failure, failures) {
        FOR_EACH_NODE (node, failure) {
            if (node->leaf_switch == place->name)
                g_hash_table_add(own, (gpointer)node);
            else
                g_hash_table_add(others, (gpointer)node->leaf_switch);
        }
    }
    guint passes = 0;
    guint inner_passes = 0;
    FOR_EACH (const Observation, pass, search->passes) {
        passes += uses(pass, place->kind, place->name);
        inner_passes += uses(pass, PLACE_SWITCH, place->name);
    }
    return passes * SWITCH_TOLERANCE <= failures->len &&
           2 * g_hash_table_size(own) > place->nodes->len &&
           (place->kind == PLACE_SWITCH
                ? g_hash_table_size(own) >= LEAST_NODES_OF_SWITCH
                : g_hash_table_size(own) >= LEAST_NODES_OF_UPLINK &&
                      g_hash_table_size(others) > 1 && inner_passes > passes);
}

static void try_switch(const Search *search, PlaceKind kind, GPtrArray *nodes)
{
    Place place = {kind, .name = ((const Node *)nodes->pdata[0])->leaf_switch, .nodes = nodes};
    g_autoptr(GPtrArray) failures = g_ptr_array_new();
    FOR_EACH (const Node, node, nodes)
        FOR_EACH (Observation, failure, search->tallies[node->index].failures)
            if (!*explained(search, failure) && uses(failure, kind, place.name) &&
                (node == failure->pair->a || failure->pair->a->leaf_switch != place.name))
                g_ptr_array_add(failures, failure);
    if (2 * failures->len < nodes->len || !is_convincing(search, &place, failures))
        return;
    Suspect *suspect = add_suspect(search, place_ref(&place));
    FOR_EACH (const Observation, failure, failures)
        explain(search, suspect, failure);
}

/* Of the nodes on switches that work for some, the share that never passed. */
static double share_of_bad_nodes(const Search *search, const GPtrArray *leaves)
{
    guint all = 0;
    guint bad = 0;
    FOR_EACH (const GPtrArray, nodes, leaves) {
        guint passing = 0;
        guint failing = 0;
        FOR_EACH (const Node, node, nodes) {
            passing += !is_open(search, node);
            failing += is_open(search, node) && search->tallies[node->index].failures;
        }
        all += passing ? passing + failing : 0;
        bad += passing ? failing : 0;
    }
    return all ? (double)bad / all : 0;
}

static bool may_be_chance(const Search *search, const GPtrArray *nodes, double share, guint leaves)
{
    guint failing = 0;
    FOR_EACH (const Node, node, nodes)
        failing += search->tallies[node->index].failures != NULL;
    return leaves * pow(share, failing) > MOST_CHANCE;
}

static void find_switches(const Search *search, PlaceKind kind)
{
    g_autoptr(GPtrArray) leaves = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
    FOR_EACH (Node, node, search->cluster->nodes) {
        if (!*node->leaf_switch)
            continue;
        if (!g_hash_table_contains(by_name, node->leaf_switch)) {
            g_ptr_array_add(leaves, g_ptr_array_new());
            g_hash_table_insert(by_name, (gpointer)node->leaf_switch,
                                leaves->pdata[leaves->len - 1]);
        }
        g_ptr_array_add(g_hash_table_lookup(by_name, node->leaf_switch), node);
    }
    double share = kind == PLACE_SWITCH ? share_of_bad_nodes(search, leaves) : 0;
    FOR_EACH (GPtrArray, nodes, leaves)
        if (!may_be_chance(search, nodes, share, leaves->len))
            try_switch(search, kind, nodes);
}

static void find_cut(const Search *search, const GPtrArray *unheard)
{
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    FOR_EACH (Observation, failure, search->failures)
        if (failure->pair && !*explained(search, failure))
            g_ptr_array_add(open, failure);
    g_autoptr(GPtrArray) crossing = g_ptr_array_new();
    GPtrArray *groups = cut_find(search->cluster, open, search->passes, unheard, crossing);
    Suspect *suspect = groups ? add_suspect(search, (Place){PLACE_CUT, .groups = groups}) : NULL;
    FOR_EACH (const Observation, failure, suspect ? crossing : NULL)
        explain(search, suspect, failure);
}

/* A sign counts only while its node has not been cleared. */
static bool has_open_sign(const Search *search, const Observation *failure)
{
    FOR_EACH (const Node, node, failure->accused)
        if (is_open(search, node))
            return true;
    return false;
}

static Side side_of(const Node *node, const GPtrArray *failures)
{
    guint sending = 0;
    guint receiving = 0;
    FOR_EACH (const Observation, failure, failures) {
        sending += failure->only_from == node;
        receiving += failure->only_from && failure->only_from != node;
    }
    return sending == failures->len     ? SIDE_SENDING
           : receiving == failures->len ? SIDE_RECEIVING
                                        : SIDE_BOTH;
}

/* What a switch or a cut accounts for is no evidence against a node. */
static bool is_taken_by_wider(const Search *search, const Observation *failure)
{
    return search->wider[explained(search, failure) - search->explained];
}

static void name_node(const Search *search, const Node *node)
{
    Tally *tally = &search->tallies[node->index];
    Suspect *suspect = add_suspect(search, (Place){PLACE_NODE, .nodes = nodes_of(node, NULL)});
    tally->suspect = true;
    search->result->cleared[node->index] = false;
    FOR_EACH (const Observation, failure, tally->failures)
        if (!is_taken_by_wider(search, failure) &&
            (accuses(failure, node) || !has_open_sign(search, failure)))
            explain(search, suspect, failure);
    suspect->place.side = side_of(node, suspect->failures);
}

/* Nodes that a failure points to: by their sign, or as its only member that never passed. */
static void find_evident_nodes(const Search *search)
{
    g_autoptr(GPtrArray) evident = g_ptr_array_new();
    FOR_EACH (const Observation, failure, search->failures) {
        const Node *only = NULL;
        guint open = 0;
        FOR_EACH_NODE (node, failure) {
            if (*explained(search, failure) || !is_open(search, node))
                continue;
            only = node;
            open++;
            if (accuses(failure, node))
                g_ptr_array_add(evident, (gpointer)node);
        }
        if (open == 1 && search->tallies[only->index].failures->len > 1)
            g_ptr_array_add(evident, (gpointer)only);
    }
    nodes_sort(evident);
    FOR_EACH (const Node, node, evident)
        name_node(search, node);
}

/* How many more failures with a single partner it would explain, if its partners differ. */
static guint gain_of(const Search *search, const Node *node)
{
    guint gain = 0;
    const Node *partner = NULL;
    bool varied = false;
    FOR_EACH (const Observation, failure, search->tallies[node->index].failures) {
        if (observation_size(failure) != 2 || *explained(search, failure))
            continue;
        const Node *other = observation_node(failure, observation_node(failure, 0) == node);
        varied |= partner && other != partner;
        partner = other;
        gain++;
    }
    return varied ? gain : 0;
}

static void find_likely_nodes(const Search *search, bool tolerant)
{
    for (;;) {
        const Node *best = NULL;
        guint most = 0;
        FOR_EACH (const Node, node, search->cluster->nodes) {
            const Tally *tally = &search->tallies[node->index];
            guint gain = tally->suspect || (tally->passes && !tolerant) ? 0 : gain_of(search, node);
            if (gain > most && gain >= (NODE_TOLERANCE - 1) * tally->passes) {
                best = node;
                most = gain;
            }
        }
        if (!best)
            return;
        name_node(search, best);
    }
}

/* A whole step tells of a link only once both of its nodes have passed apart, and never together.
 * Against a sign that points to one of them, it must have failed more than once. */
static bool fail_only_together(const Search *search, const Observation *failure, const Node *a,
                               const Node *b)
{
    FOR_EACH (const Observation, pass, search->passes)
        if (!pass->pair && nodes_contain(pass->nodes, a) && nodes_contain(pass->nodes, b))
            return false;
    return !is_open(search, a) && !is_open(search, b) &&
           (!failure->accused || search->tallies[a->index].failures->len > 1);
}

static void find_pairs(const Search *search)
{
    FOR_EACH (const Node, node, search->cluster->nodes) {
        const Tally *tally = &search->tallies[node->index];
        if (tally->failures && !tally->passes && !tally->suspect)
            g_ptr_array_add(search->result->doubtful, (gpointer)node);
    }
    FOR_EACH (Observation, failure, search->failures) {
        if (*explained(search, failure))
            continue;
        const Node *a = observation_size(failure) == 2 ? observation_node(failure, 0) : NULL;
        const Node *b = a ? observation_node(failure, 1) : NULL;
        if (!a || (!failure->pair && !fail_only_together(search, failure, a, b)))
            continue;
        Suspect *suspect = add_suspect(search, (Place){PLACE_PAIR, .nodes = nodes_of(a, b)});
        FOR_EACH (const Observation, other, search->tallies[a->index].failures)
            if (!*explained(search, other) &&
                (other == failure || (!other->pair && nodes_contain(other->nodes, b))))
                explain(search, suspect, other);
    }
    FOR_EACH (Observation, failure, search->failures)
        if (!*explained(search, failure))
            g_ptr_array_add(search->result->unlocated, failure);
}

static void suspect_free(Suspect *suspect)
{
    place_clear(&suspect->place);
    g_ptr_array_unref(suspect->failures);
    g_free(suspect);
}

Location locate(const Cluster *cluster, const GArray *observations, const GPtrArray *unheard)
{
    guint nodes = cluster->nodes->len;
    Location location = {g_ptr_array_new_with_free_func((GDestroyNotify)suspect_free),
                         g_ptr_array_new(), g_ptr_array_new(), g_new0(bool, nodes + 1), 0};
    g_autoptr(GPtrArray) failures = g_ptr_array_new();
    g_autoptr(GPtrArray) passes = g_ptr_array_new();
    g_autofree Tally *tallies = g_new0(Tally, nodes + 1);
    g_autofree bool *marks = g_new0(bool, observations->len + 1);
    Search search = {cluster, observations, failures, passes, tallies, marks, &location, NULL};
    FOR_EACH_ITEM (const Observation, observation, observations)
        if (observation->failed)
            count_failure(&search, observation);
    FOR_EACH_ITEM (const Observation, observation, observations)
        if (!observation->failed)
            count_pass(&search, observation);
    if (failures->len) {
        find_everywhere(&search);
        find_switches(&search, PLACE_UPLINK);
        find_cut(&search, unheard);
        find_switches(&search, PLACE_SWITCH);
        g_autofree bool *wider = g_new(bool, observations->len);
        search.wider = memcpy(wider, marks, observations->len * sizeof *marks);
        find_evident_nodes(&search);
        find_likely_nodes(&search, false);
        find_likely_nodes(&search, true);
        find_pairs(&search);
    }
    for (guint i = 0; i < nodes; i++)
        g_clear_pointer(&tallies[i].failures, g_ptr_array_unref);
    return location;
}

void location_clear(Location *location)
{
    g_clear_pointer(&location->suspects, g_ptr_array_unref);
    g_clear_pointer(&location->unlocated, g_ptr_array_unref);
    g_clear_pointer(&location->doubtful, g_ptr_array_unref);
    g_clear_pointer(&location->cleared, g_free);
}
