#include "campaign/nightly/coverage.h"
#include "campaign/nightly/ledger.h"
#include "campaign/nightly/pass.h"
#include "common/fields.h"
#include "common/hostlist.h"
#include "common/records.h"
#include "common/rundir.h"
#include "common/settings.h"
#include "common/words.h"
#include "launch/argv.h"
#include "launch/interrupt.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

#define GIVE_UP_SECONDS 120.0

enum { MAX_REFUSALS = 3 };

Fleet night_fleet(const Pass *pass, const char *name)
{
    double window = field_number(pass->settings, "nightly.window");
    return (Fleet){name,          pass->settings,
                   pass->options, fmin(window, field_number(pass->settings, "nightly.start_wait")),
                   window,        .patience = GIVE_UP_SECONDS};
}

static guint group_size(const Pass *pass)
{
    return fleet_group_size(pass->settings, field_int_or(pass->settings, "nightly.group_size", 1));
}

/* How many nodes the budget of node-hours pays for. */
static bool find_capacity(const Pass *pass, guint *capacity, GError **error)
{
    int nodes = (int)group_size(pass);
    g_autoptr(json_t) settings = fleet_settings(pass->settings, nodes);
    int minutes = request_minutes(settings, pass->options, nodes, error);
    *capacity = minutes ? (guint)fmin(field_number(settings, "nightly.node_hours") * 60 / minutes,
                                      HOSTLIST_MAX_HOSTS)
                        : 0;
    return minutes;
}

static gint64 last_test(const char *host, void *pass)
{
    return field_int(ledger_node(((Pass *)pass)->state->ledger, host), "last_test");
}

static bool is_overdue(const char *host, void *data)
{
    const Pass *pass = data;
    return ledger_unseen_for(pass->state->ledger, host, time(NULL)) >=
           86400 * field_number(pass->settings, "nightly.wait_after_days");
}

/* The ends of a link with an open finding, which only a run that holds both can clear. */
static GPtrArray *list_companions(const json_t *ledger)
{
    GPtrArray *companions = g_ptr_array_new();
    size_t i = 0;
    json_t *open = NULL;
    json_array_foreach (json_object_get(ledger, "open"), i, open) {
        g_autoptr(Finding) finding = finding_from_json(open);
        FOR_EACH (char, host,
                  finding->place.kind == PLACE_PAIR && finding->hosts->len == 2 ? finding->hosts
                                                                                : NULL)
            g_ptr_array_add(companions, host);
    }
    return companions;
}

static void note_error(json_t *record, const GError *problem)
{
    json_array_append_new(child_array(record, "errors"), text_value(problem->message));
}

static void set_hosts(json_t *record, const char *key, const GPtrArray *hosts)
{
    g_autofree char *list = hostlist_compress(hosts);
    set_text(record, key, list);
}

/* A killed certify leaves its nodes in a reservation, where neither users nor tests get them. sinfo
 * shows that only after a while. */
static void note_fences(json_t *record, const GPtrArray *nodes)
{
    g_autoptr(GPtrArray) reservations = slurm_reservations(NULL);
    FOR_EACH (const SlurmReservation, fence, reservations) {
        if (!g_str_has_prefix(fence->name, CERTIFY_PREFIX))
            continue;
        g_autoptr(GPtrArray) held = g_ptr_array_new();
        FOR_EACH (SlurmNode, node, nodes) {
            if (hostlist_contains(fence->hosts, node->name)) {
                node->state = "drain";
                hostlist_add(held, node->name);
            }
        }
        hostlist_sort(held);
        if (held->len)
            set_hosts(child_object(record, "fences"), fence->name, held);
    }
}

