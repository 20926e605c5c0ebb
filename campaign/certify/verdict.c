/* The certificate: each node's status, and the findings on which those rest. */
#include "campaign/verdict.h"

#include "campaign/batch/merged.h"
#include "campaign/certify/roster.h"
#include "common/hostlist.h"
#include "common/records.h"
#include "common/words.h"

static const char *status_name(const Candidate *candidate)
{
    return candidate->status == CANDIDATE_PASSED   ? "pass"
           : candidate->status == CANDIDATE_FAILED ? "fail"
                                                   : "untested";
}

/* What a later run has settled is no longer a finding. */
static bool still_holds(const Roster *roster, const Finding *finding, GHashTable *relied_on)
{
    bool names_a_failed_node = false;
    FOR_EACH (const char, host, finding->hosts) {
        const Candidate *candidate = roster_candidate(roster, host);
        names_a_failed_node |= candidate && candidate->status == CANDIDATE_FAILED;
    }
    if (g_hash_table_contains(relied_on, finding) || finding->severity == SEVERITY_INFO)
        return true;
    return finding->hosts->len
               ? names_a_failed_node && g_hash_table_contains(relied_on, finding->tracking.run)
               : finding->severity == SEVERITY_WARN;
}

static void add_runs(Document *whole, const Roster *roster)
{
    g_autoptr(GHashTable) relied_on = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    FOR_EACH (const Candidate, candidate, roster->candidates) {
        g_hash_table_add(relied_on, candidate->finding);
        if (candidate->status == CANDIDATE_FAILED)
            g_hash_table_add(relied_on, (gpointer)candidate->run);
        if (g_hash_table_contains(roster->runs, candidate->run))
            hostlist_add(names, candidate->run);
    }
    hostlist_sort(names);
    FOR_EACH (const char, name, names) {
        Document *run = g_hash_table_lookup(roster->runs, name);
        for (guint i = run->findings->len; i-- > 0;) {
            Finding *finding = run->findings->pdata[i];
            finding->tracking.run = name;
            if (!still_holds(roster, finding, relied_on))
                g_ptr_array_remove_index(run->findings, i);
        }
        merged_add_run(whole, run, name, false);
    }
}

static json_t *node_of(const Roster *roster, const Candidate *candidate)
{
    const Document *run = g_hash_table_lookup(roster->runs, candidate->run);
    json_t *node = NULL;
    for (size_t i = 0; run && !node && i < json_array_size(run->nodes); i++)
        if (field_is(json_array_get(run->nodes, i), "host", candidate->host))
            node = json_copy(json_array_get(run->nodes, i));
    node = node
               ? node
               : json_pack("{so s{} s{}}", "host", text_value(candidate->host), "facts", "figures");
    set_text(node, "status", status_name(candidate));
    set_text(node, "reason", candidate->why ? candidate->why : "");
    if (run)
        set_text(node, "run", candidate->run);
    return node;
}

static void sum_up(Document *whole)
{
    g_autoptr(GPtrArray) passed = document_hosts_with(whole, "pass");
    g_autoptr(GPtrArray) failed = document_hosts_with(whole, "fail");
    g_autoptr(GPtrArray) untested = document_hosts_with(whole, "untested");
    size_t total = json_array_size(whole->nodes);
    set_text(whole->run, "headline",
             say("%u of %zu node%s passed%s%s", passed->len, total, plural((gint64)total),
                 failed->len ? say("; %s failed", say_hosts(failed)) : "",
                 untested->len ? say("; %s untested", say_hosts(untested)) : ""));
    if (untested->len) {
        Finding *gap =
            merged_add_finding(whole, CODE_INCOMPLETE, SEVERITY_UNKNOWN,
                               say("%s neither passed nor failed.", say_hosts(untested)));
        gap->advice =
            "see each node's reason, and run certify again: it tests only what has not passed.";
        put_texts(gap->evidence, "untested_hosts", untested);
    }
    whole->verdict = failed->len ? SEVERITY_FAIL : SEVERITY_INFO;
    merged_weigh(whole);
}

Document *roster_document(const Roster *roster)
{
    Document *whole = document_new();
    g_autoptr(GPtrArray) hosts = roster_hosts(roster);
    g_autofree char *list = hostlist_compress(hosts);
    set_text(whole->run, "version", MPIDIAG_VERSION);
    set_text(whole->run, "started", field_text(roster->record, "started"));
    set_text(whole->run, "hosts", list);
    set_text(whole->run, "actions", roster->actions->str);
    FOR_EACH (const Candidate, candidate, roster->candidates)
        json_array_append_new(whole->nodes, node_of(roster, candidate));
    add_runs(whole, roster);
    sum_up(whole);
    verdict_list_tables(whole);
    return whole;
}
