/* A port that is down where its peers' are up, and what fails on one rail alone. */
#include "diagnose/engine/partners.h"
#include "diagnose/network/inferred_links.h"
#include "diagnose/network/pairs.h"
#include "diagnose/network/rails.h"
#include "diagnose/rules/rules.h"

#define CODES_OF_DEAD_PORTS                                                                        \
    (CODES_OF_BROKEN_STEPS | CODE_BIT(CODE_DEAD_LINK) | CODE_BIT(CODE_SIZE_BLACKHOLE) |            \
     CODE_BIT(CODE_LINK_ERRORS) | CODE_BIT(CODE_SLOW_TRANSPORT) | CODE_BIT(CODE_SLOW_LINK))

static Severity severity_on(const Rail *rail)
{
    return rail->role == RAIL_FABRIC ? SEVERITY_FAIL : SEVERITY_WARN;
}

static int count_active(const Node *node, bool rdma)
{
    int count = 0;
    FOR_EACH_ITEM (const Adapter, adapter, node->before->adapters)
        count += adapter->rdma == rdma && adapter->state == PORT_ACTIVE && !adapter->is_virtual;
    return count;
}

/* A node that has as many as its peer has merely named them otherwise. */
static bool lacks(const Node *node, const Node *peer, const Rail *rail)
{
    bool rdma = rail->port->rdma;
    return node->before && node->kind == peer->kind && !nodes_contain(rail->members, node) &&
           count_active(node, rdma) < count_active(peer, rdma);
}

static void report_state(Diagnosis *diagnosis, const Rail *rail, GPtrArray *nodes, guint up)
{
    const Run *run = diagnosis->run;
    const Adapter *port = node_adapter_named(nodes->pdata[0], rail->name);
    bool waits = port && port->state == PORT_WAITING;
    Finding *finding = diagnosis_add(diagnosis, CODE_PORT_DOWN, severity_on(rail),
                                     run_planned(run, PROBE_NODE) ? run_planned(run, PROBE_NODE)
                                                                  : run_planned(run, PROBE_LINKS));
    finding_locate(finding, &(Place){PLACE_NODE, .nodes = nodes, .port = rail->name});
    finding->summary =
        say("On %s, %s %s, but on %u comparable node%s it is up.", say_nodes(nodes), rail->name,
            waits              ? "has a link and is not active"
            : port             ? "is down"
            : rail->port->rdma ? "is missing"
                               : "is missing, down or without an address",
            up, plural(up));
    finding->advice = waits  ? "read the subnet manager's log for that port."
                      : port ? "check its cable and its switch port."
                             : "check the kernel log, the driver and the node's network set-up.";
    put_int(finding->evidence, "peers_up", up);
    rails_offer_cause(diagnosis, finding, rail->name, CODES_OF_DEAD_PORTS);
}

/* Where half or more lack it, it may never have been meant for them. */
static void compare_states(Diagnosis *diagnosis, const Rail *rail, const Node *peer)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    guint up = 0;
    FOR_EACH (Node, node, diagnosis->run->cluster->nodes)
        if (lacks(node, peer, rail))
            g_ptr_array_add(nodes, node);
    FOR_EACH (const Node, node, rail->members)
        up += node->kind == peer->kind;
    if (!nodes->len)
        return;
    bool fitted = !rail->port->rdma || node_adapter_named(nodes->pdata[0], rail->name);
    bool wanted = rail->role >= RAIL_TWIN || rail->port->dedicated;
    if (rail->role != RAIL_ASIDE && (up > nodes->len || (up == nodes->len && wanted && fitted)))
        report_state(diagnosis, rail, nodes, up);
    else
        diagnosis_not_checked(
            diagnosis, PROBE_LINKS,
            say("%s on %s: it is up only on others, and may not be meant for MPI.", rail->name,
                say_nodes(nodes)));
}

static void check_states(Diagnosis *diagnosis, const Rail *rail)
{
    g_autoptr(GHashTable) kinds = g_hash_table_new(NULL, NULL);
    bool matters = rail->role >= RAIL_TWIN || cluster_has_pass(rail->links) ||
                   (rail->port && rail->port->rdma);
    FOR_EACH (const Node, node, matters ? rail->members : NULL)
        if (g_hash_table_add(kinds, (gpointer)node->kind))
            compare_states(diagnosis, rail, node);
}

/* A step of two nodes is a test of their pair, also where it broke before it could say so. If no
 * step got through MPI_Init, it may be the library that cannot use the rail. */
static void note_broken_pairs(const Diagnosis *diagnosis, const Rail *rail)
{
    bool usable = false;
    FOR_EACH (const Step, step, rail->steps)
        FOR_EACH_RANK (rank, step)
            usable |= rank->world_size > 0;
    FOR_EACH (const Step, step, usable ? rail->steps : NULL) {
        Node *const *ends = (Node *const *)step->members->pdata;
        if (step->members->len != 2 || !step_only_waited(step) || step->lost->len)
            continue;
        const Pair *elsewhere = cluster_find_pair(diagnosis->run->cluster, ends[0], ends[1]);
        bool runs = elsewhere && elsewhere->paths[TRANSPORT_MPI].last_pass;
        FOR_EACH (const Rail, other, diagnosis->run->rails) {
            elsewhere = cluster_find_pair(other->links, ends[0], ends[1]);
            runs |= other != rail && elsewhere && elsewhere->paths[TRANSPORT_MPI].last_pass;
        }
        Pair *pair = runs ? cluster_pair(rail->links, ends[0], ends[1]) : NULL;
        const Path *path = pair ? &pair->paths[TRANSPORT_MPI] : NULL;
        if (path && path->last_pass != step->id && path->reach != REACH_SMALL_ONLY)
            pair_note(pair, TRANSPORT_MPI, ends[0], REACH_NOTHING, step->id);
    }
}

