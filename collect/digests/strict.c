/* The verdict on a user's program that ran with synchronous sends. */
#include "collect/deadlock.h"
#include "collect/digest.h"
#include "collect/phrases.h"
#include "common/fields.h"
#include "common/rundir.h"
#include "common/words.h"

enum { SHOWN_LINKS = 8, KEPT_LINKS = 256 };

static void measure(StepLog *step)
{
    int watched = 0;
    int finished = 0;
    FOR_EACH_RANK (rank, step) {
        watched += rank->started;
        finished += rank->ended;
    }
    set_int(step->metrics, "ranks_watched", watched);
    set_int(step->metrics, "ranks_finished", finished);
    json_object_set(step->metrics, "exit_code", json_object_get(step->exit, "exit_code"));
    if (step->outcome == OUTCOME_SINGLETONS)
        return;
    if (!step->exit || field_is(step->exit, "ended_by", ENDED_BY_INTERRUPT))
        step->outcome = OUTCOME_CUT_SHORT;
    else if (step->outcome != OUTCOME_COMPLETE)
        step->outcome = OUTCOME_EXPLAINED;
}

/* The innermost frame with a line of the user's own, as "solver.c:42"; or "". */
static const char *source_of(const StepLog *step, const json_t *holder)
{
    const json_t *frames = json_object_get(holder, "frames");
    for (size_t i = 0; i < json_array_size(frames); i++) {
        const char *frame = json_string_value(json_array_get(frames, i));
        const char *place = frame ? field_text(json_object_get(step->exit, "sources"), frame) : "";
        if (*place)
            return place;
    }
    return "";
}

static const char *say_source(const StepLog *step, const json_t *holder)
{
    const char *place = source_of(step, holder);
    return *place ? say(", at %s", strrchr(place, '/') ? strrchr(place, '/') + 1 : place) : "";
}

static const char *say_wait(const Link *link)
{
    const json_t *need = link->need;
    const char *call = field_text(link->thread, "call");
    const char *origin = field_text(need, "origin");
    const char *what = *origin && !same(origin, call) ? say("%s for %s", call, origin) : call;
    int peer = field_int_or(need, "peer", -1);
    int tag = field_int_or(need, "tag", -1);
    const char *label = tag < 0 ? "any tag" : say("tag %d", tag);
    if (field_is(need, "kind", "send"))
        return say("%s of %" G_GINT64_FORMAT " bytes to rank %d, %s", what,
                   field_int(need, "bytes"), peer, label);
    if (field_is(need, "kind", "receive"))
        return say("%s from %s, %s", what, peer < 0 ? "any rank" : say("rank %d", peer), label);
    return link->awaited ? say("%s, which rank %d has not entered", what, link->awaited->rank)
                         : what;
}

static json_t *link_to_json(const StepLog *step, const Link *link)
{
    json_t *json = json_pack("{si}", "rank", link->rank->rank);
    set_text(json, "host", link->rank->host);
    set_text(json, "call", field_text(link->thread, "call"));
    set_text(json, "operation", field_text(link->need, "origin"));
    set_int(json, "peer", link->awaited ? link->awaited->rank : field_int(link->need, "peer"));
    set_int(json, "tag", field_int(link->need, "tag"));
    set_int(json, "bytes", field_int(link->need, "bytes"));
    set_text(json, "source", *source_of(step, link->thread) ? source_of(step, link->thread) : NULL);
    json_object_set(json, "stack", json_object_get(link->thread, "frames"));
    return json;
}

static const char *describe_chain(Finding *finding, const StepLog *step, const Deadlock *deadlock)
{
    g_autoptr(GString) path = g_string_new(NULL);
    const Link *link = NULL;
    for (guint i = 0; i < deadlock->chain->len; i++) {
        link = &g_array_index(deadlock->chain, Link, i);
        if (deadlock->kind != DEADLOCK_STANDSTILL)
            finding_suspect(finding, link->rank->host, link->rank->rank);
        if (i < KEPT_LINKS)
            json_array_append_new(child_array(finding->evidence, "cycle"),
                                  link_to_json(step, link));
        if (i >= SHOWN_LINKS)
            continue;
        g_string_append_printf(path, "%d -> ", link->rank->rank);
        finding_detail(finding, "Rank %d on %s waits in %s%s.", link->rank->rank, link->rank->host,
                       say_wait(link), say_source(step, link->thread));
    }
    if (deadlock->bystanders > 0)
        finding_detail(finding, "Ranks that wait behind these: %d.", deadlock->bystanders);
    if (!link || !link->awaited)
        return "every rank waits inside MPI";
    const char *gap = deadlock->chain->len > SHOWN_LINKS ? "... -> " : "";
    return deadlock->is_cycle ? say("ranks wait for each other in a cycle, %s%s%d", path->str, gap,
                                    link->awaited->rank)
                              : say("ranks wait for one that has finished, %s%s%d", path->str, gap,
                                    link->awaited->rank);
}

