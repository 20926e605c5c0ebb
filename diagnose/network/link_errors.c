#include "diagnose/engine/tuning.h"
#include "diagnose/network/pairs.h"
#include "diagnose/network/rails.h"
#include "diagnose/rules/rules.h"

/* The path that shows a loss, or NULL. Plain sockets say nothing of an MPI that uses no TCP.
 * Their count is of both directions, of which one may be lossy. */
static const Path *loss_of(const Pair *pair, double share, bool sockets_count)
{
    const Path *mpi = &pair->paths[TRANSPORT_MPI];
    const Path *sockets = &pair->paths[TRANSPORT_SOCKETS];
    if ((pair->tcp || pair->rdma) && mpi->retransmits >= MIN_RETRANSMITS &&
        (double)mpi->retransmits > share * (double)mpi->segments)
        return mpi;
    return sockets_count && (pair->tcp || mpi->reach != REACH_ALL) &&
                   sockets->retransmits >= MIN_TRICKLE_RETRANSMITS &&
                   (double)sockets->retransmits > share * (double)sockets->segments / 2
               ? sockets
               : NULL;
}

static void report_loss(Diagnosis *diagnosis, const Suspect *suspect, int passes)
{
    const Run *run = diagnosis->run;
    const Pair *first = suspect_pair(suspect, 0);
    bool by_rdma = first->rdma && !first->tcp;
    Path sum = {0};
    FOR_EACH (const Observation, failure, suspect->failures) {
        const Path *loss = loss_of(failure->pair, run->thresholds.retransmit_share, true);
        sum.segments += loss->segments;
        sum.retransmits += loss->retransmits;
        for (Transport transport = 0; transport < TRANSPORTS; transport++) {
            sum.retransmits_on_retest += failure->pair->paths[transport].retransmits_on_retest;
            sum.retests += failure->pair->paths[transport].retests;
        }
    }
    Finding *finding = pairs_add_finding(diagnosis, CODE_LINK_ERRORS, SEVERITY_WARN,
                                         run_planned(run, PROBE_LINKS) ? PROBE_LINKS : PROBE_NODE,
                                         suspect, passes);
    finding->summary =
        say(by_rdma ? "Packets are lost %s: RDMA ports counted retries for %s%% of them."
                    : "Packets are lost %s: TCP sent %s%% of its segments again.",
            say_suspect(suspect),
            say_number(100.0 * (double)sum.retransmits / (double)MAX(sum.segments, 1)));
    finding->advice = "read the error and drop counters of the switch ports, and reseat or replace "
                      "the cable.";
    put_int(finding->evidence, "segments", sum.segments);
    put_int(finding->evidence, "retransmits", sum.retransmits);
    const Pair *pair = pairs_choose_for_retest(diagnosis, suspect);
    if (sum.retests) {
        bool again = sum.retransmits_on_retest >= MIN_TRICKLE_RETRANSMITS / 2;
        bool of_fabric = !first->rail || run_rail(run, first->rail)->role == RAIL_FABRIC;
        finding_conclude(finding, (Retested){again, !again, true}, !by_rdma && of_fabric);
    } else if (pair) {
        bool of_mpi =
            loss_of(pair, run->thresholds.retransmit_share, true) == &pair->paths[TRANSPORT_MPI];
        diagnosis_ask(diagnosis,
                      (Experiment){&probe_kinds[of_mpi ? PROBE_LINKS : PROBE_NODE],
                                   .nodes = nodes_of(pair->a, pair->b), .rail = pair->rail},
                      1);
    }
    rails_offer_cause(diagnosis, finding, first->rail,
                      CODE_BIT(CODE_HANG) | CODE_BIT(CODE_SLOW_LINK) | CODE_BIT(CODE_STRAGGLER) |
                          CODE_BIT(CODE_LINK_ERRORS));
    if (!first->rail)
        diagnosis_offer_effect(diagnosis, finding);
}

/* A few retransmits neither accuse a pair nor speak for its nodes. Returns whether any is lossy. */
static bool check_pairs(Diagnosis *diagnosis, const Cluster *links)
{
    const Run *run = diagnosis->run;
    bool measured = false;
    bool tcp = false;
    FOR_EACH (const Pair, pair, links->pairs) {
        measured |= pair->paths[TRANSPORT_MPI].last_pass > 0;
        tcp |= pair->tcp;
    }
    g_autoptr(GArray) observations = observations_new();
    FOR_EACH (const Pair, pair, links->pairs) {
        const Path *sockets = &pair->paths[TRANSPORT_SOCKETS];
        if (loss_of(pair, run->thresholds.retransmit_share, tcp || !measured))
            observations_add(observations, pair, true);
        else if (sockets->segments
                     ? sockets->retransmits < 2
                     : (pair->tcp || pair->rdma) && pair->paths[TRANSPORT_MPI].retransmits < 2)
            observations_add(observations, pair, false);
    }
    g_auto(Location) location = locate(links, observations, NULL);
    FOR_EACH (const Suspect, suspect, location.suspects)
        report_loss(diagnosis, suspect, location.passes);
    return location.suspects->len;
}

/* Without the links probe, only each node's total is known, and every sender to a lossy node has
 * a high one. So nobody is singled out. */
static void check_totals(Diagnosis *diagnosis)
{
    const Run *run = diagnosis->run;
    double share = run->thresholds.retransmit_share;
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    FOR_EACH (Node, node, run->cluster->nodes)
        if (node->before && node->after &&
            node->after->tcp_retransmits - node->before->tcp_retransmits >
                MAX(5 * MIN_RETRANSMITS,
                    share * (node->after->tcp_segments - node->before->tcp_segments)))
            g_ptr_array_add(nodes, node);
    if (!nodes->len)
        return;
    Finding *finding = diagnosis_add(diagnosis, CODE_LINK_ERRORS, SEVERITY_WARN, NULL);
    g_autoptr(GPtrArray) all = nodes_hosts(run->cluster->nodes);
    finding->probe = &probe_kinds[PROBE_NODE];
    finding->summary = say("%s sent more than %g%% of their TCP segments again during the run.",
                           say_nodes(nodes), 100 * share);
    finding->advice = say("find the link: %s", say_probe_command(run, "links", all));
    diagnosis_offer_effect(diagnosis, finding);
}

void rule_link_errors(Diagnosis *diagnosis)
{
    const Run *run = diagnosis->run;
    FOR_EACH (const Rail, rail, run->rails)
        if (rail_is_tested(rail))
            check_pairs(diagnosis, rail->links);
    bool lossy = check_pairs(diagnosis, run->cluster);
    if (!lossy && !run_planned(run, PROBE_LINKS) && run->cluster->nodes->len > 1)
        check_totals(diagnosis);
}
