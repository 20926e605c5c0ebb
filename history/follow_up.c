#include "history/follow_up.h"

#include "common/hostlist.h"
#include "common/words.h"

bool follow_up_keeps_open(const Finding *finding)
{
    return finding->severity > SEVERITY_INFO && !finding->fault.names->len;
}

static bool continues(const Finding *old, const Finding *finding)
{
    if (!finding_is_like(old, finding))
        return false;
    if (!old->hosts->len)
        return !finding->hosts->len;
    g_autoptr(GPtrArray) others = hostlist_without(finding->hosts, old->hosts);
    return others->len < finding->hosts->len;
}

/* Gives it the dates of what it continues, and returns whether anything about it is new. */
static bool inherit(Finding *finding, const GPtrArray *open, const char *now)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    const Finding *first = NULL;
    FOR_EACH (const Finding, old, open) {
        bool got_worse = old->severity == SEVERITY_WARN && finding->severity == SEVERITY_FAIL;
        if (!continues(old, finding) || got_worse)
            continue;
        first = first ? first : old;
        FOR_EACH (char, host, old->hosts)
            g_ptr_array_add(known, host);
    }
    g_autoptr(GPtrArray) fresh = hostlist_without(finding->hosts, known);
    bool is_new = !first || fresh->len;
    finding->tracking.since = intern(first ? first->tracking.since : now);
    finding->tracking.told = intern(is_new ? now : first->tracking.told);
    return is_new;
}

static void remove_hosts(Finding *finding, const GPtrArray *removed)
{
    g_autoptr(GPtrArray) before = finding->hosts;
    finding->hosts = hostlist_without(before, removed);
}

static void tell_recovery(GArray *news, const Finding *old, const GPtrArray *hosts)
{
    const char *what = old->check ? say("%s (%s)", old->name, old->check) : old->name;
    const char *where = hosts ? say(" on %s", say_hosts(hosts)) : "";
    News item = {"Recovered",
                 .text = say("%s%s, open since %s, is gone.", what, where, old->tracking.since)};
    g_array_append_val(news, item);
}

static bool shows_again(const Finding *old, const Finding *finding)
{
    return finding_is_like(old, finding) && (finding->severity > SEVERITY_INFO || finding->muted);
}

/* A finding with no suspect is gone once a node of its run was tested again; or any node, if those
 * are retired. Returns whether it stays open, unseen. */
static bool settle_wide(const Result *night, const Finding *old, const GPtrArray *existing,
                        GArray *news)
{
    FOR_EACH (const Finding, finding, night->findings)
        if (shows_again(old, finding) && !finding->hosts->len)
            return false;
    g_autoptr(GPtrArray) hosts = hostlist_expand(old->tracking.run_hosts, NULL);
    g_autoptr(GPtrArray) retired = hosts ? hostlist_without(hosts, existing) : NULL;
    bool some_exist = hosts && retired->len < hosts->len;
    g_autoptr(GPtrArray) retested = result_retested(night, old, some_exist ? hosts : existing);
    if (retested->len)
        tell_recovery(news, old, NULL);
    return !retested->len;
}

/* Leaves the finding with those of its hosts that were not seen again, and returns whether there
 * are any. */
static bool settle_named(const Result *night, Finding *old, const GPtrArray *existing, GArray *news)
{
    FOR_EACH (const Finding, finding, night->findings)
        if (shows_again(old, finding))
            remove_hosts(old, finding->hosts);
    if (existing->len) {
        g_autoptr(GPtrArray) retired = hostlist_without(old->hosts, existing);
        remove_hosts(old, retired);
    }
    g_autoptr(GPtrArray) cured = old->code == CODE_UNTESTED
                                     ? hostlist_copy(old->hosts)
                                     : result_retested(night, old, old->hosts);
    if (cured->len)
        tell_recovery(news, old, cured);
    remove_hosts(old, cured);
    return old->hosts->len;
}

static void carry(Result *night, Finding *old, const GArray *mutes)
{
    if (!old->tracking.carried)
        finding_detail(old, "This is from an earlier night: it could not be tested again since.");
    old->tracking.carried = true;
    old->drain = false;
    g_array_set_size(old->steps, 0);
    g_ptr_array_add(night->findings, finding_ref(old));
    FOR_EACH (const char, host, finding_is_muted(old, mutes) ? NULL : old->hosts) {
        NodeVerdict *verdict = result_node(night, host);
        if (verdict && verdict->status != NODE_UNTESTED)
            verdict_blame(verdict, old);
    }
}

void follow_up(Result *night, const GPtrArray *open, FollowUpTerms terms, GArray *news)
{
    g_autoptr(GHashTable) fresh = g_hash_table_new(NULL, NULL);
    FOR_EACH (Finding, finding, night->findings)
        if (finding->severity > SEVERITY_INFO && inherit(finding, open, terms.now))
            g_hash_table_add(fresh, finding);

    g_autoptr(GPtrArray) unseen = g_ptr_array_new();
    FOR_EACH (Finding, old, open)
        if (old->hosts->len ? settle_named(night, old, terms.existing, news)
                            : settle_wide(night, old, terms.existing, news))
            g_ptr_array_add(unseen, old);
    FOR_EACH (Finding, old, unseen)
        carry(night, old, terms.mutes);
    findings_mute(night->findings, terms.mutes);

    FOR_EACH (Finding, finding, night->findings) {
        bool is_new = g_hash_table_contains(fresh, finding);
        gint64 silent_for = timestamp_parse(terms.now) - timestamp_parse(finding->tracking.told);
        if (finding->severity == SEVERITY_INFO ||
            (!is_new && (double)silent_for < terms.remind_after))
            continue;
        finding->tracking.told = intern(terms.now);
        News item = {is_new ? "New" : say("Still open, since %s", finding->tracking.since),
                     .finding = finding};
        g_array_append_val(news, item);
    }
}
