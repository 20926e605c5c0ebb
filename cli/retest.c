#include "cli/retest.h"

#include "collect/judge.h"
#include "collect/load.h"
#include "common/fields.h"
#include "common/hostlist.h"
#include "common/rundir.h"
#include "common/words.h"
#include "launch/meter.h"

enum { MAX_REPEATS = 3 };

static Step *step_for(const Driver *driver, const Wish *wish)
{
    const StepLog *parent = wish->parent;
    Step *step =
        step_new(driver->settings, driver->allocation, plan_probe(wish->probe), wish->hosts,
                 parent ? parent->ranks_per_node : 1, parent ? parent->bind : "auto");
    step->kind = STEP_RETEST;
    step->argument = wish->argument;
    if (parent) {
        step->parent = parent->id;
        /* Long enough to get well past the point of failure, and quick to call a stall. */
        step->duration = MIN(step->duration, 2 * field_number(parent->exit, "seconds"));
        step->stall = MIN(step->stall, 2 + step->stall / 10);
    } else if (!wish->argument) {
        step->stall = MIN(step->stall, 5);
    }
    return step;
}

/* Returns whether it was run. */
static bool grant(Driver *driver, const Wish *wish, GHashTable *granted, double until)
{
    g_autofree char *hosts = hostlist_compress(wish->hosts);
    g_autoptr(GPtrArray) alive = hostlist_without(wish->hosts, driver->lost_hosts);
    g_autoptr(Step) step = step_for(driver, wish);
    const char *key =
        say("%s %d %s %s", wish->probe, step->parent, hosts, wish->argument ? wish->argument : "");
    int times = GPOINTER_TO_INT(g_hash_table_lookup(granted, key));
    if (times >= (wish->repeatable ? MAX_REPEATS : 1) || step->skip ||
        alive->len < wish->hosts->len ||
        seconds_now() + (step->probe->timed ? step->duration : 0) > until ||
        !driver_may_go_on(driver))
        return false;
    g_hash_table_insert(granted, (gpointer)key, GINT_TO_POINTER(times + 1));
    g_autofree char *where = hostlist_describe(wish->hosts);
    json_decref(driver_run_step(driver, step, say("retesting %s on %s", wish->probe, where)));
    return true;
}

void retest_suspects(Driver *driver)
{
    double budget = field_number(driver->settings, "limits.retest_time");
    g_autoptr(Run) run =
        budget > 0 && driver_may_go_on(driver) ? run_load(driver->dir, NULL) : NULL;
    g_autoptr(GHashTable) granted = g_hash_table_new(NULL, NULL);
    double until = seconds_now() + budget;
    for (bool more = run; more;) {
        run_load_new_steps(run);
        g_autoptr(GPtrArray) wishes = judge_wishes(run);
        more = false;
        FOR_EACH (const Wish, wish, wishes)
            more |= grant(driver, wish, granted, until);
    }
    meter_clear();
}
