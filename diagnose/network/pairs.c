#include "diagnose/network/pairs.h"

#include "common/hostlist.h"
#include "common/words.h"
#include "diagnose/engine/partners.h"
#include "diagnose/network/inferred_links.h"
#include "diagnose/network/rails.h"

enum { KEPT_PAIRS = 16, MAX_RETESTED = 48 };

GArray *observations_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(Observation));
}

void observations_add(GArray *observations, const Pair *pair, bool failed)
{
    Observation observation = {pair, .failed = failed};
    g_array_append_val(observations, observation);
}

/* The rail that the pair was kept to, or else the only one that MPI uses. */
static const char *port_of(const Run *run, const Pair *pair)
{
    const Rail *sole = pair->paths[TRANSPORT_MPI].reach ? rails_sole(run) : NULL;
    return pair->rail ? pair->rail : sole && sole->role != RAIL_ASIDE ? sole->name : NULL;
}

Finding *pairs_add_finding(Diagnosis *diagnosis, Code code, Severity severity, ProbeId probe,
                           const Suspect *suspect, int passes)
{
    Finding *finding = diagnosis_add(diagnosis, code, severity, NULL);
    finding_locate(finding, &suspect->place);
    finding->place.port = port_of(diagnosis->run, suspect_pair(suspect, 0));
    finding->probe = &probe_kinds[probe];
    finding->of_pairs = true;
    put_text(finding->evidence, suspect->place.name ? "switch" : "side",
             suspect->place.name
                 ? suspect->place.name
                 : (const char *[]){"both", "sending", "receiving"}[suspect->place.side]);
    put_int(finding->evidence, "bad_pairs", suspect->failures->len);
    put_int(finding->evidence, "good_pairs", passes);
    for (guint i = 0; i < MIN(suspect->failures->len, KEPT_PAIRS); i++) {
        Value *ends = put_list(put_list(finding->evidence, "pairs"), NULL);
        put_text(ends, NULL, suspect_pair(suspect, i)->a->host);
        put_text(ends, NULL, suspect_pair(suspect, i)->b->host);
    }
    const Pair *first = suspect_pair(suspect, 0);
    int by_sockets = first->reach > REACH_ALL ? first->paths[TRANSPORT_SOCKETS].first_failure : 0;
    int since = ((const Observation *)suspect->failures->pdata[0])->step;
    FOR_EACH (const Step, step, run_steps_on(diagnosis->run, first->rail))
        if ((step->kind == STEP_SWEEP || step->rail) && step->ranks && step->id >= since &&
            (step->probe->id == PROBE_LINKS || step->id == by_sockets) &&
            nodes_contain(step->members, first->a) && nodes_contain(step->members, first->b))
            finding_add_step(finding, step->id);
    return finding;
}

static const char *say_groups(const GPtrArray *groups)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < groups->len; i++) {
        g_autoptr(GPtrArray) hosts = nodes_hosts(groups->pdata[i]);
        g_string_append_printf(text, "%s%s",
                               !i                    ? ""
                               : i + 1 < groups->len ? ", "
                                                     : " and ",
                               say_hosts(hosts));
    }
    return intern(text->str);
}

static const char *say_place(const Suspect *suspect)
{
    const Place *place = &suspect->place;
    const char *host = place->nodes ? ((const Node *)place->nodes->pdata[0])->host : "";
    switch (place->kind) {
    case PLACE_PAIR:
        return say("between %s and %s", suspect_pair(suspect, 0)->a->host,
                   suspect_pair(suspect, 0)->b->host);
    case PLACE_NODE:
        return say("between %s and %u of its peers", host, suspect->failures->len);
    case PLACE_SWITCH:
        return say("to and from the nodes on switch %s", place->name);
    case PLACE_UPLINK:
        return say("between switch %s and the rest of the network", place->name);
    case PLACE_CUT:
        return say("between the groups %s", say_groups(place->groups));
    default:
        return say("between any two nodes (%u pair%s)", suspect->failures->len,
                   plural(suspect->failures->len));
    }
}

const char *say_suspect(const Suspect *suspect)
{
    const char *rail = suspect_pair(suspect, 0)->rail;
    return rail ? say("on %s %s", rail, say_place(suspect)) : say_place(suspect);
}

const Pair *pairs_choose_for_retest(Diagnosis *diagnosis, const Suspect *suspect)
{
    FOR_EACH (const Observation, failure, suspect->failures) {
        const Node *ends[] = {failure->pair->a, failure->pair->b};
        bool usable = true;
        for (int end = 0; end < 2; end++)
            usable &= !ends[end]->lost && !standing_of(diagnosis, ends[end])->cannot_run;
        if (usable)
            return failure->pair;
    }
    return NULL;
}

