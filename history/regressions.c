#include "history/regressions.h"

#include "common/hostlist.h"
#include "common/value_read.h"
#include "common/words.h"

#include <string.h>

enum { SHOWN_CHANGES = 8, SHOWN_REGRESSIONS = 3 };

bool fact_is_eager_limit(const char *fact)
{
    return g_str_has_prefix(fact, "eager limit");
}

/* `changes` has a list of hosts for each sentence. */
static void note_change(Value *changes, const char *fact, const Value *before,
                        const NodeVerdict *node)
{
    const char *was = get_text(before, fact);
    const char *is = get_text(node->facts, fact);
    bool unmeasured = fact_is_eager_limit(fact) && (!*was || !*is);
    if (same(was, is) || unmeasured)
        return;
    const char *change =
        say("%s went from %s to %s", fact, *was ? was : "unset", *is ? is : "unset");
    put_text(put_list(changes, change), NULL, node->host);
}

static void note_changes(Value *changes, const Value *before, const NodeVerdict *node)
{
    FOR_EACH_MEMBER (fact, before ? node->facts : NULL)
        note_change(changes, fact->key, before, node);
    FOR_EACH_MEMBER (fact, before)
        if (!get_value(node->facts, fact->key))
            note_change(changes, fact->key, before, node);
}

static const char *say_changed_hosts(const Value *change)
{
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    FOR_EACH_MEMBER (host, change)
        hostlist_add(hosts, host->text);
    return say_hosts(hosts);
}

/* Programs that rely on buffering can hang under a lower limit; a higher one harms none. */
static bool eager_limit_fell(const Value *before, const NodeVerdict *node)
{
    FOR_EACH_MEMBER (fact, before) {
        const char *is = get_text(node->facts, fact->key);
        if (fact_is_eager_limit(fact->key) && *is &&
            g_ascii_strtod(is, NULL) < g_ascii_strtod(value_text(fact), NULL))
            return true;
    }
    return false;
}

/* Several at once have a common cause, for which no node should be drained. */
static void widen(Result *night, Finding *regression)
{
    regression->place.kind = PLACE_EVERYWHERE;
    regression->drain = false;
    FOR_EACH (NodeVerdict, node, night->nodes)
        if (same(node->code, regression->name))
            node->may_drain = false;
}

static Finding *join_regressions(Result *night)
{
    Finding *kept = NULL;
    for (guint i = 0; i < night->findings->len; i++) {
        Finding *finding = night->findings->pdata[i];
        if (finding->code != CODE_REGRESSION || finding->muted)
            continue;
        if (!kept) {
            kept = finding;
            continue;
        }
        if (kept->details->len < SHOWN_REGRESSIONS)
            finding_detail(kept, "%s", finding->summary);
        finding_join(kept, finding, true);
        widen(night, kept);
        g_ptr_array_remove_index(night->findings, i--);
    }
    return kept;
}

/* Returns the regression, which it makes if there is none yet. */
static Finding *add_lower_limit(Result *night, Finding *regression, const NodeVerdict *node)
{
    if (!regression)
        regression = result_add_finding(
            night, CODE_REGRESSION, SEVERITY_WARN,
            "The eager limit fell, so programs that rely on buffering may now hang.");
    if (hostlist_contains(regression->hosts, node->host))
        return regression;
    hostlist_add(regression->hosts, node->host);
    widen(night, regression);
    if (!regression->probe)
        regression->probe = &probe_kinds[PROBE_EAGER];
    regression->tracking.least_nodes = get_value(node->facts, "eager limit between nodes") ? 2 : 1;
    return regression;
}

static void note_raised_limits(Result *night, const LastGood *last_good, GArray *news)
{
    g_autoptr(Value) changes = value_new(VALUE_MAP);
    for (guint i = 0; i < night->nodes->len; i++) {
        const NodeVerdict *node = night->nodes->pdata[i];
        FOR_EACH_MEMBER (fact, node->status == NODE_PASS ? last_good[i].facts : NULL)
            if (fact_is_eager_limit(fact->key) && !eager_limit_fell(last_good[i].facts, node))
                note_change(changes, fact->key, last_good[i].facts, node);
    }
    FOR_EACH_MEMBER (change, changes) {
        News item = {"Changed",
                     .text = say("The %s bytes on %s.", change->key, say_changed_hosts(change))};
        result_add_finding(night, CODE_EAGER_CHANGED, SEVERITY_INFO, item.text);
        g_array_append_val(news, item);
    }
}

static void tell_changes(Finding *regression, const Value *changes, const char *last_good_at)
{
    put_text(regression->evidence, "last_good", last_good_at);
    if (*last_good_at)
        finding_detail(regression, "It began after %s, the last healthy test.", last_good_at);
    int shown = 0;
    FOR_EACH_MEMBER (change, changes) {
        const char *hosts = say_changed_hosts(change);
        put_text(put_list(regression->evidence, "changes"), NULL,
                 say("%s on %s", change->key, hosts));
        if (shown++ < SHOWN_CHANGES)
            finding_detail(regression, "Changed at that time: %s, on %s.", change->key, hosts);
    }
    if (!shown)
        finding_detail(regression,
                       "Kernel, MPI build, settings and firmware did not change at that time.");
    regression->advice = "undo the change, or accept the new level with --accept.";
}

void regressions_explain(Result *night, const LastGood *last_good, const GArray *mutes,
                         GArray *news)
{
    Finding *regression = join_regressions(night);
    for (guint i = 0; i < night->nodes->len; i++)
        if (eager_limit_fell(last_good[i].facts, night->nodes->pdata[i]))
            regression = add_lower_limit(night, regression, night->nodes->pdata[i]);

    g_autoptr(Value) changes = value_new(VALUE_MAP);
    const char *last_good_at = "";
    bool counts = regression && !finding_is_muted(regression, mutes);
    for (guint i = 0; regression && i < night->nodes->len; i++) {
        NodeVerdict *node = night->nodes->pdata[i];
        if (!hostlist_contains(regression->hosts, node->host))
            continue;
        note_changes(changes, last_good[i].facts, node);
        if (counts)
            verdict_blame(node, regression);
        if (strcmp(last_good[i].at, last_good_at) > 0)
            last_good_at = last_good[i].at;
    }
    note_raised_limits(night, last_good, news);
    if (!regression)
        return;
    hostlist_sort(regression->hosts);
    tell_changes(regression, changes, last_good_at);
}