static void report_deadlock(Judge *judge, const StepLog *step, const Deadlock *deadlock)
{
    bool unsafe = deadlock->kind == DEADLOCK_UNSAFE_SEND;
    Finding *finding = judge_add(judge, unsafe ? "unsafe-send" : "hang", SEVERITY_FAIL, step);
    const char *chain = describe_chain(finding, step, deadlock);
    if (unsafe) {
        finding->summary =
            say("The program finishes only if MPI buffers its sends: without that, %s.", chain);
        finding->advice = "post the receive before the send (MPI_Irecv), or use MPI_Sendrecv. As "
                          "it is, it will hang once a message passes the eager limit.";
    } else if (deadlock->kind == DEADLOCK_REAL) {
        finding->summary = say("The program deadlocks, and buffering cannot save it: %s.", chain);
        finding->advice = "check that every receive has its send, with the same tag and "
                          "communicator, and that all ranks call collectives in one order.";
    } else {
        finding->summary = "The program stands still: every rank waits inside MPI, though their "
                           "calls show no cycle.";
        finding->advice = "a longer --stall if one call can take this long. Otherwise suspect the "
                          "library or the network: mpidiag run";
    }
}

static bool report_misuse(Judge *judge, const StepLog *step)
{
    Finding *finding = NULL;
    FOR_EACH (const json_t, fault, step->faults) {
        const Rank *rank = step_rank(step, fault, "rank");
        if (!field_is(fault, "code", "thread-misuse"))
            continue;
        if (!finding) {
            const char *level = rank->thread_level ? rank->thread_level : "a lower level";
            finding = judge_add(judge, "thread-misuse", SEVERITY_FAIL, step);
            finding->summary =
                say("The program has %s from %s, but %s called %s %s%s.", level,
                    field_text(fault, "started_by"), say_rank(rank), field_text(fault, "call"),
                    field_text(fault, "what"), say_source(step, fault));
            finding->advice = "start MPI with MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, "
                              "&provided), and check provided.";
            set_text(finding->evidence, "granted", level);
            set_text(finding->evidence, "call", field_text(fault, "call"));
            set_text(finding->evidence, "source", source_of(step, fault));
        }
        finding_suspect(finding, rank->host, rank->rank);
    }
    return finding;
}

static void report_failure(Judge *judge, const StepLog *step)
{
    Finding *finding = judge_add(judge, "crash", SEVERITY_FAIL, step);
    int code = field_int_or(step->exit, "exit_code", 0);
    finding->summary = code ? say("The command ended with exit status %d.", code)
                            : "The command ended, but not every rank came through MPI_Finalize.";
    finding->advice =
        "read the program's own output, and see whether it also fails without strict.";
    set_int(finding->evidence, "exit_code", code);
    FOR_EACH (const json_t, fault, step->faults) {
        const Rank *rank = step_rank(step, fault, "rank");
        if (!finding->ranks->len)
            finding_detail(finding, "Rank %d on %s called MPI_Abort%s.", rank->rank, rank->host,
                           say_source(step, fault));
        finding_suspect(finding, rank->host, rank->rank);
    }
}

static void report_unwatched(Judge *judge, const StepLog *step, int watched)
{
    Finding *finding = judge_add(judge, "incomplete", SEVERITY_UNKNOWN, step);
    int code = field_int_or(step->exit, "exit_code", 0);
    if (watched) {
        finding->summary = say("Only %d of %d ranks were checked: the rest left no log.", watched,
                               step->rank_count);
        finding->advice = "give --out a directory that all nodes share, and have the launcher pass "
                          "on LD_PRELOAD and the MPIDIAG_ variables.";
        return;
    }
    finding->summary = say("Nothing was checked: strict never got into an MPI program%s.",
                           code ? say(", and the command ended with exit status %d", code) : "");
    finding->advice = "check that the program is linked dynamically, to the kind of MPI that this "
                      "mpidiag was built with, and that the launcher passes on LD_PRELOAD.";
}

static void judge_step(Judge *judge, const StepLog *step)
{
    int watched = field_int_or(step->metrics, "ranks_watched", 0);
    bool misused = report_misuse(judge, step);
    g_auto(Deadlock) deadlock = deadlock_find(step);
    bool ended_for_it = field_is(step->exit, "ended_by", ENDED_BY_DEADLOCK);
    if (*field_text(step->exit, "error")) {
        Finding *finding = judge_add(judge, "launch-failed", SEVERITY_FAIL, step);
        finding->summary = say("The command did not start: %s.", field_text(step->exit, "error"));
        finding->advice = "check its name, and that it runs without strict.";
    } else if (deadlock.kind > DEADLOCK_STANDSTILL || (deadlock.kind && ended_for_it)) {
        report_deadlock(judge, step, &deadlock);
    } else if (step->outcome == OUTCOME_EXPLAINED && !misused) {
        if (watched && (watched == step->rank_count || field_int(step->exit, "exit_code")))
            report_failure(judge, step);
        else
            report_unwatched(judge, step, watched);
    }
    if (field_flag(step->metrics, "more_jobs")) {
        Finding *finding = judge_add(judge, "incomplete", SEVERITY_UNKNOWN, step);
        finding->cause = "more jobs";
        finding->summary = "The command started more than one MPI job; only the first was checked.";
        finding->advice = "put strict in front of each launcher.";
    }
}

static const Column columns[] = {
    {"watched", "ranks_watched", "", SENSE_NONE, 0},
    {"finished", "ranks_finished", "", SENSE_NONE, 0},
    {"exit status", "exit_code", "", SENSE_NONE, 0},
    {0},
};

const Digest strict_digest = {"strict", columns, measure, .judge_step = judge_step};
