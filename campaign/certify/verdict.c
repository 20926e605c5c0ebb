/* The certificate: each node's status, and the findings on which those rest. */
#include "campaign/verdict.h"

#include "campaign/batch/store.h"
#include "campaign/certify/roster.h"
#include "common/hostlist.h"
#include "common/records.h"
#include "common/words.h"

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
               : finding->severity == SEVERITY_WARN || codes_table[finding->code].of_software;
}

static void add_runs(Document *whole, const Roster *roster)
{
    g_autoptr(GHashTable) relied_on = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    FOR_EACH (const Candidate, candidate, roster->candidates) {
        const Document *run = g_hash_table_lookup(roster->runs, candidate->run.name);
        if (!run)
            continue;
        hostlist_add(names, candidate->run.name);
        if (candidate->status == CANDIDATE_PASSED)
            continue;
        const Finding *finding = candidate_finding(candidate);
        g_hash_table_add(relied_on, (gpointer)(finding ? finding : document_first_problem(run)));
        if (candidate->status == CANDIDATE_FAILED)
            g_hash_table_add(relied_on, (gpointer)candidate->run.name);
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
        store_add_run(whole, run, name, false);
    }
}

static void sum_up(Document *whole)
{
    g_autoptr(GPtrArray) passed = result_hosts_with(whole->result, NODE_PASS);
    g_autoptr(GPtrArray) failed = result_hosts_with(whole->result, NODE_FAIL);
    g_autoptr(GPtrArray) untested = result_hosts_with(whole->result, NODE_UNTESTED);
    size_t total = whole->result->nodes->len;
    set_text(whole->run, "headline",
             say("%u of %zu node%s passed%s%s", passed->len, total, plural((gint64)total),
                 failed->len ? say("; %s failed", say_hosts(failed)) : "",
                 untested->len ? say("; %s untested", say_hosts(untested)) : ""));
    if (untested->len) {
        Finding *gap =
            result_add_finding(whole->result, CODE_INCOMPLETE, SEVERITY_UNKNOWN,
                               say("%s neither passed nor failed.", say_hosts(untested)));
        gap->advice =
            "see each node's reason, and run certify again: it tests only what has not passed.";
        put_texts(gap->evidence, "untested_hosts", untested);
    }
    whole->verdict = failed->len ? SEVERITY_FAIL : SEVERITY_INFO;
    store_weigh(whole);
}

Document *roster_document(const Roster *roster)
{
    Document *whole = document_new();
    g_autoptr(GPtrArray) hosts = roster_hosts(roster);
    g_autofree char *list = hostlist_compress(hosts);
    set_text(whole->run, "version", MPIDIAG_VERSION);
    set_text(whole->run, "started", field_text(roster->record, "started"));
    set_text(whole->run, "hosts", list);
    FOR_EACH (const Candidate, candidate, roster->candidates)
        certificate_add_node(whole->result, candidate);
    add_runs(whole, roster);
    sum_up(whole);
    verdict_list_tables(whole);
    return whole;
}
