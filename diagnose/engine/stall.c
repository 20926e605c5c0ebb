#include "diagnose/engine/stall.h"

#include "common/records.h"

/* A share of a thread's idle time spent on a CPU. */
#define BUSY_SHARE 0.03

enum { FOLLOWED_RANKS = 16 };

typedef bool Test(const Step *step, const Stuck *stuck);

static GArray *stuck_threads(const Step *step)
{
    GArray *all = g_array_new(FALSE, FALSE, sizeof(Stuck));
    FOR_EACH_RANK (rank, step) {
        guint threads = rank->stop ? rank->stop->threads->len : 0;
        if (rank_is_silent(rank) && !rank->damaged)
            g_array_append_val(all, ((Stuck){rank, NULL}));
        for (guint i = 0; i < threads; i++)
            g_array_append_val(all,
                               ((Stuck){rank, &g_array_index(rank->stop->threads, Thread, i)}));
    }
    return all;
}

static GArray *those_that(Test *test, const Step *step, const GArray *among)
{
    GArray *chosen = g_array_new(FALSE, FALSE, sizeof(Stuck));
    for (guint i = 0; i < among->len; i++)
        if (test(step, &g_array_index(among, Stuck, i)))
            g_array_append_val(chosen, g_array_index(among, Stuck, i));
    return chosen;
}

static bool was_frozen(const Step *step, const Stuck *stuck)
{
    /* Launchers wake a stopped rank to end it. One that woke before the stall is no suspect. */
    return stuck->rank->paused >= step->stall / 2 &&
           stuck->rank->paused_until > step->first_stall - step->stall / 2;
}

static bool is_silent(const Step *step, const Stuck *stuck)
{
    (void)step;
    return !stuck->thread;
}

static bool stands_still(const Step *step, const Stuck *stuck)
{
    return stuck->thread && !stuck->thread->polling && stuck->thread->idle >= step->stall / 4;
}

static bool left_the_library(const Step *step, const Stuck *stuck)
{
    return stands_still(step, stuck) && stuck->thread->outside_mpi;
}

/* Threads that wait for another thread's lock sleep too, as do ranks that wait for the launcher. */
static bool sleeps(const Step *step, const Stuck *stuck)
{
    return stands_still(step, stuck) && stuck->rank->stop->threads->len == 1 &&
           !(stuck->thread->stack && strstr(stuck->thread->stack, "PMIx_")) &&
           !same(stuck->rank->phase, PHASE_INIT) && !same(stuck->rank->phase, PHASE_FINALIZE) &&
           thread_is_asleep(stuck->thread);
}

static bool starves(const Step *step, const Stuck *stuck)
{
    return stands_still(step, stuck) && thread_is_starved(stuck->thread);
}

static bool is_awake(const Step *step, const Stuck *stuck)
{
    (void)step;
    return stuck->thread &&
           (stuck->thread->polling || stuck->thread->cpu > BUSY_SHARE * stuck->thread->idle);
}

static int compare_progress(const Stuck *a, const Stuck *b)
{
    const Stop *first = a->rank->stop;
    const Stop *second = b->rank->stop;
    if (first->epoch != second->epoch)
        return first->epoch < second->epoch ? -1 : 1;
    if (!first->lockstep || a->thread->iteration == b->thread->iteration)
        return 0;
    return a->thread->iteration < b->thread->iteration ? -1 : 1;
}

static GArray *hindmost_of(const GArray *all)
{
    GArray *hindmost = g_array_new(FALSE, FALSE, sizeof(Stuck));
    for (guint i = 0; i < all->len; i++) {
        const Stuck *stuck = &g_array_index(all, Stuck, i);
        if (!stuck->thread)
            continue;
        int order = hindmost->len ? compare_progress(stuck, &g_array_index(hindmost, Stuck, 0)) : 0;
        if (order < 0)
            g_array_set_size(hindmost, 0);
        if (order <= 0)
            g_array_append_val(hindmost, *stuck);
    }
    return hindmost;
}

/* A sign singles somebody out only if not everybody shows it. */
static bool accuse(Stall *stall, GArray *marked, const GArray *all, Sign sign, const char *reason)
{
    if (marked->len > 0 && (marked->len < all->len || all->len == 1)) {
        g_array_append_vals(stall->suspects, marked->data, marked->len);
        stall->reason = reason;
        stall->sign = sign;
    }
    g_array_unref(marked);
    return stall->suspects->len > 0;
}

static bool is_one_rank(const GArray *group)
{
    return group->len &&
           g_array_index(group, Stuck, 0).rank == g_array_index(group, Stuck, group->len - 1).rank;
}

