#include "campaign/batch/store.h"

#include "campaign/verdict.h"
#include "common/fields.h"
#include "common/rundir.h"
#include "common/words.h"
#include "history/combine.h"

#include <stdlib.h>
#include <string.h>

#define RUN_PREFIX "run-"

const char *store_run_name(int number)
{
    return say(RUN_PREFIX "%03d", number);
}

int store_run_number(const char *name)
{
    if (!g_str_has_prefix(name, RUN_PREFIX))
        return 0;
    return (int)CLAMP(strtol(name + strlen(RUN_PREFIX), NULL, 10), 0, G_MAXINT / 2);
}

bool store_has_run(const char *dir, const char *name)
{
    const char *path = say("%s/%s", dir, name);
    g_autoptr(json_t) job = rundir_read_json(path, RUNDIR_JOB, NULL);
    return rundir_has(path, RUNDIR_PLAN) || rundir_has(path, RUNDIR_JOB_OUTPUT) ||
           (job && !field_is(job, "state", "CANCELLED") && !field_is(job, "state", "DEADLINE"));
}

Document *store_judge(const char *dir, const char *name, GError **error)
{
    const char *path = say("%s/%s", dir, name);
    Document *run = verdict_build(path, error);
    if (run && !rundir_has(path, RUNDIR_REPORT))
        format_write_run_files(run, path, NULL);
    return run;
}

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
static void add_facts_of_run(Value *facts, const Document *run)
{
    static const char *const limits[][2] = {{"intra_node_bytes", "eager limit within a node"},
                                            {"inter_node_bytes", "eager limit between nodes"}};
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(run->run, "mpi_settings"), name, value)
        if (!document_setting_is_incidental(name))
            put_text(facts, name, say_value(value));
    if (*field_text(run->run, "library"))
        put_text(facts, "MPI version", field_text(run->run, "library"));
    size_t i = 0;
    json_t *step = NULL;
    json_array_foreach (run->steps, i, step) {
        const json_t *metrics = json_object_get(step, "metrics");
        for (size_t l = 0; l < G_N_ELEMENTS(limits); l++)
            if (field_int(metrics, limits[l][0]))
                put_text(facts, limits[l][1], say_value(json_object_get(metrics, limits[l][0])));
    }
}

void store_add_run(Document *whole, const Document *run, const char *name, bool with_nodes)
{
    static const char *const shared_keys[] = {"library", "launcher", "mpi_settings", "context"};
    const char *job = field_text(run->run, "job");
    FOR_EACH (Finding, finding, run->findings) {
        put_flag(finding->evidence, "shared", field_flag(run->run, "shared"));
        if (finding->code == CODE_INCOMPLETE)
            finding_detail(finding, "This is of %s%s.", name, *job ? say(", job %s", job) : "");
    }
    int offset = (int)json_array_size(whole->steps);
    add_steps(whole, run, offset);
    combine_findings(whole->result, run->result, name, offset);
    if (with_nodes) {
        FOR_EACH (NodeVerdict, node, run->result->nodes)
            add_facts_of_run(node->facts, run);
        combine_nodes(whole->result, run->result, name);
    }
    json_object_set(whole->run, "cures", json_object_get(run->run, "cures"));
    json_array_append_new(child_array(whole->run, "runs"), text_value(name));
    for (size_t i = 0; i < G_N_ELEMENTS(shared_keys); i++) {
        json_t *value = json_object_get(run->run, shared_keys[i]);
        if (!json_object_get(whole->run, shared_keys[i]) && !json_is_null(value))
            json_object_set(whole->run, shared_keys[i], value);
    }
}

void store_weigh(Document *whole)
{
    findings_sort(whole->findings);
    whole->verdict = MAX(whole->verdict, result_severity(whole->result));
}