static bool all_pairs_fail_on(const Cluster *links, const Suspect *suspect)
{
    FOR_EACH (const Observation, failure, suspect->failures) {
        const Pair *pair = cluster_find_pair(links, failure->pair->a, failure->pair->b);
        if (!pair || pair->paths[TRANSPORT_MPI].reach <= REACH_ALL)
            return false;
    }
    return true;
}

/* Whether the same pairs fail on these links, or the node or the pair failed and never passed. */
static bool fails_on(const Cluster *links, const Suspect *suspect)
{
    if (all_pairs_fail_on(links, suspect))
        return true;
    const Pair *first = suspect_pair(suspect, 0);
    bool fails = false;
    FOR_EACH (const Pair, pair, links->pairs) {
        Reach reach = pair->paths[TRANSPORT_MPI].reach;
        if (suspect->place.kind == PLACE_NODE
                ? !place_holds(&suspect->place, pair->a) && !place_holds(&suspect->place, pair->b)
                : pair->a != first->a || pair->b != first->b)
            continue;
        if (reach == REACH_ALL)
            return false;
        fails |= reach > REACH_ALL;
    }
    return fails;
}

/* What fails on every rail, and where MPI chooses, is no one port's fault. */
static bool is_common(const Run *run, const Suspect *suspect)
{
    int rails = 0;
    FOR_EACH (const Rail, rail, run->rails) {
        if (rail_is_tested(rail) && !fails_on(rail->links, suspect))
            return false;
        rails += rail_is_tested(rail);
    }
    return rails > 1 && fails_on(run->cluster, suspect);
}

/* On nodes of another kind, a port of the same name may lead to another network. */
static GArray *observe(const Rail *rail)
{
    bool joins_kinds = false;
    FOR_EACH (const Pair, pair, rail->links->pairs)
        joins_kinds |= pair->a->kind != pair->b->kind && pair->paths[TRANSPORT_MPI].last_pass;
    GArray *observations = observations_new();
    FOR_EACH (Pair, pair, rail->links->pairs) {
        const Path *path = &pair->paths[TRANSPORT_MPI];
        pair->reach = path->reach;
        Observation observation = {pair, .failed = path->reach > REACH_ALL};
        observation.step = observation.failed ? path->first_failure : path->last_pass;
        if (observation.step && !pair->a->down && !pair->b->down &&
            (joins_kinds || pair->a->kind == pair->b->kind || rail->used))
            g_array_append_val(observations, observation);
    }
    return observations;
}

static const char *advise(const Finding *finding)
{
    if (finding->code == CODE_SIZE_BLACKHOLE)
        return "compare the MTU of those ports with that of the switch ports.";
    if (finding->place.kind == PLACE_NODE)
        return "check that port's switch port, VLAN or partition, and filters.";
    if (finding->place.kind == PLACE_EVERYWHERE)
        return "check that rail's switches and subnet manager. If it is not meant for MPI, list "
               "those that are in rails under [network].";
    return "check the routes and filters of that rail.";
}

static void report_failure(Diagnosis *diagnosis, const Rail *rail, const Suspect *suspect,
                           int passes)
{
    Finding *finding = pairs_report_unreachable(diagnosis, suspect, passes, severity_on(rail),
                                                rail->role == RAIL_FABRIC);
    finding->advice = advise(finding);
    rails_try_tcp(diagnosis, finding, pairs_choose_for_retest(diagnosis, suspect));
    CodeSet of_wide_places = place_is_narrow(&suspect->place) ? 0 : CODE_BIT(CODE_SPLIT_NETWORK);
    rails_offer_cause(diagnosis, finding, rail->name, CODES_OF_DEAD_PORTS | of_wide_places);
}

static void check_traffic(Diagnosis *diagnosis, Rail *rail)
{
    const Step *own_choice = run_planned(diagnosis->run, PROBE_LINKS);
    note_broken_pairs(diagnosis, rail);
    g_autoptr(GArray) observations = observe(rail);
    g_auto(Location) location = locate(rail->links, observations, NULL);
    const Suspect *first = location.suspects->len ? location.suspects->pdata[0] : NULL;
    rail->given_up = first && first->place.kind == PLACE_EVERYWHERE;
    /* Nodes may well have no way to each other on a network for storage. */
    if (!location.passes && rail->role < RAIL_TWIN && !(own_choice && step_broke(own_choice)))
        return;
    FOR_EACH (const Suspect, suspect, location.suspects)
        if (!is_common(diagnosis->run, suspect))
            report_failure(diagnosis, rail, suspect, location.passes);
}

void rule_port_down(Diagnosis *diagnosis)
{
    /* By index: a retest over TCP adds a rail. */
    for (guint i = 0; i < diagnosis->run->rails->len; i++) {
        Rail *rail = diagnosis->run->rails->pdata[i];
        check_states(diagnosis, rail);
        if (rail_is_tested(rail))
            check_traffic(diagnosis, rail);
    }
}
