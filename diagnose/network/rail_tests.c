/* Which tests the rails still need. */
#include "common/words.h"
#include "diagnose/engine/partners.h"
#include "diagnose/network/rails.h"

enum { MAX_GROUPS = 48, MAX_STEPS_OF_RAIL = 200, PAIRS_OF_SUSPECT = 3 };

static bool ask_on(Diagnosis *diagnosis, const char *rail, GPtrArray *nodes, bool first)
{
    return nodes->len > 1 &&
           diagnosis_ask(diagnosis,
                         (Experiment){&probe_kinds[PROBE_LINKS], g_ptr_array_ref(nodes),
                                      .rail = rail, .first = first, .alone = first},
                         1);
}

static bool can_test(const Diagnosis *diagnosis, const Rail *rail, const Node *node)
{
    return nodes_contain(rail->members, node) && !node->lost &&
           !standing_of(diagnosis, node)->cannot_run;
}

static GPtrArray *list_testable(const Diagnosis *diagnosis, const Rail *rail, const Step *like)
{
    GPtrArray *nodes = g_ptr_array_new();
    FOR_EACH (Node, node, rail->members)
        if (nodes_contain(like->planned, node) && can_test(diagnosis, rail, node))
            g_ptr_array_add(nodes, node);
    return nodes;
}

GPtrArray *rails_list_unproven(const Rail *rail, const GPtrArray *nodes)
{
    g_autofree bool *passed = g_new0(bool, rail->links->nodes->len + 1);
    FOR_EACH (const Pair, pair, rail->links->pairs)
        if (pair->speeds[PAIR_OUT].best > 0 || pair->speeds[PAIR_BACK].best > 0)
            passed[pair->a->index] = passed[pair->b->index] = true;
    GPtrArray *unproven = g_ptr_array_new();
    FOR_EACH (Node, node, nodes)
        if (!passed[node->index])
            g_ptr_array_add(unproven, node);
    return unproven;
}

/* First all nodes that can work together; where that breaks too, small groups side by side. */
static void ask_for_the_rest(Diagnosis *diagnosis, const Rail *rail, const GPtrArray *nodes)
{
    g_autoptr(GPtrArray) owed = rails_list_unproven(rail, nodes);
    g_autoptr(GPtrArray) wholes = partners_groups(diagnosis, nodes, 1);
    bool asked = false;
    FOR_EACH (GPtrArray, group, wholes)
        if (place_is_among(&(Place){PLACE_NODE, .nodes = owed}, group))
            asked |= ask_on(diagnosis, rail->name, group, false);
    g_autoptr(GPtrArray) parts = asked ? NULL : partners_groups(diagnosis, owed, MAX_GROUPS);
    FOR_EACH (GPtrArray, group, parts)
        ask_on(diagnosis, rail->name, group, false);
}

static bool mpi_works_somewhere(const Run *run)
{
    bool works = cluster_has_pass(run->cluster);
    FOR_EACH (const Rail, rail, run->rails)
        works |= cluster_has_pass(rail->links);
    return works;
}

bool rails_wants_own_test(const Run *run, const Rail *rail)
{
    return rail->role != RAIL_ASIDE && rail->members->len > 1 && rail != rails_sole(run);
}

void rails_ask(Diagnosis *diagnosis)
{
    const Run *run = diagnosis->run;
    const Step *like = run_planned(run, PROBE_LINKS);
    if (!like || like->nodes < 2 || like->outcome == OUTCOME_SINGLETONS)
        return;
    FOR_EACH (const Rail, rail, run->rails) {
        if (!rails_wants_own_test(run, rail))
            continue;
        g_autoptr(GPtrArray) nodes = list_testable(diagnosis, rail, like);
        if (!rail->steps->len)
            ask_on(diagnosis, rail->name, nodes, true);
        else if (rail_was_obeyed(rail) && !rail->given_up && mpi_works_somewhere(run) &&
                 rail->steps->len < MAX_STEPS_OF_RAIL)
            ask_for_the_rest(diagnosis, rail, nodes);
    }
}

void rails_ask_for_suspect(Diagnosis *diagnosis, const Suspect *suspect)
{
    const Run *run = diagnosis->run;
    FOR_EACH (const Rail, rail, place_is_narrow(&suspect->place) ? run->rails : NULL) {
        g_autoptr(GPtrArray) nodes = g_ptr_array_new();
        bool tried = !rail_is_tested(rail);
        FOR_EACH (const Observation, failure, suspect->failures) {
            Node *a = failure->pair->a;
            Node *b = failure->pair->b;
            const Pair *known = cluster_find_pair(rail->links, a, b);
            tried |= known && known->paths[TRANSPORT_MPI].reach;
            if (nodes->len < 2 * PAIRS_OF_SUSPECT && can_test(diagnosis, rail, a) &&
                can_test(diagnosis, rail, b)) {
                g_ptr_array_add(nodes, a);
                g_ptr_array_add(nodes, b);
            }
        }
        if (!tried)
            ask_on(diagnosis, rail->name, nodes, false);
    }
}

void rails_try_tcp(Diagnosis *diagnosis, Finding *finding, const Pair *pair)
{
    const char *name = finding->place.port;
    const Adapter *port = name && pair ? node_adapter_named(pair->a, name) : NULL;
    const Adapter *other = port ? node_adapter_named(pair->b, name) : NULL;
    if (!other || !port->interface || !port->address || !other->address ||
        other->interface != port->interface)
        return;
    g_autoptr(GPtrArray) ends = nodes_of(pair->a, pair->b);
    const Pair *over_tcp =
        cluster_find_pair(run_links_on(diagnosis->run, port->interface), pair->a, pair->b);
    if (!over_tcp || !over_tcp->tcp) {
        diagnosis_ask(diagnosis,
                      (Experiment){&probe_kinds[PROBE_LINKS], g_ptr_array_ref(ends),
                                   .rail = port->interface, .expects_failure = true},
                      1);
        return;
    }
    finding_detail(finding,
                   "Only RDMA is blocked: TCP passes between %s and %s over the same port, as %s.",
                   pair->a->host, pair->b->host, port->interface);
    put_flag(finding->evidence, "tcp_passes_on_port", true);
    finding->advice = port->dedicated
                          ? "compare the partition keys and service levels that MPI and IP use."
                          : "check that filters let UDP port 4791 through, and compare the GID "
                            "index, MTU and priority flow control of both ends and the switches.";
}
