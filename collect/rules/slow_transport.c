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

static void check_between_nodes(Judge *judge)
{
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    FOR_EACH (const Pair, pair, judge->cluster->pairs) {
        if (pair->tcp && node_active_ports(pair->a) && node_active_ports(pair->b)) {
            hostlist_add(hosts, pair->a->host);
            hostlist_add(hosts, pair->b->host);
        }
    }
    if (!hosts->len)
        return;
    Finding *finding = judge_add(judge, "slow-transport", SEVERITY_WARN, NULL);
    finding->probe = "links";
    FOR_EACH (const char, host, hosts)
        finding_suspect(finding, host, -1);
    finding->summary =
        say("MPI uses TCP among %s, though they have active RDMA ports.", say_hosts(hosts));
    finding->advice = say("see that %s allow the fabric, and that the library was built for it.",
                          transport_settings(judge->run));
}

void rule_slow_transport(Judge *judge)
{
    check_within_nodes(judge);
    check_between_nodes(judge);
}
