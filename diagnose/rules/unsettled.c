/* What the run set out to judge, and did not: suspicions that stayed open, retests that were cut
 * short, and steps that are lost. */
#include "common/hostlist.h"
#include "common/words.h"
#include "diagnose/network/rails.h"
#include "diagnose/rules/rules.h"

/* A port of the fabric that neither MPI nor a test reached may be the one that is dead. */
static void doubt_untested_ports(Diagnosis *diagnosis)
{
    FOR_EACH_ITEM (const Experiment, experiment, diagnosis->experiments) {
        const Rail *rail = experiment->rail ? run_rail(diagnosis->run, experiment->rail) : NULL;
        if (!rail || rail->role != RAIL_FABRIC || rail->used || experiment->expects_failure ||
            *experiment->argument)
            continue;
        GPtrArray *nodes = rails_list_unproven(rail, experiment->nodes);
        diagnosis_doubt(diagnosis,
                        (Doubt){PROBE_LINKS, nodes,
                                say("%s on %s is yet to be tested", rail->name, say_nodes(nodes)),
                                .gross = true});
    }
}

static bool wants_retest(const Diagnosis *diagnosis, const Doubt *doubt)
{
    FOR_EACH_ITEM (const Experiment, experiment, diagnosis->experiments)
        FOR_EACH (const Node, node,
                  experiment->probe->id == doubt->probe ? experiment->nodes : NULL)
            if (g_ptr_array_find(doubt->nodes, node, NULL))
                return true;
    return false;
}

static bool is_told_already(const Diagnosis *diagnosis)
{
    FOR_EACH (const Finding, finding, diagnosis->findings)
        if (finding->severity >= SEVERITY_UNKNOWN)
            return true;
    return false;
}

/* A slight suspicion is most often noise. It is a finding only where a retest was due and did not
 * come, and nothing else keeps the run from passing. Its nodes do not pass in any case. */
static void report_doubts(Diagnosis *diagnosis, const char *why)
{
    bool tell_slight = diagnosis->run->thresholds.has_retests && !is_told_already(diagnosis);
    FOR_EACH_ITEM (const Doubt, doubt, diagnosis->doubts)
        tell_slight &= !doubt->gross;

    Finding *finding = NULL;
    FOR_EACH_ITEM (const Doubt, doubt, diagnosis->doubts) {
        bool is_due = wants_retest(diagnosis, doubt);
        if (doubt->lapses && !is_due)
            g_ptr_array_set_size(doubt->nodes, 0);
        if (!doubt->gross && !(is_due && tell_slight)) {
            const char *excuse = is_due ? "had no retest" : "was too noisy to judge";
            diagnosis_not_checked(diagnosis, doubt->probe, say("%s, but %s.", doubt->what, excuse));
            continue;
        }
        if (finding) {
            finding_detail(finding, "%s.", doubt->what);
        } else {
            finding = diagnosis_add(diagnosis, CODE_INCOMPLETE, SEVERITY_UNKNOWN, NULL);
            finding->probe = &probe_kinds[doubt->probe];
            finding->summary = say("%s, and retests did not settle it%s%s.", doubt->what,
                                   why ? ": " : "", why ? why : "");
            finding->advice =
                why ? "run it again." : "run it again, with a longer retest_time in [limits].";
        }
        FOR_EACH (const Node, node, doubt->nodes)
            hostlist_add(finding->hosts, node->host);
    }
}

void rule_unsettled(Diagnosis *diagnosis)
{
    const Run *run = diagnosis->run;
    const char *why = run_why_unfinished(run);
    doubt_untested_ports(diagnosis);
    report_doubts(diagnosis, why);
    if (!why || is_told_already(diagnosis) || !run->planned || run_planned(run, PROBE_STRICT))
        return;
    Finding *finding = diagnosis_add(diagnosis, CODE_INCOMPLETE, SEVERITY_UNKNOWN, NULL);
    finding->summary =
        say("The retests and the last reading of the counters are not whole: %s.", why);
    finding->advice = "run it again.";
}
