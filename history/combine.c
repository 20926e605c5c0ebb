#include "history/combine.h"

#include "common/hostlist.h"
#include "common/words.h"

enum { MAX_NOTES = 12 };

static bool is_note(const Finding *finding)
{
    return finding->severity == SEVERITY_INFO && !finding->muted;
}

static bool says_the_same(const Finding *finding, const Finding *other)
{
    if (!finding_is_like(finding, other) || other->severity != finding->severity || finding->muted)
        return false;
    if (is_note(finding))
        return other->summary == finding->summary || finding->code == CODE_ROOT_RUNS_AHEAD;
    /* A split and a regression lie at the nodes of their own run. */
    return !finding->hosts->len && !other->hosts->len && other->probe == finding->probe &&
           !finding->groups && finding->code != CODE_REGRESSION;
}

static bool repeats(const Result *whole, const Finding *finding)
{
    int notes = 0;
    FOR_EACH (const Finding, other, whole->findings) {
        notes += is_note(other);
        if (says_the_same(finding, other))
            return true;
    }
    return is_note(finding) && notes >= MAX_NOTES;
}

static GPtrArray *list_hosts(const Result *result)
{
    GPtrArray *hosts = g_ptr_array_new();
    FOR_EACH (const NodeVerdict, verdict, result->nodes)
        hostlist_add(hosts, verdict->host);
    hostlist_sort(hosts);
    return hosts;
}

void combine_findings(Result *whole, const Result *run, const char *name, int offset)
{
    g_autoptr(GPtrArray) hosts = list_hosts(run);
    g_autofree char *host_list = hostlist_compress(hosts);
    FOR_EACH (Finding, finding, run->findings) {
        if (repeats(whole, finding))
            continue;
        g_ptr_array_add(whole->findings, finding_ref(finding));
        FOR_EACH_ITEM (int, step, finding->steps)
            *step += offset;
        finding->tracking.run = intern(name);
        finding->tracking.run_hosts = intern(host_list);
        /* What slowed all links of a run is the concern of all its nodes. */
        if (finding->code == CODE_REGRESSION && finding->place.kind == PLACE_EVERYWHERE)
            FOR_EACH (const char, host, hosts)
                finding_suspect(finding, host, -1);
    }
}

void combine_nodes(Result *whole, const Result *run, const char *name)
{
    FOR_EACH (const NodeVerdict, verdict, run->nodes) {
        const NodeVerdict *other = result_node(whole, verdict->host);
        if (verdict->status != NODE_UNTESTED && (!other || verdict->status >= other->status))
            result_copy_node(whole, verdict)->run = intern(name);
    }
    g_array_append_vals(whole->links, run->links->data, run->links->len);
}

GPtrArray *combine_sort_nodes(Result *whole)
{
    GPtrArray *hosts = list_hosts(whole);
    for (guint i = 0; i < hosts->len; i++)
        whole->nodes->pdata[i] = result_node(whole, hosts->pdata[i]);
    return hosts;
}
