#include "history/baseline.h"

#include "common/statistics.h"

#include <math.h>

#define BELOW_THE_WORST 0.85

bool baseline_admits(const NodeVerdict *verdict)
{
    return verdict && verdict->status == NODE_PASS && !verdict->in_doubt && !verdict->shared;
}

static void add_medians(Value *medians, const GPtrArray *links, const char *kind)
{
    g_autoptr(GArray) bandwidths = values_new();
    g_autoptr(GArray) latencies = values_new();
    FOR_EACH (const LinkVerdict, link, links) {
        if (link->kind != kind)
            continue;
        values_add(bandwidths, link->out_mb_per_s);
        values_add(latencies, link->latency_us);
    }
    put_number(put_map(medians, kind), "link_mb_per_s", values_median(bandwidths));
    put_number(put_map(medians, kind), "link_latency_us", values_median(latencies));
}

Value *baseline_link_medians(const Result *result)
{
    g_autoptr(GPtrArray) healthy = g_ptr_array_new();
    FOR_EACH_ITEM (LinkVerdict, link, result->links)
        if (link->state == LINK_OK && baseline_admits(result_node(result, link->a)) &&
            baseline_admits(result_node(result, link->b)))
            g_ptr_array_add(healthy, link);

    Value *medians = value_new(VALUE_MAP);
    g_autoptr(GHashTable) kinds = g_hash_table_new(NULL, NULL);
    FOR_EACH (const LinkVerdict, link, healthy)
        if (g_hash_table_add(kinds, (gpointer)link->kind))
            add_medians(medians, healthy, link->kind);
    return medians;
}

BaselineLimits baseline_limits(const GArray *values, const char *figure, BaselineTerms terms)
{
    bool latency = g_str_has_suffix(figure, "_us");
    g_autoptr(GArray) speeds = values_new();
    FOR_EACH_ITEM (const double, value, values)
        if (*value > 0)
            values_add(speeds, latency ? 1 / *value : *value);
    if (speeds->len < terms.learning_nights)
        return (BaselineLimits){0, 0};
    double usual = values_median(speeds);
    double share = latency ? 1 / terms.latency_factor : terms.slow_below;
    return (BaselineLimits){usual,
                            fmin(share * usual, BELOW_THE_WORST * values_quantile(speeds, 0.1))};
}
