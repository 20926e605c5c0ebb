#include "collect/phrases.h"
#include "collect/rules/rules.h"

/* Bridges such as docker0 have one address everywhere on many healthy clusters. They are harmless
 * where MPI was told to keep off them, or was seen to do without TCP, or came through every step.
 */
static bool is_avoided(const Judge *judge, const char *interface, bool everywhere)
{
    g_autoptr(json_t) env = run_mpi_settings(judge->run);
    const char *included = field_text(env, "OMPI_MCA_btl_tcp_if_include");
    if ((*included && !strstr(included, interface)) ||
        strstr(field_text(env, "OMPI_MCA_btl_tcp_if_exclude"), interface))
        return true;
    bool measured = false;
    bool tcp = false;
    bool broke = false;
    FOR_EACH (const Pair, pair, judge->cluster->pairs) {
        measured |= pair->mpi == REACH_ALL;
        tcp |= pair->tcp;
        broke |= pair->mpi > REACH_ALL || pair->a->mpi_bad;
    }
    return measured && (!tcp || (everywhere && !broke));
}

static void report(Judge *judge, const char *address, const char *interface, const GPtrArray *hosts)
{
    bool avoided = is_avoided(judge, interface, hosts->len == judge->cluster->nodes->len);
    Finding *finding =
        judge_add(judge, "duplicate-address", avoided ? SEVERITY_INFO : SEVERITY_WARN,
                  run_planned(judge->run, "node"));
    for (guint i = 0; !avoided && i < hosts->len; i++)
        finding_suspect(finding, hosts->pdata[i], -1);
    finding->summary =
        say("%s have the same address, %s on %s; %s.", say_hosts(hosts), address, interface,
            avoided ? "it did MPI no harm here" : "an MPI that picks it connects to itself");
    set_text(finding->evidence, "address", address);
    set_text(finding->evidence, "interface", interface);
    if (!avoided)
        finding->advice =
            say("take %s down, or name the right interface in %s.", interface,
                strstr(run_library(judge->run), "Open MPI") || !*run_library(judge->run)
                    ? "OMPI_MCA_btl_tcp_if_include"
                    : "UCX_NET_DEVICES or FI_TCP_IFACE");
}

void rule_duplicate_address(Judge *judge)
{
    g_autoptr(GHashTable) owners =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GPtrArray) shared = g_ptr_array_new();
    FOR_EACH (const Node, node, judge->cluster->nodes) {
        const json_t *interfaces = json_object_get(node->before, "interfaces");
        for (size_t i = 0; i < json_array_size(interfaces); i++) {
            const char *address = field_text(json_array_get(interfaces, i), "address");
            if (!g_hash_table_contains(owners, address))
                g_hash_table_insert(owners, (gpointer)address, g_ptr_array_new());
            GPtrArray *hosts = g_hash_table_lookup(owners, address);
            if (hosts->len && hosts->pdata[hosts->len - 1] == node->host)
                continue;
            hostlist_add(hosts, node->host);
            if (hosts->len == 2)
                g_ptr_array_add(shared, json_array_get(interfaces, i));
        }
    }
    for (guint i = 0; i < MIN(shared->len, MAX_CULPRITS); i++) {
        const char *address = field_text(shared->pdata[i], "address");
        report(judge, address, field_text(shared->pdata[i], "name"),
               g_hash_table_lookup(owners, address));
    }
}