static bool is_one_host(const GArray *group)
{
    FOR_EACH_ITEM (const Stuck, stuck, group)
        if (stuck->rank->host != g_array_index(group, Stuck, 0).rank->host)
            return false;
    return true;
}

static bool has_lost_account(const Step *step)
{
    FOR_EACH_RANK (rank, step)
        if (rank->damaged && rank_is_silent(rank))
            return true;
    return false;
}

/* What a rank logged of itself goes before another's silence, which may be only a lost record. */
Stall stall_examine(const Step *step)
{
    g_autoptr(GArray) all = stuck_threads(step);
    g_autoptr(GArray) awake = those_that(is_awake, step, all);
    g_autoptr(GArray) silent = those_that(is_silent, step, all);
    Stall stall = {g_array_new(FALSE, FALSE, sizeof(Stuck)), hindmost_of(all), NULL, SIGN_NONE};
    if (accuse(&stall, those_that(was_frozen, step, all), all, SIGN_FIRM,
               "the whole process stood still, watchdog included: it was stopped or frozen") ||
        accuse(&stall, those_that(left_the_library, step, all), all, SIGN_FIRM,
               "it is stuck outside the MPI library, in code that the call passes through") ||
        accuse(&stall, those_that(starves, step, stall.hindmost), all, SIGN_FIRM,
               "it was ready to run, but starved of CPU time") ||
        (awake->len && accuse(&stall, those_that(sleeps, step, stall.hindmost), all, SIGN_QUIET,
                              "it sleeps, while the ranks that wait for it keep polling")) ||
        accuse(&stall, g_array_ref(silent), all, is_one_host(silent) ? SIGN_OWN : SIGN_QUIET,
               "it gave no account of itself, as a stopped or frozen process cannot"))
        return stall;
    /* The rank whose account is lost may have been further behind. */
    if (is_one_rank(stall.hindmost) && !has_lost_account(step))
        accuse(&stall, g_array_ref(stall.hindmost), all, SIGN_BEHIND,
               step->rank_count > 1 ? "every other rank got further" : "it is the only rank");
    return stall;
}

void stall_clear(Stall *stall)
{
    g_array_unref(stall->suspects);
    g_array_unref(stall->hindmost);
}

static void add_lead(GPtrArray *leads, const Run *run, const Step *step, int number)
{
    const Rank *rank = step_rank(step, number);
    Node *node = rank ? cluster_node(run->cluster, rank->host) : NULL;
    if (node && !g_ptr_array_find(leads, node, NULL))
        g_ptr_array_add(leads, node);
}

/* A collective does not say whom it waits for. Its trees and rings join ranks whose numbers, as
 * counted from the root, differ by a power of two or by about half. */
static void add_neighbours(GPtrArray *leads, const Run *run, const Step *step, const Stuck *stuck)
{
    int count = step->rank_count;
    int root = CLAMP(stuck->thread->peer, 0, count - 1);
    int place = (stuck->rank->rank - root + count) % count;
    add_lead(leads, run, step, (root + (place & (place - 1))) % count);
    add_lead(leads, run, step, (root + (place - 1) / 2) % count);
    for (int distance = 1; distance < count; distance *= 2) {
        add_lead(leads, run, step, (stuck->rank->rank - distance + count) % count);
        add_lead(leads, run, step, (stuck->rank->rank + distance) % count);
    }
}

/* Ranks that wait for each other by name. */
static void add_mutual_waiters(GPtrArray *leads, const Run *run, const Step *step)
{
    FOR_EACH_RANK (rank, step) {
        const Thread *thread = rank_main_thread(rank);
        const Rank *peer = thread ? step_rank(step, thread->peer) : NULL;
        const Thread *theirs = peer && peer->host != rank->host ? rank_main_thread(peer) : NULL;
        if (theirs && theirs->peer == rank->rank && leads->len < FOLLOWED_RANKS)
            add_lead(leads, run, step, rank->rank);
    }
}

GPtrArray *stall_leads(const Run *run, const Step *step, const Stall *stall)
{
    GPtrArray *leads = g_ptr_array_new();
    guint followed = MIN(stall->hindmost->len, FOLLOWED_RANKS);
    add_mutual_waiters(leads, run, step);
    for (guint i = 0; i < followed; i++) {
        const Stuck *stuck = &g_array_index(stall->hindmost, Stuck, i);
        add_lead(leads, run, step, stuck->rank->rank);
        add_lead(leads, run, step, stuck->thread->peer);
        if (!i)
            add_neighbours(leads, run, step, stuck);
    }
    for (guint i = 1; i < followed; i++)
        add_neighbours(leads, run, step, &g_array_index(stall->hindmost, Stuck, i));
    return leads;
}
