#include "collect/blame.h"

#include "common/records.h"
#include "common/words.h"

/* Shares of a thread's idle time spent on a CPU. */
#define ASLEEP_SHARE 0.005
#define BUSY_SHARE 0.03

typedef bool Test(const StepLog *step, const Stuck *stuck);

static GArray *stuck_threads(const StepLog *step)
{
    GArray *all = g_array_new(FALSE, FALSE, sizeof(Stuck));
    FOR_EACH_RANK (rank, step) {
        guint threads = rank->stop ? rank->stop->threads->len : 0;
        if (rank_is_silent(rank))
            g_array_append_val(all, ((Stuck){rank, NULL}));
        for (guint i = 0; i < threads; i++)
            g_array_append_val(all,
                               ((Stuck){rank, &g_array_index(rank->stop->threads, Thread, i)}));
    }
    return all;
}

static GArray *those_that(Test *test, const StepLog *step, const GArray *among)
{
    GArray *chosen = g_array_new(FALSE, FALSE, sizeof(Stuck));
    for (guint i = 0; i < among->len; i++)
        if (test(step, &g_array_index(among, Stuck, i)))
            g_array_append_val(chosen, g_array_index(among, Stuck, i));
    return chosen;
}

static bool was_frozen(const StepLog *step, const Stuck *stuck)
{
    /* Launchers wake a stopped rank to end it. One that woke before the stall is no suspect. */
    return !stuck->thread || (stuck->rank->paused >= step->stall / 2 &&
                              stuck->rank->paused_until > step->first_stall - step->stall / 2);
}

static bool stands_still(const StepLog *step, const Stuck *stuck)
{
    return stuck->thread && !stuck->thread->polling && stuck->thread->idle >= step->stall / 4;
}

static bool left_the_library(const StepLog *step, const Stuck *stuck)
{
    return stands_still(step, stuck) && stuck->thread->outside_mpi;
}

/* Threads that wait for another thread's lock sleep too, as do ranks that wait for the launcher. */
static bool sleeps(const StepLog *step, const Stuck *stuck)
{
    return stands_still(step, stuck) && stuck->rank->stop->threads->len == 1 &&
           !(stuck->thread->stack && strstr(stuck->thread->stack, "PMIx_")) &&
           !same(stuck->rank->phase, PHASE_INIT) && !same(stuck->rank->phase, PHASE_FINALIZE) &&
           stuck->thread->cpu + stuck->thread->queued < ASLEEP_SHARE * stuck->thread->idle;
}

static bool starves(const StepLog *step, const Stuck *stuck)
{
    return stands_still(step, stuck) && stuck->thread->queued > 0.8 * stuck->thread->idle &&
           stuck->thread->cpu < ASLEEP_SHARE * stuck->thread->idle;
}

static bool is_awake(const StepLog *step, const Stuck *stuck)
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
static bool accuse(Blame *blame, GArray *marked, const GArray *all, const char *reason)
{
    if (marked->len > 0 && (marked->len < all->len || all->len == 1)) {
        g_array_append_vals(blame->suspects, marked->data, marked->len);
        blame->reason = reason;
    }
    g_array_unref(marked);
    return blame->suspects->len > 0;
}

static bool is_one_rank(const GArray *group)
{
    return group->len &&
           g_array_index(group, Stuck, 0).rank == g_array_index(group, Stuck, group->len - 1).rank;
}

Blame blame_hang(const StepLog *step)
{
    g_autoptr(GArray) all = stuck_threads(step);
    g_autoptr(GArray) awake = those_that(is_awake, step, all);
    Blame blame = {g_array_new(FALSE, FALSE, sizeof(Stuck)), hindmost_of(all), NULL, true};
    if (accuse(&blame, those_that(was_frozen, step, all), all,
               "the whole process stood still, watchdog included: it was stopped or frozen") ||
        accuse(&blame, those_that(left_the_library, step, all), all,
               "it is stuck outside the MPI library, in code that the call passes through") ||
        accuse(&blame, those_that(starves, step, blame.hindmost), all,
               "it was ready to run, but starved of CPU time"))
        return blame;
    blame.firm = false;
    if (awake->len && accuse(&blame, those_that(sleeps, step, blame.hindmost), all,
                             "it sleeps, while the ranks that wait for it keep polling"))
        return blame;
    if (is_one_rank(blame.hindmost))
        accuse(&blame, g_array_ref(blame.hindmost), all,
               step->rank_count > 1 ? "every other rank got further" : "it is the only rank");
    return blame;
}

void blame_clear(Blame *blame)
{
    g_array_unref(blame->suspects);
    g_array_unref(blame->hindmost);
}
