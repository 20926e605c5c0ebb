#include "report/prometheus.h"

#include "common/fields.h"
#include "common/rundir.h"
#include "common/words.h"
#include "report/format.h"
#include "report/result_json.h"
#include "report/text.h"

#define STATUS_HELP "0 pass, 1 warn, 2 fail, 3 unknown or untested."

void prometheus_gauge(GString *out, const char *name, const char *help)
{
    g_string_append_printf(out, "# HELP mpidiag_%s %s\n# TYPE mpidiag_%s gauge\n", name, help,
                           name);
}

const char *prometheus_quote(const char *text)
{
    g_autofree char *line = text_printable(text);
    g_autoptr(GString) quoted = g_string_new(NULL);
    for (const char *at = line; *at; at++)
        g_string_append_printf(quoted, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
    return say("\"%s\"", quoted->str);
}

static int status_number(const json_t *holder)
{
    return verdict_exit_code(severity_from_name(field_text(holder, "status")));
}

static const char *step_labels(const json_t *step)
{
    return say("step=\"%d\",probe=%s,nodes=\"%d\",ranks_per_node=\"%d\",bind=%s",
               field_int_or(step, "id", 0), prometheus_quote(field_text(step, "probe")),
               field_int_or(step, "nodes", 0), field_int_or(step, "ranks_per_node", 0),
               prometheus_quote(field_text(step, "bind")));
}

static void write_figures(GString *out, const char *name, const char *labels, json_t *figures)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (figures, key, value)
        if (json_is_number(value))
            g_string_append_printf(out, "mpidiag_%s{%s,figure=%s} %.9g\n", name, labels,
                                   prometheus_quote(key), json_number_value(value));
}

static void write_findings(GString *out, const Document *document)
{
    g_autoptr(json_t) counts = json_object();
    FOR_EACH (const Finding, finding, document->findings) {
        for (guint i = 0; (finding->severity > SEVERITY_INFO || finding->muted) &&
                          i < MAX(finding->hosts->len, 1);
             i++) {
            const char *labels =
                say("code=%s,severity=\"%s\",node=%s", prometheus_quote(finding->name),
                    finding->muted ? "muted" : severity_name(finding->severity),
                    prometheus_quote(finding->hosts->len ? finding->hosts->pdata[i] : ""));
            set_int(counts, labels, field_int(counts, labels) + 1);
        }
    }
    prometheus_gauge(out, "findings", "Findings, by code and suspect node.");
    const char *labels = NULL;
    json_t *count = NULL;
    json_object_foreach (counts, labels, count)
        g_string_append_printf(out, "mpidiag_findings{%s} %.0f\n", labels,
                               json_number_value(count));
}

static void write_steps(GString *out, const json_t *steps)
{
    size_t i = 0;
    json_t *step = NULL;
    prometheus_gauge(out, "step_status", "A step's status: " STATUS_HELP);
    json_array_foreach (steps, i, step)
        if (!field_is(step, "status", "skip"))
            g_string_append_printf(out, "mpidiag_step_status{%s} %d\n", step_labels(step),
                                   status_number(step));
    prometheus_gauge(out, "step_figure", "What a step measured; the figure's name holds its unit.");
    json_array_foreach (steps, i, step)
        write_figures(out, "step_figure", step_labels(step), json_object_get(step, "metrics"));
}

static void write_nodes(GString *out, const json_t *nodes)
{
    size_t i = 0;
    json_t *node = NULL;
    prometheus_gauge(out, "node_status", "A node's status: " STATUS_HELP);
    json_array_foreach (nodes, i, node)
        g_string_append_printf(out, "mpidiag_node_status{node=%s} %d\n",
                               prometheus_quote(field_text(node, "host")), status_number(node));
    prometheus_gauge(out, "node_figure",
                     "What was measured of a node; the figure's name holds its unit.");
    json_array_foreach (nodes, i, node)
        write_figures(out, "node_figure",
                      say("node=%s", prometheus_quote(field_text(node, "host"))),
                      json_object_get(node, "figures"));
}

void render_prometheus(GString *out, const Document *document, const RenderOptions *options)
{
    (void)options;
    prometheus_gauge(out, "verdict", "The verdict: " STATUS_HELP);
    g_string_append_printf(out, "mpidiag_verdict %d\n", verdict_exit_code(document->verdict));
    gint64 started = timestamp_parse(field_text(document->run, "started"));
    if (started && json_object_get(document->run, "seconds")) {
        prometheus_gauge(out, "last_run_timestamp_seconds", "When the last run finished.");
        g_string_append_printf(out, "mpidiag_last_run_timestamp_seconds %.0f\n",
                               (double)started + field_number(document->run, "seconds"));
    }
    write_findings(out, document);
    write_steps(out, document->steps);
    g_autoptr(json_t) nodes = nodes_to_json(document->result);
    write_nodes(out, nodes);
}
