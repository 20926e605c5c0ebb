#include "campaign/batch/merged.h"

#include "common/hostlist.h"
#include "common/words.h"

enum { MAX_NOTES = 12 };

/* Without commands and series, which the run's own summary has. */
static void add_steps(Document *whole, const Document *run, int offset)
{
    size_t i = 0;
    json_t *step = NULL;
    json_array_foreach (run->steps, i, step) {
        json_t *copy = json_copy(step);
        json_t *metrics = json_object();
        const char *key = NULL;
        json_t *value = NULL;
        json_object_foreach (json_object_get(step, "metrics"), key, value)
            if (!json_is_array(value) && !json_is_object(value))
                json_object_set(metrics, key, value);
        json_object_set_new(copy, "metrics", metrics);
        json_object_del(copy, "command");
        set_int(copy, "id", offset + field_int(step, "id"));
        json_array_append_new(whole->steps, copy);
    }
}

/* Beside its own facts, a node gets those of the run that could explain a change. */
static json_t *facts_of_run(const Document *run)
{
    json_t *facts = json_object();
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(run->run, "mpi_settings"), name, value)
        if (!document_setting_is_incidental(name))
            json_object_set(facts, name, value);
    if (*field_text(run->run, "library"))
        set_text(facts, "MPI version", field_text(run->run, "library"));
    size_t i = 0;
    json_t *step = NULL;
    json_array_foreach (run->steps, i, step) {
        const json_t *metrics = json_object_get(step, "metrics");
        if (field_int(metrics, "intra_node_bytes"))
            set_text(facts, "eager limit within a node",
                     say_value(json_object_get(metrics, "intra_node_bytes")));
        if (field_int(metrics, "inter_node_bytes"))
            set_text(facts, "eager limit between nodes",
                     say_value(json_object_get(metrics, "inter_node_bytes")));
    }
    return facts;
}

static bool is_doubtful(const Document *run, const char *host)
{
    for (size_t i = 0; i < json_array_size(run->links); i++) {
        const json_t *link = json_array_get(run->links, i);
        if (field_is(link, "state", "doubtful") &&
            (field_is(link, "a", host) || field_is(link, "b", host)))
            return true;
    }
    return false;
}

/* For each probe, the most nodes with which this host came through a step of it. */
static json_t *list_completed(const Document *run, const char *host)
{
    json_t *completed = json_object();
    size_t i = 0;
    json_t *step = NULL;
    json_array_foreach (run->steps, i, step) {
        g_autoptr(GPtrArray) hosts = hostlist_expand(field_text(step, "hosts"), NULL);
        const char *probe = field_text(step, "probe");
        if (hosts && hostlist_contains(hosts, host) &&
            (field_is(step, "status", "pass") || field_is(step, "status", "warn")))
            set_int(completed, probe, MAX(field_int(completed, probe), field_int(step, "nodes")));
    }
    return completed;
}

/* What a later run must be like to clear it. */
static void note_reach(Finding *finding, const Document *run)
{
    const json_t *step =
        finding->steps->len
            ? json_array_get(run->steps, (size_t)g_array_index(finding->steps, int, 0) - 1)
            : NULL;
    bool of_one_node = finding->probe == &probe_kinds[PROBE_NODE] && !finding->of_pairs;
    finding->tracking.least_nodes = of_one_node ? 1
                                    : finding->of_pairs
                                        ? 2
                                        : CLAMP(field_int_or(step, "nodes", 1), 1, 2);
    finding->tracking.run_hosts = intern(field_text(run->run, "hosts"));
    put_flag(finding->evidence, "shared", field_flag(run->run, "shared"));
}

static void add_nodes(Document *whole, const Document *run, const char *name)
{
    g_autoptr(json_t) shared_facts = facts_of_run(run);
    size_t i = 0;
    json_t *node = NULL;
    json_array_foreach (run->nodes, i, node) {
        if (field_is(node, "status", "untested"))
            continue;
        json_t *copy = json_deep_copy(node);
        json_object_update(child_object(copy, "facts"), shared_facts);
        set_text(copy, "run", name);
        json_object_set_new(copy, "completed", list_completed(run, field_text(node, "host")));
        set_flag(copy, "shared", field_flag(run->run, "shared"));
        set_flag(copy, "doubtful", is_doubtful(run, field_text(node, "host")));
        json_array_append_new(whole->nodes, copy);
    }
}

