#include "collect/load.h"

#include "collect/binding.h"
#include "collect/digest.h"
#include "collect/logs.h"
#include "collect/outcome.h"
#include "common/fields.h"
#include "common/hostlist.h"
#include "common/records.h"
#include "common/rundir.h"
#include "common/settings.h"
#include "common/words.h"

/* NULL if it is missing, which is evidence, or unreadable, which is damage. */
static json_t *read_optional(Run *run, const char *name, int step)
{
    g_autoptr(GError) error = NULL;
    json_t *value = rundir_read_json(run->dir, name, &error);
    if (!value && !g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOENT))
        run_note_damage(run, (Damage){say("%s", name), 0, say("%s", error->message), step});
    return value;
}

/* A host that missed the roll call was not lost to this step if its ranks all had their say. */
static void find_lost_hosts(StepLog *step)
{
    g_autoptr(GPtrArray) absent = hostlist_expand(field_text(step->exit, "lost_hosts"), NULL);
    FOR_EACH_RANK (rank, step)
        if (absent && absent->len && rank_is_silent(rank) && hostlist_contains(absent, rank->host))
            hostlist_add(step->lost_hosts, rank->host);
    hostlist_sort(step->lost_hosts);
}

/* A user's command has no planned shape. */
static void take_shape_from_logs(Run *run, StepLog *step)
{
    FOR_EACH_RANK (rank, step)
        if (rank->started)
            hostlist_add(step->hosts, rank->host);
    hostlist_sort(step->hosts);
    step->nodes = MAX(1, (int)step->hosts->len);
    step->ranks_per_node = (step->rank_count + step->nodes - 1) / step->nodes;
    g_ptr_array_unref(run->hosts);
    run->hosts = hostlist_copy(step->hosts);
    set_flag(step->metrics, "more_jobs",
             rundir_has(run->dir, say("%s/" STRICT_MORE_FILE, step->dir)));
}

static void read_step(Run *run, StepLog *step)
{
    if (!rundir_has(run->dir, step->dir))
        return;
    bool open = field_flag(step->spec, "open");
    if (open)
        step->rank_count = logs_count_ranks(run, step);
    step->ranks = g_new0(Rank, (gsize)step->rank_count);
    FOR_EACH_RANK (rank, step) {
        rank->rank = (int)(rank - step->ranks);
        guint node = (guint)(rank->rank / step->ranks_per_node);
        rank->host = node < step->hosts->len ? step->hosts->pdata[node] : "?";
        rank->phase = "";
    }
    step->exit = read_optional(run, say("%s/" STEPDIR_EXIT, step->dir), step->id);
    char *output = rundir_read_text(say("%s/%s", run->dir, step->dir), STEPDIR_OUTPUT);
    if (output) {
        g_free(step->output);
        step->output = output;
    }
    logs_read(run, step);
    find_lost_hosts(step);
    if (open)
        take_shape_from_logs(run, step);
}

/* The step as it was begun, which can differ from the plan in its hosts. */
static StepLog *step_as_begun(Run *run, const char *dir, int id)
{
    const char *name = say("%s/" STEPDIR_STEP, dir);
    g_autoptr(json_t) spec = read_optional(run, name, id);
    g_autoptr(GError) error = NULL;
    StepLog *step = spec ? step_log_new(spec, &error) : NULL;
    if (step && same(step->dir, dir))
        return step;
    if (spec)
        run_note_damage(
            run,
            (Damage){name, 0, step ? "it describes another step" : say("%s", error->message), id});
    g_clear_pointer(&step, step_log_free);
    return NULL;
}

static bool list_steps(Run *run, GError **error)
{
    const json_t *planned = json_object_get(run->plan, "steps");
    if (json_array_size(planned) < 1 || json_array_size(planned) > RUN_MAX_STEPS)
        return FAIL(error, "it must list 1 to %d steps", RUN_MAX_STEPS);
    gint64 hosts = 0;
    for (size_t i = 0; i < json_array_size(planned); i++)
        hosts += field_int_or(json_array_get(planned, i), "nodes", 0);
    for (size_t i = 0, listed = 0; i < json_array_size(planned); i++) {
        if (MAX(hosts, (gint64)listed) > RUN_MAX_STEP_HOSTS)
            return FAIL(error, "its steps are past the limit of %d nodes together",
                        RUN_MAX_STEP_HOSTS);
        StepLog *step = step_log_new(json_array_get(planned, i), error);
        if (!step)
            return false;
        StepLog *begun = step_as_begun(run, step->dir, step->id);
        if (begun) {
            begun->planned_nodes = step->nodes;
            step_log_free(step);
            step = begun;
        }
        step->kind = intern(STEP_SWEEP);
        g_ptr_array_add(run->steps, step);
        listed += step->hosts->len;
    }
    return true;
}

