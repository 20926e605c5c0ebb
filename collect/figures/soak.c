#include "collect/figures/figures.h"

static void draw(Document *document, const StepLog *step)
{
    json_t *latency = figure_add(
        document->figures, FIGURE_PLOT, step->id, "Soak: latency over time",
        say("Broadcasts of one integer in %s. A stall is a call of over 0.1 s.", say_step(step)));
    json_t *memory = figure_add(document->figures, FIGURE_PLOT, step->id, "Soak: memory over time",
                                say("Private resident memory in %s.", say_step(step)));
    figure_set_axis(latency, "x", (Axis){"time", "s", false});
    figure_set_axis(memory, "x", (Axis){"time", "s", false});
    figure_set_axis(latency, "y", (Axis){"latency", "µs", true});
    figure_set_axis(memory, "y", (Axis){"memory", "MiB", false});
    const json_t *series = json_object_get(step->metrics, "series");
    for (size_t i = 0; i < json_array_size(series); i++) {
        const json_t *sample = json_array_get(series, i);
        double at = field_number(sample, "elapsed_s");
        if (field_number(sample, "p50_us") > 0) {
            figure_add_point(latency, "median", at, field_number(sample, "p50_us"));
            figure_add_point(latency, "99th percentile", at, field_number(sample, "p99_us"));
        }
        figure_add_point(memory, "largest rank", at, field_number(sample, "rss_mib"));
        if (field_number(sample, "stalls") > 0)
            figure_add_mark(latency, at,
                            say("stall of %s", say_seconds(field_number(sample, "longest_s"))));
    }
}

/* The widest soak, unless another has more to tell. */
static double interest_of(const StepLog *step, const Document *document)
{
    double interest = step->rank_count + 1e7 * (field_int(step->metrics, "stalls") > 0);
    FOR_EACH (const Finding, finding, document->findings)
        if (finding->severity > SEVERITY_INFO && finding_has_step(finding, step->id))
            return interest + 1e8;
    return interest;
}

void illustrate_soak(Document *document, const Run *run)
{
    const StepLog *chosen = NULL;
    FOR_EACH (const StepLog, step, run->steps)
        if (same(step->kind, STEP_SWEEP) && json_object_get(step->metrics, "series") &&
            (!chosen || interest_of(step, document) >= interest_of(chosen, document)))
            chosen = step;
    if (chosen)
        draw(document, chosen);
}
