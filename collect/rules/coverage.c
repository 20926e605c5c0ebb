/* What the sweep did not reach, so that nobody takes it for healthy. */
#include "collect/phrases.h"
#include "collect/rules/rules.h"
#include "common/rundir.h"

static void list_untouched_nodes(Judge *judge)
{
    g_autoptr(GPtrArray) touched = g_ptr_array_new();
    FOR_EACH (const StepLog, step, judge->run->steps)
        for (guint i = 0; same(step->kind, STEP_SWEEP) && step->ranks && i < step->hosts->len; i++)
            g_ptr_array_add(touched, step->hosts->pdata[i]);
    g_autoptr(GPtrArray) untouched = hostlist_without(judge->run->hosts, touched);
    if (!untouched->len)
        return;
    Finding *finding =
        judge_not_checked(judge, NULL, say("No step ran on %s.", say_hosts(untouched)));
    json_object_set_new(finding->evidence, "untouched_hosts", text_array(untouched));
}

static void list_skipped_steps(Judge *judge)
{
    g_autoptr(GHashTable) told = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (const StepLog, step, judge->run->steps) {
        const char *reason = field_text(step->spec, "skip");
        if (!*reason || !g_hash_table_add(told, (gpointer)reason))
            continue;
        int count = 0;
        FOR_EACH (const StepLog, other, judge->run->steps)
            count += field_is(other->spec, "skip", reason);
        judge_not_checked(judge, NULL, say("%d step%s skipped: %s.", count, plural(count), reason));
    }
}

static void note_oversubscription(Judge *judge)
{
    FOR_EACH (const StepLog, step, judge->run->steps) {
        if (!same(step->kind, STEP_SWEEP) || !step->ranks ||
            !field_flag(step->spec, "oversubscribed"))
            continue;
        judge_add(judge, "oversubscribed", SEVERITY_INFO, step)->summary =
            say("%d ranks oversubscribed this machine's CPUs, so their timings say little.",
                step->rank_count);
        return;
    }
}

void rule_coverage(Judge *judge)
{
    list_untouched_nodes(judge);
    list_skipped_steps(judge);
    note_oversubscription(judge);
}
