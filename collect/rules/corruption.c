#include "collect/phrases.h"
#include "collect/rules/rules.h"

/* The earliest report: later ones can be its consequences. */
static const json_t *first_report(const StepLog *step)
{
    const json_t *first = NULL;
    FOR_EACH (const json_t, fault, step->faults) {
        if (!field_is(fault, "code", "corruption"))
            continue;
        bool comparable = first && field_is(fault, "call", "MPI_Bcast") &&
                          field_is(fault, "thread", "main") && field_is(first, "thread", "main");
        if (!first || (comparable && field_int(fault, "iteration") < field_int(first, "iteration")))
            first = fault;
    }
    return first;
}

/* The sender is at fault if it saw the damage in its own buffer, or if all others saw it alike. */
static const Rank *guilty_sender(const StepLog *step, const json_t *first)
{
    const Rank *sender = step_rank(step, first, "peer");
    int witnesses = 0;
    FOR_EACH (const json_t, fault, step->faults) {
        if (field_int(fault, "iteration") != field_int(first, "iteration") ||
            field_int(fault, "offset") != field_int(first, "offset") ||
            step_rank(step, fault, "peer") != sender)
            continue;
        if (step_rank(step, fault, "rank") == sender && field_is(fault, "call", "MPI_Bcast"))
            return sender;
        witnesses++;
    }
    return witnesses > 1 && witnesses == step->rank_count - 1 ? sender : NULL;
}

static const char *say_mismatch(const json_t *fault)
{
    gint64 expected = field_int(fault, "expected");
    gint64 actual = field_int(fault, "actual");
    if (!json_object_get(fault, "offset"))
        return say("%s: expected %" G_GINT64_FORMAT ", got %" G_GINT64_FORMAT,
                   field_text(fault, "what"), expected, actual);
    return say("%s at offset %" G_GINT64_FORMAT ": expected 0x%02x, got 0x%02x",
               field_text(fault, "what"), field_int(fault, "offset"), (unsigned)expected & 0xff,
               (unsigned)actual & 0xff);
}

void rule_corruption(Judge *judge, const StepLog *step)
{
    static const char *const cited[] = {"rank", "phase",  "thread",   "call",   "iteration",
                                        "peer", "offset", "expected", "actual", "wrong_bytes"};
    const json_t *first = first_report(step);
    if (!first)
        return;
    Finding *finding = judge_add(judge, "corruption", SEVERITY_FAIL, step);
    const Rank *sender = guilty_sender(step, first);
    int reports = 0;
    FOR_EACH (const json_t, fault, step->faults) {
        const Rank *rank = sender ? sender : step_rank(step, fault, "rank");
        if (!field_is(fault, "code", "corruption"))
            continue;
        finding_suspect(finding, rank->host, rank->rank);
        reports++;
    }
    const Rank *witness = step_rank(step, first, "rank");
    bool threaded = !field_is(first, "thread", "main");
    finding->summary = say(
        "In %s, %s%s found %s, after %s at iteration %" G_GINT64_FORMAT " of \"%s\".",
        say_step(step), say_rank(witness),
        threaded ? say(" (thread \"%s\")", field_text(first, "thread")) : "", say_mismatch(first),
        field_text(first, "call"), field_int(first, "iteration"), field_text(first, "phase"));
    if (sender && step->rank_count > 1)
        finding_detail(finding, "The data was already wrong at its sender, %s.", say_rank(sender));
    if (reports > 1)
        finding_detail(finding, "%d mismatches were logged; a rank logs only its first few.",
                       reports);
    for (size_t i = 0; i < G_N_ELEMENTS(cited); i++)
        json_object_set(finding->evidence, cited[i], json_object_get(first, cited[i]));
    set_text(finding->evidence, "host", witness->host);
    finding->advice =
        threaded
            ? "do not use this MPI build from several threads: it granted MPI_THREAD_MULTIPLE, but "
              "is not safe."
            : say("distrust results from %s, check memory and adapter there, and repeat it: %s",
                  say_hosts(finding->hosts), say_rerun(judge->run, step, step->hosts));
}
