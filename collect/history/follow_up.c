/* Follows findings from night to night: which are new, which are gone, and which nobody could
 * look at again. People hear of each change once, and of what stays open now and then. */
#include "collect/causes.h"
#include "collect/history/night.h"
#include "collect/phrases.h"
#include "common/fields.h"
#include "common/hostlist.h"
#include "common/rundir.h"
#include "common/words.h"
#include "report/text.h"

enum { MAX_TOLD = 20 };

static bool continues(const Finding *old, const Finding *finding)
{
    g_autoptr(GPtrArray) others =
        same(old->code, finding->code) ? hostlist_without(finding->hosts, old->hosts) : NULL;
    return others && (old->hosts->len ? others->len < finding->hosts->len : !finding->hosts->len);
}

/* Gives it the dates of what it continues, and returns whether anything about it is new. */
static bool inherit(Finding *finding, const GPtrArray *open, const char *now)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    const Finding *first = NULL;
    FOR_EACH (const Finding, old, open) {
        if (!continues(old, finding) ||
            (old->severity == SEVERITY_WARN && finding->severity == SEVERITY_FAIL))
            continue;
        first = first ? first : old;
        FOR_EACH (char, host, old->hosts)
            g_ptr_array_add(known, host);
    }
    g_autoptr(GPtrArray) fresh = hostlist_without(finding->hosts, known);
    bool is_new = !first || fresh->len;
    set_text(finding->evidence, "since", first ? field_text(first->evidence, "since") : now);
    set_text(finding->evidence, "told", is_new ? now : field_text(first->evidence, "told"));
    return is_new;
}

/* Those of the hosts at which tonight's runs could have found it again. */
static GPtrArray *looked_at_again(const Document *night, const Finding *old,
                                  const GPtrArray *candidates)
{
    GPtrArray *hosts = g_ptr_array_new();
    g_autoptr(GHashTable) runs = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (char, host, candidates)
        g_hash_table_add(wanted, host);
    size_t i = 0;
    json_t *node = NULL;
    json_array_foreach (night->nodes, i, node) {
        const json_t *completed = json_object_get(node, "completed");
        bool about_speed = g_str_has_prefix(old->code, "slow-") || same(old->code, "regression");
        if (!g_hash_table_contains(wanted, field_text(node, "host")) ||
            (about_speed && field_flag(node, "doubtful")) ||
            (old->probe ? field_int(completed, old->probe) <
                              MAX(1, field_int(old->evidence, "least_nodes"))
                        : !json_object_size(completed)))
            continue;
        hostlist_add(hosts, field_text(node, "host"));
        g_hash_table_add(runs, (gpointer)field_text(node, "run"));
    }
    /* A link needs both of its ends in one run. */
    if (field_is(old->evidence, "culprit", "link") &&
        (hosts->len < candidates->len || g_hash_table_size(runs) > 1))
        g_ptr_array_set_size(hosts, 0);
    return hosts;
}

static void remove_hosts(GPtrArray **hosts, const GPtrArray *removed)
{
    g_autoptr(GPtrArray) before = *hosts;
    *hosts = hostlist_without(before, removed);
}

/* A finding with no suspect is gone once a node of its run passes; or any, if those are retired. */
static bool is_cleared(const Document *night, const Finding *old, const GPtrArray *existing)
{
    g_autoptr(GPtrArray) hosts = hostlist_expand(field_text(old->evidence, "run_hosts"), NULL);
    g_autoptr(GPtrArray) retired = hosts ? hostlist_without(hosts, existing) : NULL;
    g_autoptr(GPtrArray) passed =
        looked_at_again(night, old, hosts && retired->len < hosts->len ? hosts : existing);
    return passed->len;
}

