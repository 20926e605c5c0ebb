/* Ranks that do not wait are free, and so is every rank that a free one could serve. Whoever is
 * left is deadlocked. Where a need is unclear, it counts as one that can be served. */
#include "diagnose/strict/deadlock.h"

#include "common/records.h"

#include <stdlib.h>

/* Those who could serve a need. All needs with the same peers share one, so that a freed rank
 * tells each circle once, and not each rank that waits for any source. */
typedef struct {
    const Need *need; /* the first that has it */
    GArray *peers;    /* int: for a collective, only those that are not in it */
    GArray *waiters;  /* int */
    int unfreed;
    bool served;
} Circle;

typedef struct {
    const Step *step;
    const Blocked *blocked;
    int count;
    GHashTable *circles;  /* Need to Circle */
    GPtrArray **watching; /* by rank: the circles that it is a peer of */
    GHashTable *offers;   /* Offer: the sends and receives that are posted */
    bool *matched;        /* by rank: its peer is in the other half of one of its needs */
    bool *free;
    GArray *freed; /* int: their circles are yet to hear of it */
} Graph;

/* -1 stands for any. */
typedef struct {
    NeedKind kind;
    int sender;
    int receiver;
    int tag;
    gint64 comm;
} Offer;

static guint hash_offer(gconstpointer data)
{
    const Offer *offer = data;
    return (((guint)offer->sender * 65599 + (guint)offer->receiver) * 65599 + (guint)offer->tag) *
               31 +
           (guint)offer->comm + offer->kind;
}

static gboolean same_offer(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(Offer)) == 0;
}

static void post(const Graph *graph, Offer offer)
{
    Offer *kept = g_new(Offer, 1);
    *kept = offer;
    g_hash_table_add(graph->offers, kept);
}

/* A send is posted under every pattern that would receive it. */
static void post_need(const Graph *graph, int rank, const Need *need)
{
    if (need->kind == NEED_RECEIVE)
        post(graph,
             (Offer){NEED_RECEIVE, MAX(need->peer, -1), rank, MAX(need->tag, -1), need->comm});
    for (int any = 0; need->kind == NEED_SEND && any < 4; any++)
        post(graph, (Offer){NEED_SEND, any & 1 ? -1 : rank, need->peer, any & 2 ? -1 : need->tag,
                            need->comm});
}

static bool is_matched(const Graph *graph, int rank, const Need *need)
{
    Offer send = {NEED_SEND, MAX(need->peer, -1), rank, MAX(need->tag, -1), need->comm};
    bool matched = need->kind == NEED_OTHER ||
                   (need->kind == NEED_RECEIVE && g_hash_table_contains(graph->offers, &send));
    for (int any = 0; need->kind == NEED_SEND && any < 4; any++)
        matched |= g_hash_table_contains(graph->offers,
                                         &(Offer){NEED_RECEIVE, any & 1 ? -1 : rank, need->peer,
                                                  any & 2 ? -1 : need->tag, need->comm});
    return matched;
}

static guint hash_peers(gconstpointer data)
{
    const Need *need = data;
    return need->kind == NEED_COLLECTIVE ? g_direct_hash(need->origin) + (guint)need->comm
           : need->peer >= 0             ? (guint)need->peer
                                         : g_direct_hash(need->members);
}

static gboolean same_peers(gconstpointer one, gconstpointer other)
{
    const Need *a = one;
    const Need *b = other;
    if (a->kind == NEED_COLLECTIVE || b->kind == NEED_COLLECTIVE)
        return a->kind == b->kind && a->origin == b->origin && a->comm == b->comm &&
               a->root == b->root && a->sequence == b->sequence;
    return MAX(a->peer, -1) == MAX(b->peer, -1) && (a->peer >= 0 || a->members == b->members);
}

/* One rank can leave a collective long before another. It may have freed the communicator, too. */
static bool has_passed(const Blocked *blocked, const Need *collective)
{
    if (!collective->sequence || !blocked->entered)
        return false;
    bool listed = false;
    FOR_EACH_ITEM (const Entered, entered, blocked->entered) {
        if (entered->comm == collective->comm && entered->count >= collective->sequence)
            return true;
        listed |= entered->comm == collective->comm;
    }
    return !listed;
}

