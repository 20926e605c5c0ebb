#include "diagnose/fitness.h"

#include "diagnose/engine/partners.h"

/* As few as leave the rest sound. A hang that no retest has followed up may name a mere waiter. */
static bool leave_out_suspects(bool *out, const Diagnosis *diagnosis)
{
    bool unsettled = false;
    FOR_EACH (const Finding, finding, diagnosis->findings) {
        if (finding->severity != SEVERITY_WARN && finding->severity != SEVERITY_FAIL)
            continue;
        /* A burst of retransmits that did not come again costs a job no node. */
        bool of_loss = finding->code == CODE_LINK_ERRORS;
        if (of_loss && finding->retest == RETEST_INTERMITTENT)
            continue;
        unsettled |= of_loss && !finding->retest;
        g_autoptr(GPtrArray) nodes = finding->place.kind == PLACE_PAIR || finding->place.groups
                                         ? g_ptr_array_new()
                                         : cluster_nodes(diagnosis->run->cluster, finding->hosts);
        partners_add_far_side(diagnosis->run, nodes, &finding->place);
        FOR_EACH (const Node, node, nodes)
            out[node->index] = true;
        unsettled |= finding->severity == SEVERITY_FAIL && !finding->of_pairs && !finding->retest;
    }
    return unsettled;
}

static bool has_passed_alone(const Run *run)
{
    const Step *step = run_planned(run, PROBE_LINKS);
    return run->cluster->nodes->len == 1 && step && step->outcome == OUTCOME_COMPLETE;
}

static bool is_spoilt_everywhere(const Diagnosis *diagnosis)
{
    FOR_EACH (const Finding, finding, diagnosis->findings)
        if (finding->severity == SEVERITY_FAIL && !finding->hosts->len && !finding->groups)
            return true;
    return false;
}

Fitness fitness_of(const Diagnosis *diagnosis)
{
    const Cluster *cluster = diagnosis->run->cluster;
    g_autofree bool *out = g_new0(bool, cluster->nodes->len + 1);
    g_autofree bool *vouched = g_new0(bool, cluster->nodes->len + 1);
    Fitness fitness = {g_ptr_array_new(), g_ptr_array_new(), leave_out_suspects(out, diagnosis)};
    bool spoilt = is_spoilt_everywhere(diagnosis);
    FOR_EACH (const Pair, pair, spoilt ? NULL : cluster->pairs) {
        if (out[pair->a->index] || out[pair->b->index] || pair->reach != REACH_ALL ||
            pair->speeds[PAIR_OUT].best <= 0 || pair->speeds[PAIR_BACK].best <= 0)
            continue;
        bool slow = speed_worst(pair->speeds, PAIR_SPEEDS)->state == SPEED_SUSPECT;
        fitness.in_doubt |= slow;
        vouched[pair->a->index] |= !slow;
        vouched[pair->b->index] |= !slow;
    }
    vouched[0] |= !spoilt && has_passed_alone(diagnosis->run);
    FOR_EACH (Node, node, cluster->nodes)
        if (!out[node->index] && !node->lost)
            g_ptr_array_add(vouched[node->index] ? fitness.good : fitness.untried, node);
    return fitness;
}

void fitness_clear(Fitness *fitness)
{
    g_clear_pointer(&fitness->good, g_ptr_array_unref);
    g_clear_pointer(&fitness->untried, g_ptr_array_unref);
}
