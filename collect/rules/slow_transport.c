#include "collect/phrases.h"
#include "collect/rules/rules.h"

static const char *transport_settings(const Run *run)
{
    const char *library = run_library(run);
    return strstr(library, "Open MPI") ? "OMPI_MCA_btl, OMPI_MCA_pml and UCX_TLS"
           : strstr(library, "Intel")  ? "I_MPI_FABRICS and FI_PROVIDER"
                                       : "MPIR_CVAR_NOLOCAL, UCX_TLS and FI_PROVIDER";
}

static void check_within_nodes(Judge *judge)
{
    Finding *finding = NULL;
    FOR_EACH (const Node, node, judge->cluster->nodes) {
        if (!node->inner_tcp_step)
            continue;
        if (!finding)
            finding = judge_add(judge, "slow-transport", SEVERITY_WARN,
                                run_step(judge->run, node->inner_tcp_step));
        finding_suspect(finding, node->host, -1);
    }
    if (!finding)
        return;
    finding->summary =
        say("Ranks within %s talk over TCP, not through shared memory.", say_hosts(finding->hosts));
    finding->advice = say("see that %s allow shared memory, and that /dev/shm has room.",
                          transport_settings(judge->run));
}

/* INIT and ARMED ports have a cable and a peer, and lack only a subnet manager. */
static int count_ports(const Node *node, const char *states)
{
    const json_t *ports = json_object_get(node->before, "ports");
    int count = 0;
    for (size_t i = 0; i < json_array_size(ports); i++)
        count += strstr(states, say(" %s ", field_text(json_array_get(ports, i), "state"))) != NULL;
    return count;
}

static PairVerdict test_transport(const Pair *pair, const void *unused)
{
    (void)unused;
    const char *cabled = " ACTIVE INIT ARMED ";
    if (pair->mpi != REACH_ALL || !count_ports(pair->a, cabled) || !count_ports(pair->b, cabled))
        return PAIR_UNKNOWN;
    return pair->tcp ? PAIR_BAD : PAIR_GOOD;
}

static void check_between_nodes(Judge *judge)
{
    g_autoptr(GPtrArray) culprits = culprits_find(judge->cluster, test_transport, NULL);
    for (guint i = 0; i < MIN(culprits->len, MAX_CULPRITS); i++) {
        const Culprit *culprit = culprits->pdata[i];
        const Pair *first = culprit->pairs->pdata[0];
        bool active = node_active_ports(first->a) && node_active_ports(first->b);
        Finding *finding = judge_add_culprit(judge, "slow-transport", SEVERITY_WARN, culprit);
        finding->probe = "links";
        finding->summary =
            say("MPI uses TCP %s, though they have %s.", say_culprit(culprit),
                active ? "active RDMA ports" : "cabled RDMA ports, which are not active");
        finding->advice =
            active ? say("see that %s allow the fabric, and that the library was built for it.",
                         transport_settings(judge->run))
                   : "check that a subnet manager runs.";
    }
    g_autoptr(GPtrArray) down = g_ptr_array_new();
    FOR_EACH (const Node, node, judge->cluster->nodes)
        if (count_ports(node, " DOWN ") && !count_ports(node, " ACTIVE INIT ARMED "))
            hostlist_add(down, node->host);
    if (down->len)
        judge_not_checked(judge, "links", say("RDMA on %s: all ports are down.", say_hosts(down)));
}

void rule_slow_transport(Judge *judge)
{
    check_within_nodes(judge);
    check_between_nodes(judge);
}
