#include "campaign/nightly/builds.h"

#include "campaign/batch/queue.h"
#include "campaign/nightly/ledger.h"
#include "common/hostlist.h"
#include "common/rundir.h"
#include "common/settings.h"
#include "common/value_read.h"
#include "common/words.h"
#include "launch/interrupt.h"
#include "report/digested.h"

enum { JOB_NODES = 2 };

static bool differs(const json_t *facts, const char *name, const char *now)
{
    return *now && *field_text(facts, name) && !field_is(facts, name, now);
}

/* Adds nodes of the run whose build is yet to be tested, and returns that build, or NULL. */
static const char *find_new_build(const json_t *ledger, const Document *run, GPtrArray *hosts)
{
    const json_t *builds = json_object_get(ledger, BUILDS_KEY);
    const char *version = field_text(run->run, "library");
    const char *found = NULL;
    FOR_EACH (const NodeVerdict, node, run->result->nodes) {
        const char *host = node->host;
        const char *id = get_text(node->facts, "MPI build");
        const char *build = *id ? say("%s", id) : say("%s", version);
        const json_t *before = json_object_get(json_object_get(ledger, "facts"),
                                               field_text(ledger_node(ledger, host), "facts"));
        bool is_new = differs(before, "MPI build", id) || differs(before, "MPI version", version) ||
                      (*build && field_is(builds, "due", build));
        bool sound = node->status != NODE_FAIL && !ledger_still_owes_test(node);
        if (!is_new || field_is(builds, "tested", build) || (found && build != found))
            continue;
        found = build;
        if (sound && hosts->len < JOB_NODES)
            hostlist_add(hosts, host);
    }
    return found;
}

static const char *partition_of(const Tonight *tonight, const char *host)
{
    g_autoptr(GPtrArray) nodes = slurm_nodes(host, NULL);
    g_autoptr(GPtrArray) asked = nodes_asked_for(nodes, tonight->options);
    const char *partition = "";
    FOR_EACH (const SlurmNode, node, asked)
        if (!*partition || node->in_default_partition)
            partition = node->partition;
    return partition;
}

bool builds_test_if_changed(const Tonight *tonight, const char *night, json_t *record,
                            GError **error)
{
    const char *dir = state_night_dir(tonight->state, night);
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    size_t i = 0;
    json_t *group = NULL;
    json_array_foreach (json_object_get(record, "groups"), i, group) {
        const char *path = say("%s/%s", dir, field_text(group, "run"));
        g_autoptr(Document) run = hosts->len ? NULL : digested_read(path, RUNDIR_SUMMARY, NULL);
        const char *build = run ? find_new_build(tonight->state->ledger, run, hosts) : NULL;
        if (build)
            set_text(record, "new_build", build);
    }
    if (!hosts->len || interrupt_signal() || !rundir_write_json(dir, RUNDIR_NIGHT, record, NULL))
        return true;
    g_autoptr(json_t) settings = json_deep_copy(tonight->settings);
    settings_set(settings, "sweep.probes", "library", NULL);
    for (const char *const *axis = (const char *[]){"nodes", "ranks_per_node", "bind", NULL}; *axis;
         axis++)
        settings_set(settings, say("sweep.%s", *axis), "auto", NULL);
    g_auto(Queue) queue = night_queue(tonight, night, field_text(record, "job_name"));
    queue.settings = settings;
    g_autoptr(GPtrArray) groups = groups_new();
    Group *job = groups_add(groups, partition_of(tonight, hosts->pdata[0]), NULL);
    job->run = BUILDS_RUN;
    FOR_EACH (const char, host, hosts)
        hostlist_add(job->hosts, host);
    queue_groups(&queue, groups);
    if (job->job)
        return queue_wait(&queue, error);
    const char *why = job->refusal ? job->refusal : "it does not fit into node_hours";
    json_array_append_new(child_array(record, "errors"),
                          text_value(say("the test of the new MPI build: %s", why)));
    return true;
}

/* Whether each of the library's probes came to its end. */
static bool was_tested(const Document *night)
{
    for (const ProbeKind *probe = probe_kinds; probe < probe_kinds + PROBE_FOREIGN; probe++) {
        bool came_through = !probe->of_library;
        size_t i = 0;
        json_t *step = NULL;
        json_array_foreach (night->steps, i, step)
            came_through |= field_is(step, "probe", probe->name) &&
                            json_object_get(json_object_get(step, "metrics"), "cases");
        if (!came_through)
            return false;
    }
    return true;
}

void builds_conclude(Document *night, const json_t *record, const json_t *ledger)
{
    const json_t *before = json_object_get(ledger, BUILDS_KEY);
    g_autoptr(GPtrArray) known = interned_texts(json_object_get(before, "faults"));
    bool tested = was_tested(night);
    g_autoptr(GPtrArray) kept = tested ? g_ptr_array_new() : hostlist_copy(known);
    FOR_EACH (Finding, finding, night->findings) {
        FOR_EACH (const char, name, finding->fault.names) {
            hostlist_add(kept, name);
            if (hostlist_contains(known, name))
                finding->severity = SEVERITY_INFO;
        }
    }
    hostlist_sort(kept);
    const char *build = field_text(record, "new_build");
    if (!before && !*build && !kept->len)
        return;
    json_t *after = child_object(night->run, BUILDS_KEY);
    set_text(after, "tested", *build && tested ? build : field_text(before, "tested"));
    set_text(after, "due", !*build ? field_text(before, "due") : tested ? "" : build);
    json_object_set_new(after, "faults", text_array(kept));
}