bool pairs_ask_for_sockets(Diagnosis *diagnosis)
{
    Experiment experiment = {&probe_kinds[PROBE_NODE], NULL, "part=sockets",
                             .expects_failure = true};
    const Run *run = diagnosis->run;
    FOR_EACH (const Step, step, run->steps)
        if (same(step->argument, experiment.argument))
            return false;
    experiment.nodes = g_ptr_array_new();
    FOR_EACH (const Step, step, run->steps)
        FOR_EACH (Node, node, step->kind == STEP_SWEEP && step->ranks ? step->members : NULL)
            if (!node->down && !standing_of(diagnosis, node)->cannot_run &&
                !standing_of(diagnosis, node)->absence_explained)
                g_ptr_array_add(experiment.nodes, node);
    return diagnosis_ask(diagnosis, experiment, 1);
}

bool pairs_ask_again(Diagnosis *diagnosis, const Pair *pair)
{
    ProbeId probe = run_planned(diagnosis->run, PROBE_LINKS) ? PROBE_LINKS : PROBE_NODE;
    return pair && diagnosis->experiments->len < MAX_RETESTED &&
           diagnosis_ask(diagnosis,
                         (Experiment){&probe_kinds[probe], nodes_of(pair->a, pair->b),
                                      .rail = pair->rail, .expects_failure = true},
                         1);
}

/* By retests of just one of its pairs. Across a dead link, such a step may not even start; but one
 * that a rank broke by itself says nothing of the link. */
static Retested pairs_retested(const Run *run, const Suspect *suspect)
{
    Retested result = {.passed_without = true};
    const char *rail = suspect_pair(suspect, 0)->rail;
    FOR_EACH (const Step, step, run_steps_on(run, rail)) {
        const Pair *pair = step->kind == STEP_RETEST && step->members->len == 2 && !step->parent
                               ? cluster_find_pair(run_links_on(run, rail), step->members->pdata[0],
                                                   step->members->pdata[1])
                               : NULL;
        FOR_EACH (const Observation, failure, pair ? suspect->failures : NULL) {
            if (failure->pair != pair || step->id <= failure->step)
                continue;
            const Path *path =
                &pair->paths[step->probe->without_mpi ? TRANSPORT_SOCKETS : TRANSPORT_MPI];
            bool passed = path->last_pass == step->id;
            result.failed_again |=
                path->last_failure == step->id || (!passed && step_only_waited(step));
            result.passed_again |= path->last_pass >= step->id;
        }
    }
    return result;
}

void pairs_list_groups(Finding *finding, const Run *run, const Place *place)
{
    finding->groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    FOR_EACH (const GPtrArray, group, place->groups)
        g_ptr_array_add(finding->groups, nodes_hosts(group));
    if (place->kind == PLACE_UPLINK) {
        g_autoptr(GPtrArray) all = nodes_hosts(run->cluster->nodes);
        g_ptr_array_add(finding->groups, hostlist_without(all, finding->hosts));
        g_ptr_array_add(finding->groups, hostlist_copy(finding->hosts));
    }
    g_ptr_array_set_size(finding->hosts, 0);
}

static bool pass_small_only(const Suspect *suspect)
{
    FOR_EACH (const Observation, failure, suspect->failures)
        if (failure->pair->reach == REACH_SMALL_ONLY)
            return true;
    return false;
}

static const char *say_other_pairs(int passes)
{
    return passes == 1 ? "; the other pair is healthy"
           : passes    ? say("; the other %d pairs are healthy", passes)
                       : "";
}

static Code code_of_unreachable(const Suspect *suspect)
{
    PlaceKind kind = suspect->place.kind;
    if (pass_small_only(suspect))
        return CODE_SIZE_BLACKHOLE;
    if (kind == PLACE_CUT || kind == PLACE_UPLINK)
        return CODE_SPLIT_NETWORK;
    return suspect_pair(suspect, 0)->rail && kind != PLACE_PAIR ? CODE_PORT_DOWN : CODE_DEAD_LINK;
}

Finding *pairs_report_unreachable(Diagnosis *diagnosis, const Suspect *suspect, int passes,
                                  Severity severity, bool own_fault)
{
    const Pair *first = suspect_pair(suspect, 0);
    Code code = code_of_unreachable(suspect);
    ProbeId probe = first->paths[TRANSPORT_MPI].reach > REACH_ALL ? PROBE_LINKS : PROBE_NODE;
    Finding *finding = pairs_add_finding(diagnosis, code, severity, probe, suspect, passes);
    if (code == CODE_SPLIT_NETWORK || (suspect->place.kind == PLACE_CUT && !first->rail))
        pairs_list_groups(finding, diagnosis->run, &suspect->place);
    finding->summary = say(
        "%s %s%s%s.", code == CODE_SIZE_BLACKHOLE ? "Only small messages pass" : "Nothing passes",
        say_suspect(suspect), first->rail ? ", though the ports are up" : "",
        say_other_pairs(passes));
    finding_conclude(finding, pairs_retested(diagnosis->run, suspect), own_fault);
    if (!finding->retest)
        pairs_ask_again(diagnosis, pairs_choose_for_retest(diagnosis, suspect));
    partners_avoid(diagnosis, &suspect->place);
    return finding;
}
