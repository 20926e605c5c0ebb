#include "launch/check_scope.h"

#include "common/hostlist.h"
#include "common/site_checks.h"
#include "common/words.h"
#include "launch/slurm/slurm.h"

/* The hosts that a key of the check admits; NULL for all. */
static GPtrArray *list_admitted(const json_t *check, const char *key, bool ask_slurm)
{
    if (!json_object_get(check, key))
        return NULL;
    g_autoptr(GPtrArray) names = hostlist_expand(field_text(check, key), NULL);
    if (same(key, "nodes"))
        return g_steal_pointer(&names);
    if (!ask_slurm || !names)
        return NULL;
    return same(key, "partitions") ? slurm_hosts_in_partitions(names)
                                   : slurm_hosts_with_features(names);
}

char *check_scope_list_exemptions(const json_t *settings, const GPtrArray *hosts, bool ask_slurm)
{
    GString *lines = g_string_new(NULL);
    size_t i = 0;
    json_t *check = NULL;
    json_array_foreach (json_object_get(settings, SETTINGS_CHECKS), i, check) {
        for (const char *const *key = site_checks_scope_keys; *key; key++) {
            g_autoptr(GPtrArray) admitted = list_admitted(check, *key, ask_slurm);
            g_autoptr(GPtrArray) exempt = admitted ? hostlist_without(hosts, admitted) : NULL;
            FOR_EACH (const char, host, exempt)
                g_string_append_printf(lines, "%s %s\n", field_text(check, "name"), host);
        }
    }
    return g_string_free(lines, FALSE);
}
