#include "collect/phrases.h"
#include "collect/rules/rules.h"
#include "common/statistics.h"

#include <math.h>

typedef struct {
    double offset;
    double error;
    guint group; /* nodes whose clocks can be compared, from 1 */
} Clock;

/* Carries offsets along the measured pairs, outward from one node. */
static void spread(Clock *clocks, const Cluster *cluster, guint start)
{
    clocks[start].group = start + 1;
    for (bool grew = true; grew;) {
        grew = false;
        FOR_EACH (const Pair, pair, cluster->pairs) {
            Clock *a = &clocks[pair->a->index];
            Clock *b = &clocks[pair->b->index];
            if (isnan(pair->clock_offset) || !a->group == !b->group)
                continue;
            if (a->group)
                *b =
                    (Clock){a->offset + pair->clock_offset, a->error + pair->clock_error, a->group};
            else
                *a =
                    (Clock){b->offset - pair->clock_offset, b->error + pair->clock_error, b->group};
            grew = true;
        }
    }
}

static void judge_group(Judge *judge, const Clock *clocks, guint group)
{
    g_autoptr(GArray) offsets = values_new();
    FOR_EACH (const Node, node, judge->cluster->nodes)
        if (clocks[node->index].group == group)
            values_add(offsets, clocks[node->index].offset);
    double usual = values_quantile(offsets, 0.5);
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    double worst = 0;
    FOR_EACH (const Node, node, judge->cluster->nodes) {
        const Clock *clock = &clocks[node->index];
        double skew = clock->offset - usual;
        if (clock->group != group ||
            fabs(skew) - clock->error <=
                field_number(judge->run->settings, "thresholds.clock_skew"))
            continue;
        hostlist_add(hosts, node->host);
        worst = fabs(skew) > fabs(worst) ? skew : worst;
    }
    if (!hosts->len)
        return;
    Finding *finding =
        judge_add(judge, "clock-skew", SEVERITY_WARN, run_planned(judge->run, "node"));
    bool minority = 2 * hosts->len < offsets->len;
    for (guint i = 0; minority && i < hosts->len; i++)
        finding_suspect(finding, hosts->pdata[i], -1);
    finding->summary = say("The clock of %s is %s %s the others'%s.", say_hosts(hosts),
                           say_seconds(fabs(worst)), worst > 0 ? "ahead of" : "behind",
                           minority ? "" : "; no majority tells which is right");
    finding->advice = "check the time service there. Launches fail once clocks differ by more "
                      "than a credential lives.";
    set_number(finding->evidence, "offset_s", worst);
}

void rule_clock_skew(Judge *judge)
{
    g_autofree Clock *clocks = g_new0(Clock, judge->cluster->nodes->len + 1);
    FOR_EACH (const Pair, pair, judge->cluster->pairs) {
        if (isnan(pair->clock_offset) || clocks[pair->a->index].group)
            continue;
        spread(clocks, judge->cluster, pair->a->index);
        judge_group(judge, clocks, pair->a->index + 1);
    }
}