static bool repeats(const Document *whole, const Finding *finding)
{
    int notes = 0;
    FOR_EACH (const Finding, other, whole->findings) {
        notes += other->severity == SEVERITY_INFO && !other->muted;
        if (finding_is_like(finding, other) && other->severity == finding->severity &&
            !finding->muted &&
            (finding->severity == SEVERITY_INFO
                 ? other->summary == finding->summary || finding->code == CODE_ROOT_RUNS_AHEAD
                 : !finding->hosts->len && !other->hosts->len && other->probe == finding->probe &&
                       finding->code != CODE_REGRESSION))
            return true;
    }
    return finding->severity == SEVERITY_INFO && !finding->muted && notes >= MAX_NOTES;
}

void merged_add_run(Document *whole, const Document *run, const char *name, bool with_nodes)
{
    int offset = (int)json_array_size(whole->steps);
    add_steps(whole, run, offset);
    if (with_nodes)
        add_nodes(whole, run, name);
    json_object_set(whole->run, "cures", json_object_get(run->run, "cures"));
    json_array_extend(whole->links, run->links);
    json_array_append_new(child_array(whole->run, "runs"), text_value(name));
    for (const char *const *key =
             (const char *[]){"library", "launcher", "mpi_settings", "context", NULL};
         *key; key++)
        if (!json_object_get(whole->run, *key) && !json_is_null(json_object_get(run->run, *key)))
            json_object_set(whole->run, *key, json_object_get(run->run, *key));
    FOR_EACH (Finding, finding, run->findings) {
        if (repeats(whole, finding))
            continue;
        g_ptr_array_add(whole->findings, finding_ref(finding));
        note_reach(finding, run);
        for (guint i = 0; i < finding->steps->len; i++)
            g_array_index(finding->steps, int, i) += offset;
        finding->tracking.run = intern(name);
        if (finding->code == CODE_INCOMPLETE)
            finding_detail(
                finding, "This is of %s%s.", name,
                *field_text(run->run, "job") ? say(", job %s", field_text(run->run, "job")) : "");
        /* What slowed all links of a run is the concern of all its nodes. */
        for (size_t i = 0;
             finding->code == CODE_REGRESSION && finding->place.kind == PLACE_EVERYWHERE &&
             i < json_array_size(run->nodes);
             i++)
            finding_suspect(finding, field_text(json_array_get(run->nodes, i), "host"), -1);
    }
}

GPtrArray *merged_settle_nodes(Document *whole)
{
    g_autoptr(json_t) by_host = json_object();
    GPtrArray *hosts = g_ptr_array_new();
    size_t i = 0;
    json_t *node = NULL;
    json_array_foreach (whole->nodes, i, node) {
        const json_t *other = json_object_get(by_host, field_text(node, "host"));
        if (!other || field_is(other, "status", "pass") || field_is(node, "status", "fail"))
            json_object_set(by_host, field_text(node, "host"), node);
        hostlist_add(hosts, field_text(node, "host"));
    }
    hostlist_sort(hosts);
    json_array_clear(whole->nodes);
    FOR_EACH (const char, host, hosts)
        json_array_append(whole->nodes, json_object_get(by_host, host));
    return hosts;
}

Finding *merged_add_finding(Document *whole, Code code, Severity severity, const char *summary)
{
    Finding *finding = finding_new(code, severity, NULL);
    finding->summary = summary;
    g_ptr_array_add(whole->findings, finding);
    return finding;
}

void merged_weigh(Document *whole)
{
    findings_sort(whole->findings);
    FOR_EACH (const Finding, finding, whole->findings)
        whole->verdict = MAX(whole->verdict, finding->severity);
}
