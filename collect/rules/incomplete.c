#include "collect/phrases.h"
#include "collect/rules/rules.h"
#include "common/rundir.h"

#include <signal.h>

#define MORE_TIME                                                                                  \
    "a longer --time for the job, or a smaller sweep; \"mpidiag submit\" works the limit out."

#define SHARED_DIRECTORY "give --out a directory with free space that every node can write to."

typedef struct {
    const char *cause;
    const char *advice;
} Why;

static Why explain(const Run *run, const StepLog *cut)
{
    const char *state = field_text(run->job, "state");
    const json_t *exit = cut ? cut->exit : NULL;
    int signal = field_int_or(run->end, "signal", 0);
    const char *trouble = cut ? strstr(cut->output, LOG_TROUBLE) : NULL;
    if (trouble) {
        trouble += strlen(LOG_TROUBLE);
        return (Why){say("the output directory %s on %.*s",
                         strstr(trouble, "No such file") ? "is local to one node, and missing"
                                                         : "cannot be written",
                         (int)strcspn(trouble, "\n"), trouble),
                     SHARED_DIRECTORY};
    }
    if (!run->plan && !run->job_printed && same(state, "FAILED"))
        return (Why){"the job failed before it could open its output, as it does where the output "
                     "directory is local to the submitting host",
                     SHARED_DIRECTORY};
    if (field_flag(run->end, "out_of_time") || same(state, "TIMEOUT") ||
        (cut && strstr(cut->output, "DUE TO TIME LIMIT")))
        return (Why){"the job reached its time limit", MORE_TIME};
    if (same(state, "CANCELLED") || (signal == SIGTERM && *field_text(run->plan, "job")))
        return (Why){"the job was cancelled", "run it again."};
    if (signal)
        return (Why){say("mpidiag was interrupted by %s", say_signal(signal)), "run it again."};
    if (*field_text(run->end, "error"))
        return (Why){say("the output directory failed (%s)", field_text(run->end, "error")),
                     "give --out a directory with free space."};
    if (*field_text(run->end, "lost_hosts"))
        return (Why){say("%s dropped out of the job", field_text(run->end, "lost_hosts")),
                     "run it again on nodes that are up."};
    if (field_is(exit, "ended_by", ENDED_BY_DEADLINE))
        return (Why){"a step kept moving, but so slowly that it was ended",
                     "look for other load on the nodes."};
    if (run->end)
        return (Why){cut ? "a step was ended from outside"
                         : "the logs of planned steps are missing",
                     "run it again."};
    if (*state && !same(state, "SUBMITTED"))
        return (Why){say("the job ended as %s", state),
                     "read " RUNDIR_JOB_OUTPUT ", and run it again."};
    return (Why){run->plan ? "it is still running, or was killed" : "the job has not started",
                 "if squeue still lists the job, run \"mpidiag report\" again later."};
}

static void describe_cut(Finding *finding, const StepLog *cut)
{
    const Rank *witness = cut->ranks;
    FOR_EACH_RANK (rank, cut)
        witness = !witness->stop && rank->stop ? rank : witness;
    finding->probe = cut->probe;
    set_int(finding->evidence, "step", cut->id);
    cite_position(finding->evidence, witness, rank_main_thread(witness));
    finding_detail(finding, "%s was cut short; what it had measured is kept.", say_step(cut));
    if (witness->stop)
        cite_bystanders(finding, cut, "Last seen");
    else
        finding_detail(finding, "Last seen: %s %s.", say_rank(witness),
                       say_position(witness, NULL));
    const Thread *thread = rank_main_thread(witness);
    if (thread && thread->idle > 2)
        finding_detail(finding, "It had made no progress for %s, which is short of the stall time.",
                       say_seconds(thread->idle));
}

/* The node probe fits anywhere, and must not stand in for a sweep that does not. */
static bool is_left_without_mpi(const Run *run)
{
    bool skipped = false;
    FOR_EACH (const StepLog, step, run->steps) {
        if (step->outcome != OUTCOME_SKIPPED && !same(step->probe, "node"))
            return false;
        skipped |= step->outcome == OUTCOME_SKIPPED;
    }
    return skipped;
}

void rule_incomplete(Judge *judge)
{
    const Run *run = judge->run;
    const StepLog *cut = NULL;
    int planned = 0;
    int unfinished = 0;
    FOR_EACH (const StepLog, step, run->steps) {
        if (!(same(step->kind, STEP_SWEEP) || step->resumes) || step->outcome == OUTCOME_SKIPPED)
            continue;
        planned++;
        unfinished += step->outcome == OUTCOME_NOT_RUN || step->outcome == OUTCOME_CUT_SHORT ||
                      (step->nodes < step->planned_nodes);
        cut = step->outcome == OUTCOME_CUT_SHORT && !cut ? step : cut;
    }
    if (!unfinished && is_left_without_mpi(run))
        planned = 0;
    if (planned && !unfinished)
        return;
    Finding *cause = judge_find(judge, "rank-lost");
    bool node_failed =
        *field_text(run->end, "lost_hosts") || field_is(run->job, "state", "NODE_FAIL");
    if (cause && node_failed && !cut) {
        finding_detail(cause, "Because of this, %d more step%s could not run as planned.",
                       unfinished, plural(unfinished));
        return;
    }
    Finding *finding = judge_add(judge, "incomplete", SEVERITY_UNKNOWN, NULL);
    Why why = explain(run, cut);
    finding->advice = why.advice;
    set_int(finding->evidence, "planned_steps", planned);
    set_int(finding->evidence, "unfinished_steps", unfinished);
    if (planned) {
        finding->summary = say("%d of %d step%s did not finish: %s.", unfinished, planned,
                               plural(planned), why.cause);
    } else if (run->plan) {
        finding->summary = "MPI was not checked: every step of it was skipped.";
        finding->advice = "ask for fewer nodes, ranks or CPUs, or for --bind none.";
    } else {
        finding->summary = say("Nothing was checked: %s.", why.cause);
    }
    if (cut)
        describe_cut(finding, cut);
}
