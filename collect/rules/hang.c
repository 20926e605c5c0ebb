#include "collect/blame.h"
#include "collect/phrases.h"
#include "collect/rules/rules.h"

static const char *say_group(const GArray *group)
{
    g_autoptr(GArray) ranks = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    for (guint i = 0; i < group->len; i++) {
        const Rank *rank = g_array_index(group, Stuck, i).rank;
        g_array_append_val(ranks, rank->rank);
        g_ptr_array_add(hosts, (gpointer)rank->host);
    }
    return say("%s on %s", say_ranks(ranks), say_hosts(hosts));
}

static void describe_suspects(Finding *finding, const StepLog *step, const Blame *blame)
{
    const Stuck *first = &g_array_index(blame->suspects, Stuck, 0);
    for (guint i = 0; i < blame->suspects->len; i++) {
        const Rank *rank = g_array_index(blame->suspects, Stuck, i).rank;
        finding_suspect(finding, rank->host, rank->rank);
    }
    /* A frozen rank cannot say where it is, but those that wait for it can. */
    if (!first->thread && blame->hindmost->len) {
        const Stuck *waiter = &g_array_index(blame->hindmost, Stuck, 0);
        set_text(finding->evidence, "call", waiter->thread->call);
        set_int(finding->evidence, "iteration", waiter->thread->iteration);
    }
    cite_position(finding->evidence, first->rank, first->thread);
    finding->summary = say("%s hung: %s stopped %s.", say_step(step), say_group(blame->suspects),
                           say_position(first->rank, first->thread));
    finding_detail(finding, "It is the suspect because %s.", blame->reason);
    cite_stack(finding, first->thread);
}

static void describe_standstill(Finding *finding, const StepLog *step, const Blame *blame)
{
    if (!blame->hindmost->len) {
        finding->summary = say("%s hung: %s, and it had to be ended from outside.", say_step(step),
                               step->ranks[0].ended ? "the launcher did not exit after its ranks"
                                                    : "no rank gave a sign of life");
        return;
    }
    const Stuck *last = &g_array_index(blame->hindmost, Stuck, 0);
    cite_position(finding->evidence, last->rank, last->thread);
    finding->summary = say("%s hung %s.", say_step(step), say_position(last->rank, last->thread));
    finding_detail(finding, "The evidence singles out no rank. Furthest behind: %s.",
                   say_group(blame->hindmost));
}

void rule_hang(Judge *judge, const StepLog *step)
{
    if (step->outcome != OUTCOME_HANG)
        return;
    Finding *finding = judge_add(judge, "hang", SEVERITY_FAIL, step);
    g_auto(Blame) blame = blame_hang(step);
    set_number(finding->evidence, "stall_s", step->stall);
    finding->firm = blame.firm;
    if (blame.suspects->len)
        describe_suspects(finding, step, &blame);
    else
        describe_standstill(finding, step, &blame);
    cite_bystanders(finding, step, "Waiting");

    const char *rerun = say_rerun(judge->run, step, step->hosts);
    if (blame.suspects->len)
        finding->advice =
            say("look at the load, the kernel log and any preloaded library on %s, then: %s",
                say_hosts(finding->hosts), rerun);
    else if (step->nodes > 1)
        finding->advice = say("check firewalls, routes and MTU between the nodes: %s",
                              say_probe_command(judge->run, "node,links", step->hosts));
    else
        finding->advice =
            say("give the stacks in %s to whoever maintains the MPI library. To repeat it: %s",
                step->dir, rerun);
}
