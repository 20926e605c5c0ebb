#include "campaign/certify/roster.h"

#include "campaign/verdict.h"
#include "common/hostlist.h"
#include "common/records.h"
#include "common/rundir.h"
#include "common/site_checks.h"
#include "common/words.h"
#include "launch/outdir.h"
#include "report/digested.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define RUN_PREFIX "run-"

enum { MAX_TRIES = 3 };

static bool list_candidates(Roster *roster, GError **error)
{
    g_auto(GStrv) words = g_regex_split_simple("\\s+", roster->order->hosts, G_REGEX_RAW, 0);
    g_autofree char *list = g_strjoinv(",", words);
    g_autoptr(GPtrArray) hosts = hostlist_expand(list, error);
    if (!hosts)
        return false;
    hostlist_sort(hosts);
    FOR_EACH (const char, host, hosts) {
        Candidate *candidate = g_new(Candidate, 1);
        *candidate = (Candidate){host, .due = true};
        g_ptr_array_add(roster->candidates, candidate);
        g_hash_table_insert(roster->by_host, (gpointer)host, candidate);
    }
    return hosts->len || FAIL(error, "the host list is empty");
}

static bool read_record(Roster *roster, GError **error)
{
    if (!rundir_has(roster->dir, RUNDIR_CERTIFY)) {
        roster->record = json_pack("{si ss}", "format", MPIDIAG_FORMAT, "name",
                                   say("mpidiag-certify-%08x", g_random_int()));
        return true;
    }
    roster->record = rundir_read_json(roster->dir, RUNDIR_CERTIFY, error);
    return roster->record &&
           ((field_int(roster->record, "format") == MPIDIAG_FORMAT &&
             g_str_has_prefix(field_text(roster->record, "name"), "mpidiag-certify-")) ||
            FAIL(error, "%s/" RUNDIR_CERTIFY " is damaged, or of a newer mpidiag", roster->dir));
}

static int run_number(const char *name)
{
    return g_str_has_prefix(name, RUN_PREFIX)
               ? (int)CLAMP(strtol(name + strlen(RUN_PREFIX), NULL, 10), 0, G_MAXINT / 2)
               : 0;
}

/* A pass of another sweep is no pass of this one. */
static void note_sweep(Roster *roster)
{
    static const char *const keys[] = {"sweep.probes", "sweep.ranks_per_node", "sweep.bind",
                                       "sweep.duration", SETTINGS_CHECKS};
    g_autoptr(json_t) sweep = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        json_object_set(sweep, keys[i], json_object_get(roster->order->settings, keys[i]));
    g_autofree char *text = json_dumps(sweep, JSON_COMPACT | JSON_SORT_KEYS);
    /* A check's command may hold a password. Format 1 began with the text itself. */
    g_autofree char *sum = g_compute_checksum_for_string(
        G_CHECKSUM_SHA256, say("%s%s", field_text(roster->record, "name"), text), -1);
    if (!field_is(roster->record, "sweep", sum) && !field_is(roster->record, "sweep", text))
        set_int(roster->record, "sweep_from", roster->last_run + 1);
    set_text(roster->record, "sweep", sum);
}

Roster *roster_open(const CertifyOrder *order, GError **error)
{
    g_autoptr(Roster) roster = g_new(Roster, 1);
    *roster = (Roster){
        .order = order,
        .dir = outdir_name(order->dir),
        .candidates = g_ptr_array_new_with_free_func(g_free),
        .by_host = g_hash_table_new(NULL, NULL),
        .runs = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)document_free),
        .actions = g_string_new(NULL),
    };
    if (!list_candidates(roster, error) ||
        (!order->dry_run && !(roster->lock = state_lock_take(
                                  roster->dir, rundir_has(roster->dir, RUNDIR_CERTIFY), error))) ||
        !read_record(roster, error))
        return NULL;
    /* The record may know of runs that were removed since. */
    roster->last_run = CLAMP(field_int_or(roster->record, "last_run", 0), 0, G_MAXINT / 2);
    g_autoptr(GPtrArray) names = rundir_list(roster->dir, "");
    FOR_EACH (const char, name, names)
        roster->last_run = MAX(roster->last_run, run_number(name));
    set_int(roster->record, "last_run", roster->last_run);
    json_array_append_new(child_array(roster->record, "first_runs"),
                          json_integer(roster->last_run + 1));
    note_sweep(roster);
    return g_steal_pointer(&roster);
}

void roster_free(Roster *roster)
{
    g_clear_pointer(&roster->lock, state_lock_release);
    json_decref(roster->record);
    g_ptr_array_unref(roster->candidates);
    g_hash_table_unref(roster->by_host);
    g_hash_table_unref(roster->runs);
    g_string_free(roster->actions, TRUE);
    g_free(roster);
}

