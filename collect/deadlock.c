/* Ranks that do not wait are free, and so is every rank that a free one could serve. Whoever is
 * left is deadlocked. Where a need is unclear, it counts as one that can be served. */
#include "collect/deadlock.h"

#include "common/fields.h"
#include "common/records.h"

#include <stdlib.h>

typedef struct {
    const json_t *blocked; /* NULL for a rank that does not wait */
    GPtrArray *needs;      /* of all its threads; any one would let it go on */
    GPtrArray *threads;    /* the thread of each need */
    bool polling;
    bool free;
} Node;

typedef struct {
    const StepLog *step;
    Node *nodes;
    int count;
    bool buffering;
    GHashTable *verdicts; /* on collectives, within one sweep */
} Graph;

static void fill_node(Node *node)
{
    node->needs = g_ptr_array_new();
    node->threads = g_ptr_array_new();
    const json_t *threads = json_object_get(node->blocked, "threads");
    for (size_t i = 0; i < json_array_size(threads); i++) {
        json_t *thread = json_array_get(threads, i);
        const json_t *needs = json_object_get(thread, "needs");
        node->polling |= field_flag(thread, "polling");
        for (size_t j = 0; j < json_array_size(needs); j++) {
            g_ptr_array_add(node->needs, json_array_get(needs, j));
            g_ptr_array_add(node->threads, thread);
        }
    }
    if (!node->needs->len)
        node->blocked = NULL;
}

static Node *build_nodes(const StepLog *step)
{
    const json_t *basis = json_object_get(step->exit, "basis");
    Node *nodes = g_new0(Node, (gsize)step->rank_count);
    FOR_EACH (const json_t, record, step->results) {
        const Rank *rank = step_rank(step, record, "rank");
        const json_t *decided = json_array_get(basis, (size_t)rank->rank);
        if (basis ? json_integer_value(decided) == field_int(record, "seq") : !rank->ended)
            nodes[rank->rank].blocked = field_is(record, "rec", REC_BLOCKED) ? record : NULL;
    }
    for (int i = 0; i < step->rank_count; i++)
        fill_node(&nodes[i]);
    return nodes;
}

static bool fits(const json_t *send, int sender, const json_t *receive, int receiver)
{
    return field_is(send, "kind", "send") && field_is(receive, "kind", "receive") &&
           field_int(send, "comm") == field_int(receive, "comm") &&
           field_int(send, "peer") == receiver &&
           (field_int(receive, "peer") < 0 || field_int(receive, "peer") == sender) &&
           (field_int(receive, "tag") < 0 || field_int(receive, "tag") == field_int(send, "tag"));
}

/* Whether the other rank is in the other half of the same operation. */
static bool takes_part(const Graph *graph, int rank, const json_t *need, int other)
{
    if (graph->step->ranks[other].ended)
        return field_is(need, "origin", PHASE_FINALIZE);
    FOR_EACH (const json_t, theirs, graph->nodes[other].needs)
        if (fits(need, rank, theirs, other) || fits(theirs, other, need, rank) ||
            (field_is(need, "kind", "collective") &&
             field_int(need, "comm") == field_int(theirs, "comm") &&
             field_is(theirs, "origin", field_text(need, "origin"))))
            return true;
    return false;
}

typedef struct {
    int present;
    int free;
    int stuck;
    int first_stuck;
} Tally;

static void tally_range(Tally *tally, const Graph *graph, int rank, const json_t *need, long first,
                        long last)
{
    for (int other = (int)CLAMP(first, 0, graph->count); other <= MIN(last, graph->count - 1);
         other++) {
        if (other == rank && first < last)
            continue;
        if (takes_part(graph, rank, need, other))
            tally->present++;
        else if (graph->nodes[other].free)
            tally->free++;
        else if (tally->stuck++ == 0)
            tally->first_stuck = other;
    }
}

static Tally tally_peers(const Graph *graph, int rank, const json_t *need)
{
    Tally tally = {.first_stuck = -1};
    long peer = field_int_or(need, "peer", -1);
    char *at = (char *)field_text(need, "members");
    if (peer >= 0)
        tally_range(&tally, graph, rank, need, peer, peer);
    else if (!*at)
        tally_range(&tally, graph, rank, need, 0, G_MAXINT);
    while (peer < 0 && g_ascii_isdigit(*at)) {
        long first = strtol(at, &at, 10);
        long last = *at == '-' ? strtol(at + 1, &at, 10) : first;
        if (first != rank || last != rank)
            tally_range(&tally, graph, rank, need, first, last);
        at += *at == ',';
    }
    return tally;
}

