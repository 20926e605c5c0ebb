#include "collect/model.h"

#include "common/fields.h"
#include "common/hostlist.h"
#include "common/rundir.h"

#include <math.h>

enum { MAX_DAMAGE_KEPT = 200 };

static bool is_plain_name(const char *name)
{
    return *name && !name[strspn(name, G_CSET_a_2_z G_CSET_DIGITS "-_")];
}

StepLog *step_log_new(json_t *spec, GError **error)
{
    gint64 nodes = field_int_or(spec, "nodes", 0);
    gint64 per_node = field_int_or(spec, "ranks_per_node", 0);
    if (nodes < 1 || per_node < 1 || nodes * per_node > STEP_MAX_RANKS ||
        field_int_or(spec, "id", 0) < 1 || !is_plain_name(field_text(spec, "probe"))) {
        g_set_error(error, MPIDIAG_ERROR, 0, "a step needs an id, a probe, and 1 to %d ranks",
                    STEP_MAX_RANKS);
        return NULL;
    }
    GPtrArray *hosts = hostlist_expand(field_text(spec, "hosts"), error);
    if (!hosts)
        return NULL;
    StepLog *step = g_new(StepLog, 1);
    *step = (StepLog){
        .id = field_int_or(spec, "id", 0),
        .parent = field_int_or(spec, "parent", 0),
        .planned_nodes = (int)nodes,
        .kind = intern(field_text(spec, "kind")),
        .probe = intern(field_text(spec, "probe")),
        .bind = intern(field_text(spec, "bind")),
        .nodes = (int)nodes,
        .ranks_per_node = (int)per_node,
        .rank_count = (int)(nodes * per_node),
        .stall = field_number(spec, "stall"),
        .first_stall = INFINITY,
        .hosts = hosts,
        .spec = json_incref(spec),
        .lost_hosts = g_ptr_array_new(),
        .output = g_strdup(""),
        .faults = g_ptr_array_new_with_free_func((GDestroyNotify)json_decref),
        .results = g_ptr_array_new_with_free_func((GDestroyNotify)json_decref),
        .metrics = json_object(),
    };
    g_autofree char *dir = rundir_step_name(step->id, step->probe);
    step->dir = intern(dir);
    return step;
}

void step_log_free(StepLog *step)
{
    FOR_EACH_RANK (rank, step) {
        if (rank->stop)
            g_array_unref(rank->stop->threads);
        g_free(rank->stop);
        g_clear_pointer(&rank->memory, g_array_unref);
        g_clear_pointer(&rank->seen_later, g_hash_table_unref);
    }
    g_free(step->ranks);
    g_ptr_array_unref(step->hosts);
    g_ptr_array_unref(step->lost_hosts);
    g_ptr_array_unref(step->faults);
    g_ptr_array_unref(step->results);
    json_decref(step->spec);
    json_decref(step->exit);
    json_decref(step->metrics);
    g_free(step->output);
    g_free(step->folded);
    g_free(step);
}

void run_free(Run *run)
{
    json_decref(run->plan);
    json_decref(run->settings);
    json_decref(run->end);
    json_decref(run->job);
    json_decref(run->baselines);
    g_clear_pointer(&run->hosts, g_ptr_array_unref);
    g_ptr_array_unref(run->steps);
    g_hash_table_unref(run->topologies);
    g_array_unref(run->damage);
    g_free(run);
}

void run_note_damage(Run *run, Damage damage)
{
    /* Beyond the first few hundred, one for each step is enough to mark it. */
    guint kept = run->damage->len;
    if (kept < MAX_DAMAGE_KEPT || g_array_index(run->damage, Damage, kept - 1).step != damage.step)
        g_array_append_val(run->damage, damage);
    run->damage_count++;
}

StepLog *run_step(const Run *run, int id)
{
    FOR_EACH (StepLog, step, run->steps)
        if (step->id == id)
            return step;
    return NULL;
}

const StepLog *run_planned(const Run *run, const char *probe)
{
    const StepLog *widest = NULL;
    FOR_EACH (const StepLog, step, run->steps)
        if (same(step->kind, STEP_SWEEP) && same(step->probe, probe) && step->ranks &&
            (!widest || step->nodes > widest->nodes))
            widest = step;
    return widest;
}

/* One that got through MPI_Init if there is one, or else any that started. */
static const Rank *typical_rank(const Run *run)
{
    const Rank *started = NULL;
    FOR_EACH (const StepLog, step, run->steps) {
        FOR_EACH_RANK (rank, step) {
            if (rank->library)
                return rank;
            started = !started && rank->started ? rank : started;
        }
    }
    return started;
}

const char *run_library(const Run *run)
{
    const Rank *rank = typical_rank(run);
    return rank && rank->library ? rank->library : "";
}

json_t *run_mpi_settings(const Run *run)
{
    /* The driver's are the user's own: launchers add more for their ranks. */
    json_t *of_driver = json_object_get(json_object_get(run->plan, "context"), "environment");
    if (of_driver)
        return json_incref(of_driver);
    const Rank *rank = typical_rank(run);
    return json_loads(rank && rank->settings ? rank->settings : "{}", 0, NULL);
}

Rank *step_rank(const StepLog *step, const json_t *record, const char *key)
{
    int rank = field_int_or(record, key, -1);
    return step->ranks && rank >= 0 && rank < step->rank_count ? &step->ranks[rank] : NULL;
}

bool rank_is_silent(const Rank *rank)
{
    return !rank->ended && !rank->stop;
}

const Thread *rank_main_thread(const Rank *rank)
{
    const Thread *chosen = NULL;
    for (guint i = 0; rank->stop && i < rank->stop->threads->len; i++) {
        const Thread *thread = &g_array_index(rank->stop->threads, Thread, i);
        if (same(thread->name, rank->stop->thread))
            return thread;
        if (!chosen || thread->idle > chosen->idle)
            chosen = thread;
    }
    return chosen;
}
