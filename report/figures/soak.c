#include "report/figures/figures.h"

static json_t *add_plot(Document *document, const Step *step, const char *title,
                        const char *caption, Axis y)
{
    json_t *plot = figure_add(document->figures, FIGURE_PLOT, step->id, title, caption);
    figure_set_axis(plot, "x", (Axis){"time", "s", false});
    figure_set_axis(plot, "y", y);
    return plot;
}

static void draw_rates(Document *document, const Step *step)
{
    json_t *plot = add_plot(document, step, "Soak: rate over time",
                            say("The best batch of each sample in %s.", say_step(step)),
                            (Axis){"broadcasts", "1/s", true});
    FOR_EACH (const Series, series, step->results.bcast.rates) {
        const char *label = same(series->name, "8 B, fixed root")     ? "8 B"
                            : same(series->name, "1 MiB, fixed root") ? "1 MiB"
                                                                      : NULL;
        FOR_EACH_ITEM (const Reading, reading, label ? series->readings : NULL)
            figure_add_point(plot, label, reading->at, reading->value);
    }
}

static void draw(Document *document, const Step *step)
{
    const SoakSample *first = items_begin(step->results.bcast.samples);
    bool to_last = first->small_last_us > 0;
    if (step->results.bcast.rates)
        draw_rates(document, step);
    json_t *latency =
        add_plot(document, step, "Soak: latency over time",
                 say("%s in %s. A stall is a call of over 0.1 s.",
                     to_last ? "Until the last rank has the data" : "Calls with one integer",
                     say_step(step)),
                 (Axis){"latency", "µs", true});
    json_t *memory = add_plot(document, step, "Soak: memory over time",
                              say("Private resident memory in %s.", say_step(step)),
                              (Axis){"memory", "MiB", false});
    FOR_EACH_ITEM (const SoakSample, sample, step->results.bcast.samples) {
        if (sample->small_last_us > 0)
            figure_add_point(latency, "8 B", sample->elapsed, sample->small_last_us);
        if (sample->large_last_us > 0)
            figure_add_point(latency, "1 MiB", sample->elapsed, sample->large_last_us);
        if (!to_last && sample->p50_us > 0) {
            figure_add_point(latency, "median", sample->elapsed, sample->p50_us);
            figure_add_point(latency, "99th percentile", sample->elapsed, sample->p99_us);
        }
        figure_add_point(memory, "largest rank", sample->elapsed, sample->rss_mib);
        if (sample->stalls > 0)
            figure_add_mark(latency, sample->elapsed,
                            say("stall of %s", say_seconds(sample->longest)));
    }
}

/* The widest soak, unless another has more to tell. */
static double interest_of(const Step *step, const Document *document)
{
    double interest = step->rank_count + 1e7 * (step->results.bcast.stalls > 0);
    FOR_EACH (const Finding, finding, document->findings)
        if (finding->severity > SEVERITY_INFO && finding_has_step(finding, step->id))
            return interest + 1e8;
    return interest;
}

void illustrate_soak(Document *document, const Run *run)
{
    const Step *chosen = NULL;
    FOR_EACH (const Step, step, run->steps)
        if (step->kind == STEP_SWEEP && items_begin(step->results.bcast.samples) &&
            (!chosen || interest_of(step, document) >= interest_of(chosen, document)))
            chosen = step;
    if (chosen)
        draw(document, chosen);
}