static bool read_plan(Run *run, GError **error)
{
    run->plan = rundir_read_json(run->dir, RUNDIR_PLAN, error);
    if (!run->plan)
        return false;
    if (field_int(run->plan, "format") != MPIDIAG_FORMAT)
        return FAIL(error,
                    RUNDIR_PLAN
                    " is of format %d, and this mpidiag reads format %d; use a newer one",
                    field_int_or(run->plan, "format", 0), MPIDIAG_FORMAT);
    json_object_update(run->settings, json_object_get(run->plan, "settings"));
    settings_complete(run->settings);
    run->hosts = hostlist_expand(field_text(run->plan, "hosts"), error);
    if (run->hosts && list_steps(run, error))
        return true;
    g_prefix_error(error, RUNDIR_PLAN ": ");
    return false;
}

static void read_topologies(Run *run, const StepLog *step)
{
    const char *dir = say("%s/%s", run->dir, step->dir);
    g_autoptr(GPtrArray) names = rundir_list(dir, ".xml");
    FOR_EACH (const char, name, names) {
        g_autofree char *xml = NULL;
        g_file_get_contents(say("%s/%s", dir, name), &xml, NULL, NULL);
        hwloc_topology_t topology = xml ? binding_load_topology(skip_bom(xml)) : NULL;
        if (topology)
            g_hash_table_insert(run->topologies, (gpointer)intern(name), topology);
        else
            run_note_damage(run, (Damage){say("%s/%s", step->dir, name), 0,
                                          "it is no hwloc topology", step->id});
    }
}

static void take_in(Run *run, StepLog *step)
{
    read_step(run, step);
    if (same(step->kind, STEP_RESUME))
        step->resumes = run_step(run, step->parent);
    if (same(step->kind, STEP_SWEEP) && same(step->probe, "node"))
        read_topologies(run, step);
    step->outcome = outcome_of(run, step);
    const Digest *digest = digest_find(step->probe);
    if (digest && step->ranks)
        digest->measure(step);
}

void run_load_new_steps(Run *run)
{
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    FOR_EACH (const StepLog, step, run->steps)
        g_hash_table_add(known, (gpointer)step->dir);
    g_autoptr(GPtrArray) names = rundir_list(say("%s/" RUNDIR_STEPS, run->dir), "");
    FOR_EACH (const char, name, names) {
        const char *dir = say(RUNDIR_STEPS "/%s", name);
        StepLog *extra = g_hash_table_contains(known, dir) ? NULL : step_as_begun(run, dir, 0);
        if (extra) {
            g_ptr_array_add(run->steps, extra);
            take_in(run, extra);
        }
    }
}

Run *run_load(const char *dir, GError **error)
{
    g_autoptr(Run) run = g_new0(Run, 1);
    run->dir = intern(dir);
    run->settings = settings_new();
    run->steps = g_ptr_array_new_with_free_func((GDestroyNotify)step_log_free);
    run->topologies = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
                                            (GDestroyNotify)hwloc_topology_destroy);
    run->damage = g_array_new(FALSE, FALSE, sizeof(Damage));
    run->job = read_optional(run, RUNDIR_JOB, 0);
    run->job_printed = rundir_has(dir, RUNDIR_JOB_OUTPUT);
    run->baselines = read_optional(run, RUNDIR_BASELINES, 0);
    run->end = read_optional(run, RUNDIR_END, 0);
    if (!rundir_has(dir, RUNDIR_PLAN)) {
        run->hosts = g_ptr_array_new();
        if (run->job)
            return g_steal_pointer(&run);
        g_set_error(error, MPIDIAG_ERROR, 0, "%s is not a run directory: %s", dir,
                    rundir_has(dir, ".") ? "it has no " RUNDIR_PLAN : "there is no such directory");
        return NULL;
    }
    if (!read_plan(run, error)) {
        g_prefix_error(error, "%s: ", dir);
        return NULL;
    }
    FOR_EACH (StepLog, step, run->steps)
        take_in(run, step);
    run_load_new_steps(run);
    return g_steal_pointer(&run);
}