static bool is_in_collective(const Graph *graph, int rank, const Need *collective)
{
    if (graph->step->ranks[rank].ended)
        return same(collective->origin, PHASE_FINALIZE);
    bool in_another = false;
    FOR_EACH_ITEM (const Need, need, graph->blocked[rank].needs) {
        if (need->kind != NEED_COLLECTIVE || need->comm != collective->comm ||
            need->sequence != collective->sequence)
            continue;
        if (need->origin == collective->origin && need->root == collective->root)
            return true;
        in_another = true;
    }
    return !in_another && has_passed(&graph->blocked[rank], collective);
}

static void add_peers(const Graph *graph, Circle *circle, long first, long last)
{
    for (int rank = (int)CLAMP(first, 0, graph->count); rank <= MIN(last, graph->count - 1);
         rank++) {
        if (circle->need->kind == NEED_COLLECTIVE && is_in_collective(graph, rank, circle->need))
            continue;
        g_array_append_val(circle->peers, rank);
        graph->watching[rank] = graph->watching[rank] ? graph->watching[rank] : g_ptr_array_new();
        g_ptr_array_add(graph->watching[rank], circle);
    }
}

static Circle *circle_of(const Graph *graph, const Need *need)
{
    Circle *circle = g_hash_table_lookup(graph->circles, need);
    if (circle)
        return circle;
    circle = g_new(Circle, 1);
    *circle = (Circle){need, g_array_new(FALSE, FALSE, sizeof(int)),
                       .waiters = g_array_new(FALSE, FALSE, sizeof(int))};
    g_hash_table_insert(graph->circles, (gpointer)need, circle);
    char *at = (char *)need->members;
    if (need->peer >= 0 || !*at)
        add_peers(graph, circle, MAX(need->peer, 0), need->peer >= 0 ? need->peer : G_MAXINT);
    for (; need->peer < 0 && g_ascii_isdigit(*at); at += *at == ',') {
        long first = strtol(at, &at, 10);
        long end = *at == '-' ? strtol(at + 1, &at, 10) : first;
        add_peers(graph, circle, first, end);
    }
    return circle;
}

static void circle_free(Circle *circle)
{
    g_array_unref(circle->peers);
    g_array_unref(circle->waiters);
    g_free(circle);
}

static void connect_ranks(const Graph *graph)
{
    for (int rank = 0; rank < graph->count; rank++) {
        if (graph->step->ranks[rank].ended)
            continue;
        FOR_EACH_ITEM (const Need, need, graph->blocked[rank].needs)
            post_need(graph, rank, need);
        FOR_EACH_ITEM (const Need, transfer, graph->blocked[rank].transfers)
            post_need(graph, rank, transfer);
    }
    for (int rank = 0; rank < graph->count; rank++) {
        FOR_EACH_ITEM (const Need, need, graph->blocked[rank].needs) {
            graph->matched[rank] |= is_matched(graph, rank, need);
            if (need->kind != NEED_OTHER)
                g_array_append_val(circle_of(graph, need)->waiters, rank);
        }
    }
}

static void set_free(const Graph *graph, int rank)
{
    if (!graph->free[rank])
        g_array_append_val(graph->freed, rank);
    graph->free[rank] = true;
}

static void check_circle(const Graph *graph, Circle *circle)
{
    const Need *need = circle->need;
    bool any = circle->unfreed < (int)circle->peers->len;
    bool serves = need->kind != NEED_COLLECTIVE       ? any
                  : need->needs_all && *need->members ? !circle->unfreed
                                                      : any || !circle->unfreed;
    if (!serves || circle->served || need->sizes_differ)
        return;
    circle->served = true;
    FOR_EACH_ITEM (const int, rank, circle->waiters)
        set_free(graph, *rank);
}

static bool is_free_itself(const Graph *graph, int rank, bool buffering, bool polls_end)
{
    const Blocked *blocked = &graph->blocked[rank];
    FOR_EACH_ITEM (const Need, need, blocked->needs)
        if (buffering && need->converted)
            return true;
    return blocked->needs
               ? graph->matched[rank] || blocked->more_threads || (polls_end && blocked->polling)
               : !graph->step->ranks[rank].ended;
}

