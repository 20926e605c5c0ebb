#include "diagnose/engine/cover.h"

#include "diagnose/engine/partners.h"

static bool came_through(const Step *step)
{
    return step->outcome == OUTCOME_COMPLETE || step->outcome == OUTCOME_EXPLAINED;
}

/* Without MPI, a node does its part whatever becomes of the others. */
static void mark_covered(bool *covered, const Run *run, const Step *step)
{
    FOR_EACH (const Node, node, came_through(step) ? step->members : NULL)
        covered[node->index] = true;
    FOR_EACH_RANK (rank, step) {
        const Node *node =
            step->probe->without_mpi && rank->ended ? cluster_node(run->cluster, rank->host) : NULL;
        if (node)
            covered[node->index] = true;
    }
}

GPtrArray *cover_list_owed(const Run *run, const Step *planned)
{
    GPtrArray *owed = g_ptr_array_new();
    if (came_through(planned) && planned->planned->len == planned->members->len)
        return owed;
    g_autofree bool *covered = g_new0(bool, run->cluster->nodes->len + 1);
    FOR_EACH (const Step, step, run->steps)
        if (step == planned ||
            ((step->kind == STEP_RETEST || step->resumes) && step_is_like(step, planned) &&
             !*step->argument && step->nodes >= MIN(2, planned->planned_nodes)))
            mark_covered(covered, run, step);
    FOR_EACH (Node, node,
              planned->nodes < planned->planned_nodes ? planned->planned : planned->members)
        if (!covered[node->index])
            g_ptr_array_add(owed, node);
    return owed;
}

static bool is_settled(const Diagnosis *diagnosis, const Step *step)
{
    FOR_EACH (const Step, other, diagnosis->unsettled)
        if (step_is_like(step, other))
            return false;
    return true;
}

/* A probe of pairs needs all others beside each node, as long as it tests all pairs. */
static void add_partners(Diagnosis *diagnosis, GPtrArray *group, const Step *step)
{
    bool all_pairs =
        step->probe->pairwise && step->planned_nodes <= diagnosis->run->thresholds.all_pairs_up_to;
    guint wanted = all_pairs ? G_MAXUINT : (guint)MIN(2, step->planned_nodes);
    for (const Node *partner;
         group->len < wanted && (partner = partners_choose(diagnosis, group, step->planned));) {
        g_ptr_array_add(group, (gpointer)partner);
        nodes_sort(group);
    }
}

void cover_ask(Diagnosis *diagnosis)
{
    FOR_EACH (const Step, step, diagnosis->run->steps) {
        bool missed = step_broke(step) || step->nodes < step->planned_nodes ||
                      step_remark(step, REMARK_NO_LOG, NULL);
        if (step->kind != STEP_SWEEP || !missed || step->open || !is_settled(diagnosis, step))
            continue;
        g_autoptr(GPtrArray) owed = cover_list_owed(diagnosis->run, step);
        g_autoptr(GPtrArray) groups = partners_groups(diagnosis, owed, 1);
        FOR_EACH (GPtrArray, group, groups) {
            add_partners(diagnosis, group, step);
            if ((int)group->len >= MIN(2, step->planned_nodes))
                diagnosis_ask(diagnosis,
                              (Experiment){step->probe, g_ptr_array_ref(group), .parent = step}, 1);
        }
    }
}
