#include "collect/culprits.h"

#include "common/hostlist.h"
#include "common/words.h"

/* Of the measured pairs that a cause would touch, this share must be bad. */
#define CONVINCING_SHARE 0.75

typedef struct {
    CulpritKind kind;
    const char *name;
    GPtrArray *bad;
    guint good;
    GHashTable *bad_nodes; /* of a switch: its own nodes among the bad pairs */
} Candidate;

typedef struct {
    GPtrArray *candidates;
    GHashTable *by_name[CULPRIT_ALL];
    GPtrArray *bad;
    GHashTable *explained;
    int good;
} Search;

static void candidate_free(Candidate *candidate)
{
    g_ptr_array_unref(candidate->bad);
    g_hash_table_unref(candidate->bad_nodes);
    g_free(candidate);
}

static void count_pair(Search *search, CulpritKind kind, const Node *node, Pair *pair, bool bad)
{
    const char *name = kind == CULPRIT_NODE ? node->host : node->leaf_switch;
    if (!*name)
        return;
    Candidate *candidate = g_hash_table_lookup(search->by_name[kind], name);
    if (!candidate) {
        candidate = g_new(Candidate, 1);
        *candidate = (Candidate){kind, name, g_ptr_array_new(), 0, g_hash_table_new(NULL, NULL)};
        g_ptr_array_add(search->candidates, candidate);
        g_hash_table_insert(search->by_name[kind], (gpointer)name, candidate);
    }
    GPtrArray *list = candidate->bad;
    candidate->good += !bad;
    if (bad && !(list->len && list->pdata[list->len - 1] == pair))
        g_ptr_array_add(list, pair);
    if (bad)
        g_hash_table_add(candidate->bad_nodes, (gpointer)node);
}

static void tally(Search *search, Pair *pair, bool bad)
{
    const Node *ends[] = {pair->a, pair->b};
    for (int end = 0; end < 2; end++) {
        count_pair(search, CULPRIT_NODE, ends[end], pair, bad);
        if (pair->a->leaf_switch != pair->b->leaf_switch)
            count_pair(search, CULPRIT_UPLINK, ends[end], pair, bad);
        count_pair(search, CULPRIT_SWITCH, ends[end], pair, bad);
    }
    search->good += !bad;
    if (bad)
        g_ptr_array_add(search->bad, pair);
}

/* How many more pairs it would explain; 0 if it is not convincing. */
static guint gain_of(const Search *search, const Candidate *candidate)
{
    guint bad = candidate->bad->len;
    if (bad < 2 || bad < CONVINCING_SHARE * (bad + candidate->good) ||
        (candidate->kind != CULPRIT_NODE && g_hash_table_size(candidate->bad_nodes) < 2))
        return 0;
    guint gain = 0;
    FOR_EACH (Pair, pair, candidate->bad)
        gain += !g_hash_table_contains(search->explained, pair);
    /* A healthy node looks bad if most of its peers are. */
    return gain >= 2 && gain >= CONVINCING_SHARE * (gain + candidate->good) ? gain : 0;
}

static Candidate *best_candidate(const Search *search)
{
    Candidate *best = NULL;
    guint most = 0;
    FOR_EACH (Candidate, candidate, search->candidates) {
        guint gain = candidate->bad->len < most ? 0 : gain_of(search, candidate);
        if (gain > most || (gain && gain == most && candidate->good < best->good)) {
            best = candidate;
            most = gain;
        }
    }
    return best;
}

static void culprit_free(Culprit *culprit)
{
    g_ptr_array_unref(culprit->hosts);
    g_ptr_array_unref(culprit->pairs);
    g_free(culprit);
}

static Culprit *add_culprit(GPtrArray *culprits, const Search *search, CulpritKind kind,
                            const char *name)
{
    Culprit *culprit = g_new(Culprit, 1);
    *culprit = (Culprit){kind, name, g_ptr_array_new(), g_ptr_array_new(), search->good};
    g_ptr_array_add(culprits, culprit);
    return culprit;
}

static void take_pairs(Culprit *culprit, const Search *search, const GPtrArray *pairs)
{
    FOR_EACH (Pair, pair, pairs)
        if (g_hash_table_add(search->explained, pair))
            g_ptr_array_add(culprit->pairs, pair);
}

static void explain(GPtrArray *culprits, const Search *search, const Cluster *cluster)
{
    if (!search->good && search->bad->len > 2) {
        const Candidate *only = best_candidate(search);
        if (!only || only->kind != CULPRIT_NODE || only->bad->len < search->bad->len)
            take_pairs(add_culprit(culprits, search, CULPRIT_ALL, ""), search, search->bad);
    }
    for (const Candidate *best; (best = best_candidate(search));) {
        Culprit *culprit = add_culprit(culprits, search, best->kind, best->name);
        take_pairs(culprit, search, best->bad);
        FOR_EACH (const Node, node, cluster->nodes)
            if (best->name == (best->kind == CULPRIT_NODE ? node->host : node->leaf_switch))
                hostlist_add(culprit->hosts, node->host);
    }
    FOR_EACH (Pair, pair, search->bad) {
        if (g_hash_table_contains(search->explained, pair))
            continue;
        Culprit *culprit = add_culprit(culprits, search, CULPRIT_LINK, "");
        g_ptr_array_add(culprit->pairs, pair);
        hostlist_add(culprit->hosts, pair->a->host);
        hostlist_add(culprit->hosts, pair->b->host);
    }
}

GPtrArray *culprits_find(const Cluster *cluster, PairTest *test, const void *data)
{
    GPtrArray *culprits = g_ptr_array_new_with_free_func((GDestroyNotify)culprit_free);
    bool any = false;
    FOR_EACH (const Pair, pair, cluster->pairs)
        any = any || test(pair, data) == PAIR_BAD;
    if (!any)
        return culprits;
    g_autoptr(GPtrArray) candidates =
        g_ptr_array_new_with_free_func((GDestroyNotify)candidate_free);
    g_autoptr(GPtrArray) bad = g_ptr_array_new();
    g_autoptr(GHashTable) explained = g_hash_table_new(NULL, NULL);
    Search search = {candidates, {NULL}, bad, explained, 0};
    for (int kind = 0; kind < CULPRIT_ALL; kind++)
        search.by_name[kind] = g_hash_table_new(NULL, NULL);
    FOR_EACH (Pair, pair, cluster->pairs)
        if (test(pair, data) != PAIR_UNKNOWN)
            tally(&search, pair, test(pair, data) == PAIR_BAD);
    explain(culprits, &search, cluster);
    for (int kind = 0; kind < CULPRIT_ALL; kind++)
        g_hash_table_unref(search.by_name[kind]);
    return culprits;
}

const char *say_culprit(const Culprit *culprit)
{
    switch (culprit->kind) {
    case CULPRIT_LINK:
        return say("between %s and %s", (char *)culprit->hosts->pdata[0],
                   (char *)culprit->hosts->pdata[1]);
    case CULPRIT_NODE:
        return say("between %s and %u of its peers", culprit->name, culprit->pairs->len);
    case CULPRIT_SWITCH:
        return say("to and from the nodes on switch %s", culprit->name);
    case CULPRIT_UPLINK:
        return say("between switch %s and the rest of the network", culprit->name);
    default:
        return say("between any two nodes (%u pairs)", culprit->pairs->len);
    }
}