static Coverage plan(const Pass *pass, json_t *record)
{
    g_autoptr(GError) problem = NULL;
    guint capacity = 0;
    g_autoptr(GPtrArray) nodes = sbatch_option(pass->options, 'p', "partition")
                                     ? slurm_nodes(NULL, &problem)
                                     : slurm_offered_nodes(&problem);
    if (!nodes || !find_capacity(pass, &capacity, &problem))
        note_error(record, problem);
    g_autoptr(GPtrArray) asked = nodes_asked_for(nodes, pass->options);
    if (nodes)
        note_fences(record, asked);
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    g_autoptr(GPtrArray) companions = list_companions(pass->state->ledger);
    CoverageHistory history = {last_test, is_overdue, (void *)pass, companions, g_random_int()};
    Coverage coverage =
        coverage_plan(nodes ? nodes : none, pass->options, &history, group_size(pass), capacity);
    const char *host = NULL;
    json_t *entry = NULL;
    json_object_foreach (nodes ? NULL : json_object_get(pass->state->ledger, "nodes"), host, entry)
        if (field_flag(entry, "in_scope"))
            hostlist_add(coverage.scope, host);
    set_hosts(record, "hosts", coverage.scope);
    set_hosts(record, "cluster_hosts", coverage.all);
    FOR_EACH (const Group, group, coverage.groups) {
        json_t *item = json_pack("{sb}", "busy", group->busy);
        set_text(item, "run", say("run-%03zu", json_array_size(child_array(record, "groups")) + 1));
        set_hosts(item, "hosts", group->hosts);
        json_array_append_new(child_array(record, "groups"), item);
    }
    return coverage;
}

/* Returns the node-hours that it may take. */
static double submit_group(const Pass *pass, Fleet *fleet, const Group *group, const char *dir,
                           double budget, GError **error)
{
    g_autoptr(json_t) settings = NULL;
    g_autoptr(Request) request = fleet_request(fleet, group, &settings, error);
    if (!request || request->node_hours > budget + 1e-9)
        return 0;
    double node_hours = request->node_hours;
    g_autofree char *options = argv_to_shell(request->options);
    g_autoptr(json_t) baselines =
        ledger_baselines(pass->state->ledger, group->hosts, pass->settings);
    if (pass->dry_run)
        printf("sbatch %s\n", options);
    else if (!fleet_submit(fleet, settings, &request, dir, baselines, error))
        return 0;
    return node_hours;
}

static bool await_jobs(Fleet *fleet, json_t *record, const char *dir, GError **error)
{
    if (!fleet_wait(fleet, error))
        return false;
    FOR_EACH (const FleetJob, job, fleet->jobs)
        if (fleet_job_never_ran(job))
            set_text(child_object(record, "pending"),
                     sbatch_option(argv_words(job->request->options), 'w', "nodelist"),
                     job->withdrawn || same(job->state, "DEADLINE") ? job->reason : "cancelled");
    rundir_write_json(dir, RUNDIR_NIGHT, record, NULL);
    return true;
}

json_t *night_run_jobs(const Pass *pass, const char *night, GError **error)
{
    const char *dir = state_night_dir(pass->state, night);
    g_autofree char *now = timestamp_now();
    g_auto(Fleet) fleet = night_fleet(pass, say("mpidiag-nightly-%08x", g_random_int()));
    g_autoptr(json_t) record = json_pack(
        "{si ss ss ss ss so}", "format", MPIDIAG_FORMAT, "id", night, "version", MPIDIAG_VERSION,
        "started", now, "job_name", fleet.name, "settings", settings_to_store(pass->settings));
    if (!fleet_choose_cluster(pass->options, error))
        return NULL;
    set_text(record, "cluster", slurm_cluster());
    g_auto(Coverage) coverage = plan(pass, record);
    if (!pass->dry_run)
        g_mkdir_with_parents(dir, 0777);
    if (!pass->dry_run && !rundir_write_json(dir, RUNDIR_NIGHT, record, error))
        return NULL;
    double budget = field_number(pass->settings, "nightly.node_hours");
    double spent = 0;
    g_autoptr(json_t) refusals = json_object(); /* by partition, so that one cannot stop the rest */
    for (guint i = 0; i < coverage.groups->len && !interrupt_signal(); i++) {
        const char *partition = ((const Group *)coverage.groups->pdata[i])->partition;
        if (field_int(refusals, partition) >= MAX_REFUSALS)
            continue;
        g_autoptr(GError) problem = NULL;
        const char *run = field_text(json_array_get(json_object_get(record, "groups"), i), "run");
        spent += submit_group(pass, &fleet, coverage.groups->pdata[i], say("%s/%s", dir, run),
                              budget - spent, &problem);
        set_int(refusals, partition, problem ? field_int(refusals, partition) + 1 : 0);
        if (problem)
            note_error(record, problem);
    }
    if (pass->dry_run)
        printf("# %u job%s for %u nodes in scope, at most %s node-hours\n", coverage.groups->len,
               plural(coverage.groups->len), coverage.scope->len, say_number(spent));
    else if (spent > 0 && !await_jobs(&fleet, record, dir, error))
        return NULL;
    return g_steal_pointer(&record);
}