bool roster_save(const Roster *roster, GError **error)
{
    return roster->order->dry_run ||
           rundir_write_json(roster->dir, RUNDIR_CERTIFY, roster->record, error);
}

Candidate *roster_candidate(const Roster *roster, const char *host)
{
    return g_hash_table_lookup(roster->by_host, intern(host));
}

GPtrArray *roster_hosts(const Roster *roster)
{
    GPtrArray *hosts = g_ptr_array_new();
    FOR_EACH (const Candidate, candidate, roster->candidates)
        hostlist_add(hosts, candidate->host);
    return hosts;
}

void roster_forget(Roster *roster, const char *host)
{
    set_int(child_object(roster->record, "counts_from"), host, roster->last_run + 1);
}

/* Whether certify was started anew between the two runs, as after a repair. */
static bool began_between(const Roster *roster, const char *earlier, const char *later)
{
    size_t i = 0;
    json_t *first = NULL;
    json_array_foreach (json_object_get(roster->record, "first_runs"), i, first)
        if (run_number(earlier) < json_integer_value(first) &&
            json_integer_value(first) <= run_number(later))
            return true;
    return false;
}

bool roster_vouches(const Roster *roster, const char *run, const char *host)
{
    const Candidate *candidate = roster_candidate(roster, host);
    return candidate &&
           run_number(run) >= field_int(json_object_get(roster->record, "counts_from"), host) &&
           (candidate->status != CANDIDATE_FAILED || began_between(roster, candidate->run, run));
}

const char *roster_next_run(Roster *roster)
{
    return say(RUN_PREFIX "%03d", ++roster->last_run);
}

/* A run that was stopped in its retests may look healthy, for want of the retest that would tell.
 */
static bool has_finished(const char *dir)
{
    g_autoptr(json_t) end = rundir_read_json(dir, RUNDIR_END, NULL);
    return end && !field_int(end, "signal") && !field_flag(end, "out_of_time") &&
           !field_flag(end, "controller_away") && !*field_text(end, "error");
}

static void keep(Roster *roster, Document *run, const char *name)
{
    roster_judge(roster, run, name, has_finished(say("%s/%s", roster->dir, name)));
    json_array_clear(run->links);
    g_hash_table_insert(roster->runs, (gpointer)name, run);
}

void roster_recall(Roster *roster)
{
    double valid_for = field_number(roster->order->settings, "certify.valid_for");
    g_autoptr(GPtrArray) names = rundir_list(roster->dir, "");
    FOR_EACH (const char, name, names) {
        g_autoptr(json_t) summary =
            run_number(name) >= MAX(1, field_int(roster->record, "sweep_from"))
                ? rundir_read_json(say("%s/%s", roster->dir, name), RUNDIR_SUMMARY, NULL)
                : NULL;
        gint64 started = timestamp_parse(field_text(json_object_get(summary, "run"), "started"));
        if (summary && (double)(time(NULL) - started) < valid_for)
            keep(roster, digested_from_summary(summary), intern(name));
    }
    FOR_EACH (Candidate, candidate, roster->candidates) {
        if (candidate->status == CANDIDATE_PASSED)
            continue;
        *candidate = (Candidate){candidate->host, .due = true, .joined = candidate->joined,
                                 .failed_with = candidate->status == CANDIDATE_FAILED
                                                    ? candidate->finding->hosts->pdata[0]
                                                    : NULL};
    }
}

void roster_take(Roster *roster, const char *name, const GPtrArray *hosts)
{
    const char *dir = say("%s/%s", roster->dir, name);
    g_autoptr(GError) problem = NULL;
    Document *run = verdict_build(dir, &problem);
    Finding *first = run && run->verdict > SEVERITY_INFO ? run->findings->pdata[0] : NULL;
    FOR_EACH (const char, host, hosts) {
        Candidate *candidate = roster_candidate(roster, host);
        if (candidate->status != CANDIDATE_OPEN)
            continue;
        candidate->run = name;
        candidate->finding = first && !first->hosts->len ? first : NULL;
        candidate->why = !run    ? say("its run cannot be read: %s", problem->message)
                         : first ? say("%s: %s", first->name, first->summary)
                                 : "it exchanged no data with a good node";
        candidate->due = ++candidate->tries < MAX_TRIES;
    }
    if (run && !rundir_has(dir, RUNDIR_REPORT))
        format_write_run_files(run, dir, NULL);
    if (run)
        keep(roster, run, name);
}

Candidate *candidate_component(Candidate *candidate)
{
    while (candidate->joined) {
        candidate->joined =
            candidate->joined->joined ? candidate->joined->joined : candidate->joined;
        candidate = candidate->joined;
    }
    return candidate;
}

void candidate_give_up(Candidate *candidate, const char *why)
{
    candidate->why = candidate->status == CANDIDATE_OPEN ? why : candidate->why;
    candidate->due = false;
}
