#include "collect/phrases.h"
#include "collect/rules/rules.h"

void rule_thread_level(Judge *judge, const StepLog *step)
{
    Finding *finding = NULL;
    FOR_EACH (const json_t, fault, step->faults) {
        if (!field_is(fault, "code", "thread-level"))
            continue;
        const Rank *rank = step_rank(step, fault, "rank");
        if (!finding) {
            const char *granted = rank->thread_level ? rank->thread_level : "a lower level";
            finding = judge_add(judge, "thread-level", SEVERITY_FAIL, step);
            finding->summary = say("%s asked for MPI_THREAD_MULTIPLE and was granted %s, so no "
                                   "threaded test ran.",
                                   say_step(step), granted);
            set_text(finding->evidence, "granted", granted);
            finding->advice =
                "an MPI build with thread support, or remove a setting that caps the "
                "level. Until then, programs must call MPI from one thread at a time.";
        }
        finding_suspect(finding, rank->host, rank->rank);
    }
    /* If all were refused it is the library's doing, not a node's. */
    if (finding && step->rank_count > 1 && (int)finding->ranks->len == step->rank_count) {
        g_ptr_array_set_size(finding->hosts, 0);
        g_array_set_size(finding->ranks, 0);
    }
}
