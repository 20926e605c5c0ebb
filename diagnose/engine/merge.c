#include "diagnose/engine/merge.h"

#include "common/hostlist.h"
#include "common/words.h"

static bool same_kind(const Symptom *a, const Symptom *b)
{
    return a->finding->code == b->finding->code && same(a->key, b->key);
}

static bool same_ranks(const Finding *a, const Finding *b)
{
    return a->ranks->len && a->ranks->len == b->ranks->len &&
           !memcmp(a->ranks->data, b->ranks->data, a->ranks->len * sizeof(int));
}

/* A fault that sticks to a rank's number, or that strikes the first to reach it, moves with the
 * step's hosts and shape. */
static bool is_no_nodes_fault(const Diagnosis *diagnosis, const Symptom *symptom)
{
    const Finding *finding = symptom->finding;
    if (!finding->hosts->len || finding->retest >= RETEST_CONFIRMED)
        return false;
    FOR_EACH (const Symptom, other, diagnosis->symptoms) {
        if (other->explained || !same_kind(symptom, other))
            continue;
        if (other->finding->place.kind == PLACE_EVERYWHERE && other->sign > SIGN_BEHIND)
            return true;
        if (other->step->probe == symptom->step->probe &&
            other->finding->retest != RETEST_ISOLATED && same_ranks(finding, other->finding) &&
            !hostlist_equal(finding->hosts, other->finding->hosts))
            return true;
    }
    return false;
}

/* A retest may fail in another way than the step that it repeats. */
static bool belongs_to(const Symptom *symptom, const Symptom *kept)
{
    const GPtrArray *hosts = symptom->finding->hosts;
    bool repeats = symptom->step->kind == STEP_RETEST && step_is_like(symptom->step, kept->step);
    g_autoptr(GPtrArray) more = hostlist_without(hosts, kept->finding->hosts);
    repeats &= step_broke(symptom->step) == step_broke(kept->step);
    if (repeats && !hosts->len && kept->finding->retest != RETEST_ISOLATED)
        return true;
    g_autoptr(GPtrArray) accused = nodes_hosts(symptom->accused);
    if (!hosts->len && accused->len && same_kind(symptom, kept) &&
        hostlist_equal(accused, kept->finding->hosts))
        return true;
    /* Ranks that only waited did so for the link that another probe's retests found. */
    if (!hosts->len && symptom->sign <= SIGN_QUIET && same_kind(symptom, kept) &&
        kept->finding->place.kind == PLACE_PAIR &&
        place_is_among(&kept->finding->place, symptom->step->members))
        return true;
    return (same_kind(symptom, kept) ||
            (repeats && step_broke(symptom->step) && step_broke(kept->step))) &&
           !more->len && !hosts->len == !kept->finding->hosts->len;
}

/* Its like failed only with the proven node, and came through without it. Wrong data travels, so
 * those who merely received some are cleared by that too. */
static bool left_with(const Diagnosis *diagnosis, const Symptom *symptom, const Symptom *proven)
{
    bool received =
        symptom->finding->code == CODE_CORRUPTION && symptom->finding->retest < RETEST_CONFIRMED;
    bool vague = received && !symptom->accused->len && !symptom->finding->hosts->len &&
                 proven->finding->place.kind == PLACE_NODE;
    if ((symptom->finding->hosts->len && !received) ||
        symptom->finding->code != proven->finding->code || proven->explained ||
        (proven->finding->retest != RETEST_ISOLATED && !vague) ||
        !place_is_among(&proven->finding->place, symptom->step->members))
        return false;
    bool passed = vague;
    FOR_EACH (const Step, step, diagnosis->run->steps) {
        if (!step_is_like(step, symptom->step) || step->nodes < 2 || *step->argument ||
            place_is_among(&proven->finding->place, step->members))
            continue;
        FOR_EACH (const Symptom, other, diagnosis->symptoms)
            if (other->step == step && other->finding->code == symptom->finding->code)
                return false;
        g_autoptr(GPtrArray) absent = hostlist_without(symptom->finding->hosts, step->hosts);
        passed |= step->outcome == OUTCOME_COMPLETE && !absent->len;
    }
    return passed;
}

static const Symptom *proven_for(const Diagnosis *diagnosis, const Symptom *symptom)
{
    FOR_EACH (const Symptom, proven, diagnosis->symptoms)
        if (left_with(diagnosis, symptom, proven))
            return proven;
    return NULL;
}

static void join(Symptom *kept, const Symptom *other)
{
    Finding *finding = kept->finding;
    if (other->step->kind != STEP_RETEST)
        FOR_EACH_ITEM (const int, step, other->finding->steps)
            finding_add_step(finding, *step);
    if (hostlist_equal(finding->hosts, other->finding->hosts) &&
        other->finding->retest > finding->retest) {
        finding->retest = other->finding->retest;
        finding->own_fault = other->finding->own_fault;
    }
}

static void mention_other_steps(const Run *run, Finding *finding)
{
    g_autoptr(GPtrArray) probes = g_ptr_array_new();
    FOR_EACH (const Step, step, run->steps)
        if (finding_has_step(finding, step->id) &&
            !g_ptr_array_find(probes, step->probe->name, NULL))
            g_ptr_array_add(probes, (gpointer)step->probe->name);
    if (finding->steps->len > 1)
        finding_detail(finding, "The same showed in %u steps (%s).", finding->steps->len,
                       say_list(probes, 0));
}

void merge_symptoms(Diagnosis *diagnosis)
{
    g_autoptr(GPtrArray) unnamed = g_ptr_array_new();
    FOR_EACH (const Symptom, symptom, diagnosis->symptoms)
        if (!symptom->explained && is_no_nodes_fault(diagnosis, symptom))
            g_ptr_array_add(unnamed, (gpointer)symptom);
    FOR_EACH (const Symptom, symptom, unnamed) {
        finding_locate(symptom->finding, &(Place){.kind = PLACE_UNKNOWN});
        g_array_set_size(symptom->finding->ranks, 0);
        g_ptr_array_remove(symptom->finding->details, (gpointer)symptom->reason);
        finding_detail(symptom->finding, "It showed on other nodes too, so none is named.");
        if (symptom->advise)
            symptom->finding->advice = symptom->advise(diagnosis->run, symptom);
    }
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    for (int late = 0; late < 2; late++) {
        FOR_EACH (Symptom, symptom, diagnosis->symptoms) {
            const Symptom *proven = symptom->explained ? NULL : proven_for(diagnosis, symptom);
            if (symptom->explained || (proven != NULL) != late)
                continue;
            guint at = 0;
            while (at < kept->len && !belongs_to(proven ? proven : symptom, kept->pdata[at]))
                at++;
            if (at < kept->len)
                join(kept->pdata[at], symptom);
            else
                g_ptr_array_add(kept, symptom);
        }
    }
    FOR_EACH (const Symptom, symptom, kept) {
        mention_other_steps(diagnosis->run, symptom->finding);
        if (symptom->step->kind == STEP_RETEST)
            finding_detail(symptom->finding, "It first showed in a retest.");
        g_ptr_array_add(diagnosis->findings, finding_ref(symptom->finding));
    }
}