/* Returns a rank that stays stuck, or -1. A loop that polls might give up by itself. */
static int reduce(const Graph *graph, bool buffering, bool polls_end)
{
    memset(graph->free, 0, (size_t)graph->count);
    g_array_set_size(graph->freed, 0);
    for (int rank = 0; rank < graph->count; rank++)
        if (is_free_itself(graph, rank, buffering, polls_end))
            set_free(graph, rank);
    GHashTableIter at;
    g_hash_table_iter_init(&at, graph->circles);
    for (Circle *circle; g_hash_table_iter_next(&at, NULL, (gpointer *)&circle);) {
        circle->unfreed = (int)circle->peers->len;
        circle->served = false;
        check_circle(graph, circle);
    }
    for (guint next = 0; next < graph->freed->len; next++) {
        FOR_EACH (Circle, circle, graph->watching[g_array_index(graph->freed, int, next)]) {
            circle->unfreed--;
            check_circle(graph, circle);
        }
    }
    for (int rank = 0; rank < graph->count; rank++)
        if (graph->blocked[rank].needs && !graph->free[rank])
            return rank;
    return -1;
}

static Link link_of(const Graph *graph, int rank)
{
    const Need *chosen = NULL;
    FOR_EACH_ITEM (const Need, need, graph->blocked[rank].needs)
        chosen = !chosen || need->converted ? need : chosen;
    Link link = {&graph->step->ranks[rank], chosen, NULL};
    if (!chosen || is_matched(graph, rank, chosen))
        return link;
    const GArray *peers = circle_of(graph, chosen)->peers;
    FOR_EACH_ITEM (const int, peer, peers) {
        if (!graph->free[*peer] && (*peer != rank || chosen->peer == rank)) {
            link.awaited = &graph->step->ranks[*peer];
            break;
        }
    }
    return link;
}

static void trace(Deadlock *deadlock, const Graph *graph, int rank)
{
    g_autofree guint *place = g_new0(guint, (gsize)graph->count);
    while (rank >= 0 && graph->blocked[rank].needs && !place[rank]) {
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
        const Blocked *blocked = &graph->blocked[i];
        if (blocked->needs ? blocked->polling : !graph->step->ranks[i].ended)
            return -1;
        first = blocked->needs ? i : first;
    }
    return first;
}

static int classify(const Graph *graph, DeadlockKind *kind)
{
    int start = reduce(graph, true, !graph->step->results.strict.buffered);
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

Deadlock deadlock_find(const Step *step)
{
    gsize count = (gsize)step->rank_count;
    g_autoptr(GHashTable) circles =
        g_hash_table_new_full(hash_peers, same_peers, NULL, (GDestroyNotify)circle_free);
    g_autoptr(GHashTable) offers = g_hash_table_new_full(hash_offer, same_offer, g_free, NULL);
    g_autofree GPtrArray **watching = g_new0(GPtrArray *, count);
    g_autofree bool *flags = g_new0(bool, 2 * count);
    g_autoptr(GArray) freed = g_array_new(FALSE, FALSE, sizeof(int));
    Graph graph = {step,
                   step->results.strict.blocked,
                   step->rank_count,
                   circles,
                   watching,
                   offers,
                   flags,
                   flags + count,
                   freed};
    connect_ranks(&graph);
    Deadlock deadlock = {.chain = g_array_new(FALSE, FALSE, sizeof(Link)),
                         .basis = g_array_new(FALSE, FALSE, sizeof(int))};
    deadlock.without_polls = reduce(&graph, false, true) >= 0;
    int start = classify(&graph, &deadlock.kind);
    trace(&deadlock, &graph, start);
    deadlock.bystanders = -(int)deadlock.chain->len;
    for (int rank = 0; rank < graph.count; rank++) {
        bool counts = graph.blocked[rank].needs &&
                      (!graph.free[rank] || deadlock.kind == DEADLOCK_STANDSTILL);
        int record = counts                    ? graph.blocked[rank].record
                     : step->ranks[rank].ended ? BASIS_ENDED
                                               : BASIS_FREE;
        deadlock.bystanders += counts;
        g_array_append_val(deadlock.basis, record);
        g_clear_pointer(&watching[rank], g_ptr_array_unref);
    }
    return deadlock;
}

void deadlock_clear(Deadlock *deadlock)
{
    g_array_unref(deadlock->chain);
    g_array_unref(deadlock->basis);
}
