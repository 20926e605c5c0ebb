#include "collect/figures/figures.h"

static void add_path(json_t *plot, const Run *run, const char *path, const char *words)
{
    const StepLog *chosen = NULL;
    FOR_EACH (const StepLog, step, run->steps)
        if (same(step->kind, STEP_SWEEP) &&
            json_object_get(step->metrics, say("%s_node_curve", path)))
            chosen = step;
    if (!chosen)
        return;
    set_int(plot, "step", chosen->id);
    const json_t *curve = json_object_get(chosen->metrics, say("%s_node_curve", path));
    for (size_t i = 0; i < json_array_size(curve); i++)
        figure_add_point(plot, words, field_number(json_array_get(curve, i), "bytes"),
                         field_number(json_array_get(curve, i), "us"));
    double limit = field_number(chosen->metrics, say("%s_node_bytes", path));
    if (limit > 0)
        figure_add_mark(plot, limit, say("limit %s: %.0f B", words, limit));
}

void illustrate_latency(Document *document, const Run *run)
{
    json_t *plot = figure_add(document->figures, FIGURE_PLOT, 0, "Eager limits and latency",
                              "Above a limit, a send waits for its receive. Two ranks that both "
                              "send more than that first will deadlock.");
    figure_set_axis(plot, "x", (Axis){"message size", "B", true});
    figure_set_axis(plot, "y", (Axis){"latency", "µs", true});
    add_path(plot, run, "intra", "within a node");
    add_path(plot, run, "inter", "between nodes");
    if (!json_object_get(plot, "series"))
        json_array_remove(document->figures, json_array_size(document->figures) - 1);
}
