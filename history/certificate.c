#include "history/certificate.h"

#include "common/words.h"
#include "history/policy.h"

static const char *say_why(const NodeVerdict *verdict)
{
    if (verdict->status == NODE_PASS)
        return "it exchanged no data with a good node";
    return *verdict->code ? say("%s: %s", verdict->code, verdict->why) : verdict->why;
}

static void take_verdict(Candidate *candidate, const NodeVerdict *verdict, CertifyRun run)
{
    bool failed = verdict->status >= NODE_WARN;
    if (!failed && candidate->status != CANDIDATE_OPEN)
        return;
    candidate->run = run;
    candidate->why = say_why(verdict);
    if (failed)
        candidate->status = CANDIDATE_FAILED;
    /* Alone, each side of a split network would pass. */
    if (failed || verdict->cut_off)
        candidate->due = false;
}

/* A failure is undone only by a later certify command, as after a repair. */
static bool can_pass(const Candidate *candidate, CertifyRun run)
{
    return candidate && result_node(run.result, candidate->host)->status == NODE_PASS &&
           run.number >= candidate->counts_from &&
           (candidate->status != CANDIDATE_FAILED || candidate->run.number < run.first_number);
}

static void pass(Candidate *candidate, CertifyRun run)
{
    const NodeVerdict *verdict = result_node(run.result, candidate->host);
    const char *refusal = candidate->to_release ? policy_refuse_release(verdict) : NULL;
    if (refusal && candidate->status == CANDIDATE_PASSED)
        return;
    candidate->status = refusal ? CANDIDATE_OPEN : CANDIDATE_PASSED;
    candidate->why = refusal;
    candidate->run = run;
    candidate->due = false;
    candidate->failed_with = NULL;
}

void certificate_take(GHashTable *candidates, CertifyRun run)
{
    FOR_EACH (const NodeVerdict, verdict, run.result->nodes) {
        Candidate *candidate = g_hash_table_lookup(candidates, verdict->host);
        if (candidate && verdict->status != NODE_UNTESTED)
            take_verdict(candidate, verdict, run);
    }
    FOR_EACH_ITEM (const LinkVerdict, link, run.result->links) {
        Candidate *a = g_hash_table_lookup(candidates, link->a);
        Candidate *b = g_hash_table_lookup(candidates, link->b);
        if (link->state > LINK_DOUBTFUL || !can_pass(a, run) || !can_pass(b, run))
            continue;
        pass(a, run);
        pass(b, run);
        if (candidate_component(a) != candidate_component(b))
            candidate_component(a)->joined = candidate_component(b);
    }
}

const NodeVerdict *candidate_verdict(const Candidate *candidate)
{
    return candidate->run.result ? result_node(candidate->run.result, candidate->host) : NULL;
}

Finding *candidate_finding(const Candidate *candidate)
{
    const NodeVerdict *verdict = candidate_verdict(candidate);
    return verdict ? result_finding_of(candidate->run.result, verdict) : NULL;
}

Candidate *candidate_component(Candidate *candidate)
{
    while (candidate->joined) {
        if (candidate->joined->joined)
            candidate->joined = candidate->joined->joined;
        candidate = candidate->joined;
    }
    return candidate;
}

void candidate_give_up(Candidate *candidate, const char *why)
{
    if (candidate->status == CANDIDATE_OPEN)
        candidate->why = why;
    candidate->due = false;
}

void candidate_withhold(Candidate *candidate, const char *why)
{
    candidate->status = CANDIDATE_OPEN;
    candidate_give_up(candidate, why);
}

void certificate_add_node(Result *certificate, const Candidate *candidate)
{
    static const NodeStatus statuses[] = {[CANDIDATE_OPEN] = NODE_UNTESTED,
                                          [CANDIDATE_PASSED] = NODE_PASS,
                                          [CANDIDATE_FAILED] = NODE_FAIL};
    const NodeVerdict *verdict = candidate_verdict(candidate);
    NodeVerdict *line = verdict ? result_copy_node(certificate, verdict)
                                : result_add_node(certificate, candidate->host);
    line->status = statuses[candidate->status];
    line->why = candidate->why ? candidate->why : "";
    line->run = candidate->run.result ? candidate->run.name : "";
}
