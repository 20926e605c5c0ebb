#include "collect/outcome.h"

#include "common/fields.h"
#include "common/records.h"
#include "common/rundir.h"

#include <signal.h>
#include <stdlib.h>

typedef struct {
    int started;
    int initialized;
    int wrong_world;
    int ended;
    int silent;
    int stalled;
    int failed;
    int faulted; /* of those, by a signal other than SIGABRT: no library's way to give up */
    int by_stranger;
} Counts;

bool outcome_ended_by_stranger(const Rank *rank)
{
    return rank_stopped_for(rank, STOP_SIGNAL) && !rank->stop->from_launcher;
}

bool outcome_rank_failed(const Rank *rank)
{
    return rank_stopped_for(rank, STOP_CRASH) || rank_stopped_for(rank, STOP_MPI_ERROR) ||
           rank_stopped_for(rank, STOP_EXIT);
}

static Counts count_ranks(const StepLog *step)
{
    Counts counts = {0};
    FOR_EACH_RANK (rank, step) {
        counts.started += rank->started;
        counts.initialized += same(step->probe, "node") ? rank->started : rank->world_size > 0;
        counts.wrong_world += rank->world_size > 0 && (rank->world_size != step->rank_count ||
                                                       rank->world_rank != rank->rank);
        counts.ended += rank->ended && !rank->stop;
        counts.silent += rank_is_silent(rank);
        counts.stalled += rank_stopped_for(rank, STOP_STALL);
        counts.failed += outcome_rank_failed(rank);
        counts.faulted += rank_stopped_for(rank, STOP_CRASH) && rank->stop->signal != SIGABRT;
        counts.by_stranger += outcome_ended_by_stranger(rank);
    }
    return counts;
}

const Rank *outcome_killed_rank(const StepLog *step)
{
    /* The first death that srun or Open MPI reports; the later ones are their own work. */
    g_autoptr(GRegex) death = g_regex_new(
        "(?|tasks? (\\d+)[-,\\d]*: (Killed|Out Of Memory|Exited|Terminated|[A-Z])|"
        "process rank (\\d+) with PID \\d+ on node \\S+ exited on\\s+signal \\d+ \\((\\w+))",
        0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!step->ranks || !g_regex_match(death, step->output, 0, &match))
        return NULL;
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    guint64 rank = g_ascii_strtoull(parts[1], NULL, 10);
    bool killed = same(parts[2], "Killed") || same(parts[2], "Out Of Memory");
    if (!killed || rank >= (guint64)step->rank_count || !rank_is_silent(&step->ranks[rank]))
        return NULL;
    return &step->ranks[rank];
}

/* The step was ended from outside, or the driver did not live to see its end. */
static bool was_cut_short(const StepLog *step)
{
    return !step->exit || field_is(step->exit, "ended_by", ENDED_BY_INTERRUPT) ||
           field_is(step->exit, "ended_by", ENDED_BY_TIME_LIMIT) ||
           field_is(step->exit, "ended_by", ENDED_BY_DEADLINE);
}

static Outcome outcome_of_stall(const StepLog *step, Counts counts)
{
    if (counts.started == 0)
        return OUTCOME_LAUNCH_FAILED;
    /* Launchers end a step when a rank dies. One that ran on until a stall still had its silent
     * ranks, unless their node was gone; and only the driver can vouch for that. */
    bool alive = step->exit && counts.started == step->rank_count;
    return counts.silent == 0 || alive ? OUTCOME_HANG : OUTCOME_RANK_LOST;
}

Outcome outcome_of(const Run *run, const StepLog *step)
{
    if (*field_text(step->spec, "skip"))
        return OUTCOME_SKIPPED;
    if (!step->ranks)
        return OUTCOME_NOT_RUN;
    Counts counts = count_ranks(step);
    bool silence = field_is(step->exit, "ended_by", ENDED_BY_SILENCE);
    if (strstr(step->output, LOG_TROUBLE))
        return OUTCOME_CUT_SHORT;
    if (counts.wrong_world)
        return OUTCOME_SINGLETONS;
    if (step->lost_hosts->len ||
        (!step->exit && counts.silent && field_is(run->job, "state", "NODE_FAIL")))
        return OUTCOME_RANK_LOST;
    if (counts.stalled || (silence && !counts.failed))
        return outcome_of_stall(step, counts);
    if (counts.faulted)
        return OUTCOME_CRASH;
    if (counts.ended == step->rank_count && step->exit)
        return field_int(step->exit, "exit_code") == 0 || was_cut_short(step) ? OUTCOME_COMPLETE
                                                                              : OUTCOME_CRASH;
    if (was_cut_short(step))
        return counts.failed && !counts.silent && !step->exit ? OUTCOME_CRASH : OUTCOME_CUT_SHORT;
    if (outcome_killed_rank(step) || (counts.by_stranger && counts.by_stranger < step->rank_count))
        return OUTCOME_RANK_LOST;
    if (counts.initialized == 0 && field_int(step->exit, "world") == 0)
        return OUTCOME_LAUNCH_FAILED;
    if (counts.failed)
        return OUTCOME_CRASH;
    return counts.silent ? OUTCOME_RANK_LOST : OUTCOME_CUT_SHORT;
}
