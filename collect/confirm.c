#include "collect/confirm.h"

#include "collect/phrases.h"
#include "common/fields.h"
#include "common/hostlist.h"
#include "common/rundir.h"

typedef enum { TRIAL_PENDING, TRIAL_PASSED, TRIAL_FAILED } Trial;

typedef struct {
    Judge *judge;
    Finding *finding;
    const StepLog *step;
} Inquiry;

/* The result of the step on these hosts; wishes for it if there is none. Frees `hosts`. */
static Trial try_on(const Inquiry *inquiry, GPtrArray *hosts)
{
    g_autoptr(GPtrArray) others = hostlist_without(inquiry->step->hosts, hosts);
    g_autoptr(GPtrArray) in_order = hostlist_without(inquiry->step->hosts, others);
    g_ptr_array_unref(hosts);
    FOR_EACH (const StepLog, retest, inquiry->judge->run->steps) {
        if (!same(retest->kind, STEP_RETEST) || retest->parent != inquiry->step->id ||
            !hostlist_equal(retest->hosts, in_order))
            continue;
        if (retest->outcome >= OUTCOME_EXPLAINED || retest->faults->len)
            return TRIAL_FAILED;
        return retest->outcome == OUTCOME_COMPLETE ? TRIAL_PASSED : TRIAL_PENDING;
    }
    judge_wish(inquiry->judge, inquiry->step->probe, in_order, NULL)->parent = inquiry->step;
    return TRIAL_PENDING;
}

static GPtrArray *slice(const GPtrArray *hosts, guint first, guint end)
{
    GPtrArray *part = g_ptr_array_new();
    for (guint i = first; i < MIN(end, hosts->len); i++)
        hostlist_add(part, hosts->pdata[i]);
    return part;
}

static GPtrArray *with_partner(const GPtrArray *hosts, const GPtrArray *good)
{
    GPtrArray *all = hostlist_copy(hosts);
    hostlist_add(all, good->pdata[0]);
    return all;
}

static void repeat_whole(const Inquiry *inquiry)
{
    Trial again = try_on(inquiry, hostlist_copy(inquiry->step->hosts));
    if (again)
        inquiry->finding->retest = again == TRIAL_FAILED ? RETEST_CONFIRMED : RETEST_INTERMITTENT;
}

/* The suspects with one good node, against as many good nodes without them. */
static void test_suspects(const Inquiry *inquiry)
{
    const GPtrArray *suspects = inquiry->finding->hosts;
    g_autoptr(GPtrArray) good = hostlist_without(inquiry->step->hosts, suspects);
    Trial with =
        good->len > suspects->len ? try_on(inquiry, with_partner(suspects, good)) : TRIAL_PASSED;
    /* It needs more than the suspects, or there were too few others to tell. */
    if (with == TRIAL_PASSED) {
        set_text(inquiry->finding->evidence, "culprit", "unknown");
        repeat_whole(inquiry);
    }
    if (with != TRIAL_FAILED)
        return;
    Trial without = try_on(inquiry, slice(good, 0, suspects->len + 1));
    inquiry->finding->retest = without == TRIAL_PASSED ? RETEST_ISOLATED : RETEST_CONFIRMED;
    if (without != TRIAL_PASSED)
        set_text(inquiry->finding->evidence, "culprit", "unknown");
    if (without == TRIAL_FAILED)
        finding_detail(inquiry->finding, "It also happens without %s, so the node is not to blame.",
                       say_hosts(suspects));
}

/* Leaves out each half in turn, then each quarter, since a link's ends may lie in both halves.
 * Returns the first smaller set that still fails, or NULL. */
static GPtrArray *shrink(const Inquiry *inquiry, const GPtrArray *hosts, bool *pending)
{
    for (guint parts = 2; parts <= 4 && parts < 2 * hosts->len && hosts->len > 1; parts *= 2) {
        guint count = MIN(parts, hosts->len);
        for (guint part = count; part-- > 0;) {
            g_autoptr(GPtrArray) left_out =
                slice(hosts, hosts->len * part / count, hosts->len * (part + 1) / count);
            Trial trial = try_on(inquiry, hostlist_without(hosts, left_out));
            *pending = trial == TRIAL_PENDING;
            if (trial != TRIAL_PASSED)
                return *pending ? NULL : hostlist_without(hosts, left_out);
        }
    }
    return NULL;
}

static void name_core(const Inquiry *inquiry, const GPtrArray *core, const GPtrArray *rest)
{
    g_autoptr(GPtrArray) named = hostlist_copy(core);
    /* Of two, one may be merely the partner that the other needs in order to fail. */
    for (guint i = 0; core->len == 2 && i < 2 && named->len == 2; i++) {
        g_autoptr(GPtrArray) one = slice(core, i, i + 1);
        Trial trial = try_on(inquiry, with_partner(one, rest));
        if (!trial)
            return;
        if (trial == TRIAL_FAILED)
            g_ptr_array_remove_index(named, 1 - i);
    }
    g_autoptr(GPtrArray) others = hostlist_without(inquiry->step->hosts, named);
    Trial control =
        others->len >= core->len ? try_on(inquiry, slice(others, 0, core->len)) : TRIAL_PASSED;
    if (control == TRIAL_FAILED)
        finding_detail(inquiry->finding, "It happens on other nodes too, so no node is to blame.");
    if (control != TRIAL_PASSED)
        return;
    FOR_EACH (const char, host, named)
        finding_suspect(inquiry->finding, host, -1);
    finding_detail(inquiry->finding, "Halving the nodes narrowed it to %s%s.", say_hosts(named),
                   named->len > 1 ? " together" : "");
    set_text(inquiry->finding->evidence, "culprit", named->len == 1 ? "node" : "link");
    if (named->len == 1)
        inquiry->finding->retest = RETEST_ISOLATED;
}

static void halve(const Inquiry *inquiry)
{
    bool pending = false;
    g_autoptr(GPtrArray) core = hostlist_copy(inquiry->step->hosts);
    for (GPtrArray *smaller; (smaller = shrink(inquiry, core, &pending)); core = smaller) {
        g_ptr_array_unref(core);
        inquiry->finding->retest = RETEST_CONFIRMED;
    }
    g_autoptr(GPtrArray) rest = hostlist_without(inquiry->step->hosts, core);
    if (!pending && rest->len)
        name_core(inquiry, core, rest);
    else if (!pending)
        repeat_whole(inquiry);
}

void confirm_breakdowns(Judge *judge)
{
    const char *const codes[] = {"hang", "crash", "corruption", "rank-lost", "launch-failed", NULL};
    FOR_EACH (Finding, finding, judge->findings) {
        if (!g_strv_contains(codes, finding->code) || finding->muted || !finding->steps->len)
            continue;
        Inquiry inquiry = {judge, finding,
                           run_step(judge->run, g_array_index(finding->steps, int, 0))};
        if (!inquiry.step->hosts->len || inquiry.step->lost_hosts->len ||
            same(inquiry.step->probe, "strict"))
            continue;
        if (finding->hosts->len && finding->hosts->len < inquiry.step->hosts->len)
            test_suspects(&inquiry);
        else if (finding->hosts->len)
            repeat_whole(&inquiry);
        else
            halve(&inquiry);
    }
}
