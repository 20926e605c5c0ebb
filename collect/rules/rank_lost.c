#include "collect/outcome.h"
#include "collect/phrases.h"
#include "collect/rules/rules.h"

/* Returns the first suspect, or NULL where the loss cannot be laid at one door. */
static const Rank *find_suspects(Finding *finding, const StepLog *step)
{
    const Rank *killed = outcome_killed_rank(step);
    int silent = 0;
    int by_stranger = 0;
    FOR_EACH_RANK (rank, step) {
        silent += rank_is_silent(rank);
        by_stranger += outcome_ended_by_stranger(rank);
    }
    const Rank *first = NULL;
    FOR_EACH_RANK (rank, step) {
        bool suspect = rank_is_silent(rank);
        if (step->lost_hosts->len)
            suspect = g_ptr_array_find(step->lost_hosts, rank->host, NULL);
        else if (by_stranger)
            suspect = outcome_ended_by_stranger(rank);
        else if (silent == step->rank_count && silent > 1)
            suspect = rank == killed;
        if (suspect)
            finding_suspect(finding, rank->host, rank->rank);
        first = first || !suspect ? first : rank;
    }
    return first;
}

static const char *say_loss(const StepLog *step, const Finding *finding, const Rank *first)
{
    if (!first)
        return "every rank's log ends with no reason given";
    const char *who = say("%s on %s", say_ranks(finding->ranks), say_hosts(finding->hosts));
    const char *where = say_position(first, rank_main_thread(first));
    if (step->lost_hosts->len)
        return say("%s stopped answering, and took %s along %s", say_hosts(step->lost_hosts),
                   say_ranks(finding->ranks), where);
    if (outcome_ended_by_stranger(first))
        return say("%s got %s from outside the job %s", who, say_signal(first->stop->signal),
                   where);
    if (!first->started)
        return say("there is no log of %s", who);
    return say("%s %s %s", who,
               outcome_killed_rank(step) ? "got SIGKILL" : "fell silent with no reason given",
               where);
}

/* A lost rank cannot say where it was; the rank that got least far is the best witness. */
static void cite_witness(Finding *finding, const StepLog *step)
{
    const Thread *least = NULL;
    FOR_EACH_RANK (rank, step) {
        const Thread *thread = rank_main_thread(rank);
        if (thread && (!least || thread->iteration < least->iteration))
            least = thread;
    }
    if (least) {
        set_text(finding->evidence, "call", least->call);
        set_int(finding->evidence, "iteration", least->iteration);
    }
}

void rule_rank_lost(Judge *judge, const StepLog *step)
{
    if (step->outcome != OUTCOME_RANK_LOST)
        return;
    Finding *finding = judge_add(judge, "rank-lost", SEVERITY_FAIL, step);
    const Rank *first = find_suspects(finding, step);
    finding->summary = say("%s lost ranks: %s.", say_step(step), say_loss(step, finding, first));
    cite_witness(finding, step);
    if (first)
        cite_position(finding->evidence, first, rank_main_thread(first));
    cite_bystanders(finding, step, "The others were left");
    cite_output(finding, step);
    const char *where = say_hosts(first ? finding->hosts : step->hosts);
    if (step->lost_hosts->len)
        finding->advice =
            say("check that %s is up and that its slurmd runs; \"sinfo -R\" gives SLURM's reason.",
                where);
    else if (first && !first->started)
        finding->advice =
            say("check that mpidiag and the output directory are on a file system that %s can use.",
                where);
    else
        finding->advice = say("look for the out-of-memory killer, a reboot or a kill in the kernel "
                              "and slurmd logs of %s.",
                              where);
}