/* Tells of what is gone, and returns whether some of it stays open, unseen. */
static bool settle(const Document *night, Finding *old, const GPtrArray *existing, GString *news)
{
    bool hostless = !old->hosts->len;
    FOR_EACH (const Finding, finding, night->findings) {
        if (!same(old->code, finding->code) ||
            (finding->severity == SEVERITY_INFO && !finding->muted))
            continue;
        if (hostless && !finding->hosts->len)
            return false;
        remove_hosts(&old->hosts, finding->hosts);
    }
    g_autoptr(GPtrArray) retired =
        hostlist_without(old->hosts, existing->len ? existing : old->hosts);
    remove_hosts(&old->hosts, retired);
    g_autoptr(GPtrArray) cured = same(old->code, "untested")
                                     ? hostlist_copy(old->hosts)
                                     : looked_at_again(night, old, old->hosts);
    bool gone = hostless ? is_cleared(night, old, existing) : cured->len > 0;
    if (gone) {
        g_string_append(news, "\nRecovered:\n");
        text_paragraph(news,
                       say("%s%s%s, open since %s, is gone.", old->code, hostless ? "" : " on ",
                           say_hosts(cured), field_text(old->evidence, "since")));
    }
    remove_hosts(&old->hosts, cured);
    return hostless ? !gone : old->hosts->len > 0;
}

static void carry(Document *night, Finding *old)
{
    if (!field_flag(old->evidence, "carried"))
        finding_detail(old, "This is from an earlier night: it could not be tested again since.");
    set_flag(old->evidence, "carried", true);
    g_array_set_size(old->steps, 0);
    size_t i = 0;
    json_t *node = NULL;
    json_array_foreach (night->nodes, i, node)
        if (field_is(node, "status", "pass") &&
            hostlist_contains(old->hosts, field_text(node, "host")))
            set_text(node, "status", severity_name(old->severity));
    g_ptr_array_add(night->findings, finding_ref(old));
}

static void tell(GString *news, const Finding *finding, const char *heading, int *told)
{
    if ((*told)++ == MAX_TOLD)
        g_string_append(news, "\nThere are more in the report.\n");
    if (*told > MAX_TOLD)
        return;
    g_string_append_printf(news, "\n%s:", heading);
    text_finding(news, finding, false);
}

void night_follow_up(Document *night, const json_t *record, const json_t *ledger, GString *news)
{
    const char *now = field_text(night->run, "started");
    double remind_after =
        86400 * field_number(json_object_get(night->run, "settings"), "nightly.remind_days");
    g_autoptr(GPtrArray) open = g_ptr_array_new_with_free_func((GDestroyNotify)finding_unref);
    for (size_t i = 0; i < json_array_size(json_object_get(ledger, "open")); i++)
        g_ptr_array_add(open,
                        finding_from_json(json_array_get(json_object_get(ledger, "open"), i)));
    g_autoptr(GHashTable) fresh = g_hash_table_new(NULL, NULL);
    FOR_EACH (Finding, finding, night->findings)
        if (finding->severity > SEVERITY_INFO && inherit(finding, open, now))
            g_hash_table_add(fresh, finding);
    g_autoptr(GPtrArray) existing = hostlist_expand(field_text(record, "cluster_hosts"), NULL);
    g_autoptr(GPtrArray) unseen = g_ptr_array_new();
    FOR_EACH (Finding, old, open)
        if (settle(night, old, existing ? existing : old->hosts, news))
            g_ptr_array_add(unseen, old);
    FOR_EACH (Finding, old, unseen)
        carry(night, old);
    causes_mute(night->findings, json_object_get(night->run, "settings"));
    int told = 0;
    FOR_EACH (Finding, finding, night->findings) {
        bool is_new = g_hash_table_contains(fresh, finding);
        double silent_for =
            (double)(timestamp_parse(now) - timestamp_parse(field_text(finding->evidence, "told")));
        if (finding->severity == SEVERITY_INFO || (!is_new && silent_for < remind_after))
            continue;
        set_text(finding->evidence, "told", now);
        tell(news, finding,
             is_new ? "New" : say("Still open, since %s", field_text(finding->evidence, "since")),
             &told);
    }
}
