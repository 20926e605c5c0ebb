#include "diagnose/network/pairs.h"
#include "diagnose/rules/rules.h"

/* Bridges such as docker0 have one address everywhere on many healthy clusters. They are harmless
 * where MPI was told to keep off them, or was seen to do without TCP, or came through every step.
 */
static bool is_avoided(const Run *run, const Adapter *adapter, bool everywhere)
{
    if ((*run->tcp_interfaces && !adapter_is_listed(adapter, run->tcp_interfaces)) ||
        adapter_is_listed(adapter, run->tcp_excluded))
        return true;
    bool measured = false;
    bool tcp = false;
    bool broke = false;
    FOR_EACH (const Pair, pair, run->cluster->pairs) {
        measured |= pair->paths[TRANSPORT_MPI].reach == REACH_ALL;
        tcp |= pair->tcp;
        broke |= pair->paths[TRANSPORT_MPI].reach > REACH_ALL;
    }
    FOR_EACH (const Step, step, run->steps)
        broke |= step_broke(step) && step->nodes > 1 && !step->probe->without_mpi;
    return measured && (!tcp || (everywhere && !broke));
}

static void report(Diagnosis *diagnosis, const Adapter *adapter, GPtrArray *nodes)
{
    const Run *run = diagnosis->run;
    bool everywhere = nodes->len == run->cluster->nodes->len;
    bool avoided = is_avoided(run, adapter, everywhere);
    Finding *finding =
        diagnosis_add(diagnosis, CODE_DUPLICATE_ADDRESS, avoided ? SEVERITY_INFO : SEVERITY_WARN,
                      run_planned(run, PROBE_NODE));
    finding->summary =
        say("%s have the same address, %s on %s; %s.", say_nodes(nodes), adapter->address,
            adapter->name,
            avoided ? "it did MPI no harm here" : "an MPI that picks it connects to itself");
    put_text(finding->evidence, "address", adapter->address);
    put_text(finding->evidence, "interface", adapter->name);
    const Node *misled = NULL;
    FOR_EACH (const Node, node, nodes)
        misled = node_adapter_at(node, adapter->address) ? misled : node;
    if (misled)
        finding_detail(finding, "On %s it is an alias of the loopback interface.", misled->host);
    if (avoided)
        return;
    finding_locate(finding, nodes->len == 2 ? &(Place){PLACE_PAIR, .nodes = nodes}
                            : everywhere    ? &(Place){.kind = PLACE_EVERYWHERE}
                                            : &(Place){PLACE_NODE, .nodes = nodes});
    finding->advice = misled
                          ? say("remove the alias on %s.", misled->host)
                          : say("take %s down, or name the right interface in %s.", adapter->name,
                                strstr(run->library, "Open MPI") || !*run->library
                                    ? "OMPI_MCA_btl_tcp_if_include"
                                    : "UCX_NET_DEVICES or FI_TCP_IFACE");
    diagnosis_offer_cause(diagnosis, finding, CODES_OF_BROKEN_STEPS | CODE_BIT(CODE_DEAD_LINK),
                          HARMS_LINKS);
}

void rule_duplicate_address(Diagnosis *diagnosis)
{
    g_autoptr(GHashTable) owners =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GPtrArray) shared = g_ptr_array_new();
    FOR_EACH (Node, node, diagnosis->run->cluster->nodes) {
        FOR_EACH_ITEM (Adapter, adapter, node->before ? node->before->adapters : NULL) {
            if (adapter->rdma)
                continue;
            if (!g_hash_table_contains(owners, adapter->address))
                g_hash_table_insert(owners, (gpointer)adapter->address, g_ptr_array_new());
            GPtrArray *nodes = g_hash_table_lookup(owners, adapter->address);
            if (nodes->len && nodes->pdata[nodes->len - 1] == node)
                continue;
            g_ptr_array_add(nodes, node);
            if (nodes->len == 2)
                g_ptr_array_add(shared, adapter);
        }
    }
    /* Many nodes may share an alias on purpose, but not with another node's adapter. */
    FOR_EACH (Node, node, diagnosis->run->cluster->nodes) {
        FOR_EACH (const char, alias, node->before ? node->before->aliases : NULL) {
            GPtrArray *nodes = g_hash_table_lookup(owners, alias);
            if (!nodes || nodes->len > 1 || nodes->pdata[0] == node)
                continue;
            g_ptr_array_add(shared, (gpointer)node_adapter_at(nodes->pdata[0], alias));
            g_ptr_array_add(nodes, node);
            nodes_sort(nodes);
        }
    }
    FOR_EACH (const Adapter, adapter, shared)
        report(diagnosis, adapter, g_hash_table_lookup(owners, adapter->address));
}