static bool can_be_served(const Graph *graph, int rank, const json_t *need)
{
    if (field_is(need, "kind", "other") || (graph->buffering && field_flag(need, "converted")))
        return true;
    if (!field_is(need, "kind", "collective")) {
        Tally tally = tally_peers(graph, rank, need);
        return tally.present || tally.free;
    }
    /* All ranks in one collective share its fate, which saves counting its members for each. */
    char *key = g_strdup_printf("%s %" G_GINT64_FORMAT, field_text(need, "origin"),
                                field_int(need, "comm"));
    gpointer verdict = NULL;
    if (!g_hash_table_lookup_extended(graph->verdicts, key, NULL, &verdict)) {
        Tally tally = tally_peers(graph, rank, need);
        bool needs_all = field_flag(need, "needs_all") && *field_text(need, "members");
        verdict = GINT_TO_POINTER(!tally.stuck || (tally.free && !needs_all));
    }
    g_hash_table_insert(graph->verdicts, key, verdict);
    return verdict;
}

/* Returns a rank that stays stuck, or -1. A loop that polls might give up by itself. */
static int reduce(Graph *graph, bool buffering, bool polls_end)
{
    graph->buffering = buffering;
    for (int i = 0; i < graph->count; i++) {
        Node *node = &graph->nodes[i];
        node->free = node->blocked
                         ? field_flag(node->blocked, "more_threads") || (polls_end && node->polling)
                         : !graph->step->ranks[i].ended;
    }
    /* Up and down in turn, since chains of neighbours run either way. */
    for (bool changed = true, up = true; changed; up = !up) {
        changed = false;
        g_hash_table_remove_all(graph->verdicts);
        for (int i = 0; i < graph->count; i++) {
            int rank = up ? i : graph->count - 1 - i;
            Node *node = &graph->nodes[rank];
            FOR_EACH (const json_t, need, node->needs)
                if (!node->free && can_be_served(graph, rank, need))
                    changed = node->free = true;
        }
    }
    int stuck = -1;
    for (int i = graph->count - 1; i >= 0; i--)
        stuck = graph->nodes[i].blocked && !graph->nodes[i].free ? i : stuck;
    return stuck;
}

static Link link_of(const Graph *graph, int rank)
{
    const Node *node = &graph->nodes[rank];
    guint chosen = 0;
    for (guint i = 0; i < node->needs->len; i++)
        chosen = field_flag(node->needs->pdata[i], "converted") ? i : chosen;
    const json_t *need = node->needs->pdata[chosen];
    int awaited = field_is(need, "kind", "other") ? -1 : tally_peers(graph, rank, need).first_stuck;
    return (Link){&graph->step->ranks[rank], node->threads->pdata[chosen], need,
                  awaited < 0 ? NULL : &graph->step->ranks[awaited]};
}

static void trace(Deadlock *deadlock, const Graph *graph, int rank)
{
    g_autofree guint *place = g_new0(guint, (gsize)graph->count);
    while (rank >= 0 && graph->nodes[rank].blocked && !place[rank]) {
        Link link = link_of(graph, rank);
        place[rank] = g_array_append_val(deadlock->chain, link)->len;
        rank = link.awaited ? link.awaited->rank : -1;
    }
    deadlock->is_cycle = rank >= 0 && place[rank];
    if (deadlock->is_cycle)
        g_array_remove_range(deadlock->chain, 0, place[rank] - 1);
}

static int find_standstill(const Graph *graph)
{
    int first = -1;
    for (int i = graph->count - 1; i >= 0; i--) {
        const Node *node = &graph->nodes[i];
        if (node->blocked ? node->polling : !graph->step->ranks[i].ended)
            return -1;
        first = node->blocked ? i : first;
    }
    return first;
}

static int classify(Graph *graph, DeadlockKind *kind)
{
    int start = reduce(graph, true, true);
    *kind = DEADLOCK_REAL;
    if (start < 0 && reduce(graph, true, false) < 0) {
        start = reduce(graph, false, false);
        *kind = DEADLOCK_UNSAFE_SEND;
    }
    if (start < 0) {
        start = find_standstill(graph);
        *kind = start < 0 ? DEADLOCK_NONE : DEADLOCK_STANDSTILL;
    }
    return start;
}

Deadlock deadlock_find(const StepLog *step)
{
    g_autoptr(GHashTable) verdicts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree Node *nodes = build_nodes(step);
    Graph graph = {step, nodes, step->rank_count, false, verdicts};
    Deadlock deadlock = {.chain = g_array_new(FALSE, FALSE, sizeof(Link)), .basis = json_array()};
    int start = classify(&graph, &deadlock.kind);
    trace(&deadlock, &graph, start);
    deadlock.bystanders = -(int)deadlock.chain->len;
    for (Node *node = nodes; node < nodes + graph.count; node++) {
        bool counts = node->blocked && (!node->free || deadlock.kind == DEADLOCK_STANDSTILL);
        deadlock.bystanders += counts;
        json_array_append_new(deadlock.basis,
                              json_integer(counts ? field_int(node->blocked, "seq") : -1));
        g_ptr_array_unref(node->needs);
        g_ptr_array_unref(node->threads);
    }
    return deadlock;
}

void deadlock_clear(Deadlock *deadlock)
{
    g_array_unref(deadlock->chain);
    json_decref(deadlock->basis);
}
