#include "campaign/nightly/night.h"

#include "campaign/nightly/builds.h"
#include "campaign/nightly/ledger.h"
#include "campaign/verdict.h"
#include "collect/settings.h"
#include "common/hostlist.h"
#include "common/rundir.h"
#include "common/words.h"

Document *night_new(const json_t *record)
{
    Document *night = document_new();
    for (const char *const *key = (const char *[]){"id", "version", "started", "settings", NULL};
         *key; key++)
        json_object_set(night->run, *key, json_object_get(record, *key));
    child_array(night->run, "runs");
    return night;
}

void night_mute(Document *night)
{
    g_autoptr(GArray) mutes = settings_mutes(json_object_get(night->run, "settings"));
    findings_mute(night->findings, mutes);
}

static void list_untested(Document *night, const GPtrArray *untested, const json_t *ledger)
{
    const json_t *settings = json_object_get(night->run, "settings");
    gint64 now = timestamp_parse(field_text(night->run, "started"));
    double days = field_number(settings, "nightly.unseen_days");
    g_autoptr(GPtrArray) overdue = g_ptr_array_new();
    FOR_EACH (const char, host, untested)
        json_array_append_new(night->nodes, json_pack("{so ss s{} s{}}", "host", text_value(host),
                                                      "status", "untested", "facts", "figures"));
    size_t i = 0;
    json_t *node = NULL;
    json_array_foreach (night->nodes, i, node)
        if (severity_from_name(field_text(node, "status")) == SEVERITY_UNKNOWN &&
            ledger_unseen_for(ledger, field_text(node, "host"), now) > days * 86400)
            hostlist_add(overdue, field_text(node, "host"));
    if (untested->len)
        put_texts(merged_add_finding(night, CODE_NOT_CHECKED, SEVERITY_INFO,
                                     say("Untested tonight: %s.", say_hosts(untested)))
                      ->evidence,
                  "untested_hosts", untested);
    if (!overdue->len)
        return;
    Finding *finding = merged_add_finding(
        night, CODE_UNTESTED, SEVERITY_WARN,
        say("%s had no test for more than %s.", say_hosts(overdue), say_seconds(days * 86400)));
    FOR_EACH (const char, host, overdue)
        finding_suspect(finding, host, -1);
    finding->advice = "see in sinfo why they are never idle, or raise node_hours in [nightly].";
}

static void name_fences(Document *night, const json_t *record)
{
    const char *fence = NULL;
    json_t *list = NULL;
    json_object_foreach (json_object_get(record, "fences"), fence, list) {
        g_autoptr(GPtrArray) hosts = hostlist_expand(say_value(list), NULL);
        Finding *finding = merged_add_finding(
            night, CODE_UNTESTED, SEVERITY_WARN,
            say("certify's reservation %s keeps jobs off %s.", fence, say_value(list)));
        FOR_EACH (const char, host, hosts)
            finding_suspect(finding, host, -1);
        finding->advice = "if that certify no longer runs, finish it: run it again with its "
                          "--state and --release.";
    }
}

static void note_learning(Document *night, const GPtrArray *tested, const json_t *ledger)
{
    const json_t *settings = json_object_get(night->run, "settings");
    g_autoptr(json_t) baselines = ledger_baselines(ledger, tested, settings);
    g_autoptr(GPtrArray) learning = g_ptr_array_new();
    FOR_EACH (char, host, tested)
        if (!json_object_get(json_object_get(baselines, "nodes"), host))
            g_ptr_array_add(learning, host);
    if (learning->len)
        merged_add_finding(
            night, CODE_NOT_CHECKED, SEVERITY_INFO,
            say("%s against history: still learning, until each has %d healthy nights.",
                say_hosts(learning), field_int_or(settings, "nightly.learning_nights", 0)));
}

/* SLURM's reasons for the jobs that never started, or NULL. */
static const char *say_pending(const json_t *record)
{
    g_autoptr(GPtrArray) reasons = g_ptr_array_new();
    const char *hosts = NULL;
    json_t *reason = NULL;
    json_object_foreach (json_object_get(record, "pending"), hosts, reason)
        g_ptr_array_add(reasons, (gpointer)say("%s (%s)", hosts, say_value(reason)));
    return reasons->len ? say_list(reasons, 0) : NULL;
}

static void note_gaps(Document *night, const json_t *record, bool any_tested)
{
    g_autoptr(GPtrArray) errors = interned_texts(json_object_get(record, "errors"));
    const char *pending = say_pending(record);
    if (pending && (any_tested || errors->len))
        merged_add_finding(night, CODE_NOT_CHECKED, SEVERITY_INFO,
                           say("The jobs for %s stayed pending.", pending));
    if (any_tested && !errors->len)
        return;
    const char *why = errors->len ? errors->pdata[0]
                      : pending   ? say("the jobs for %s stayed pending", pending)
                      : json_array_size(json_object_get(record, "groups"))
                          ? "no job got as far as to test a node"
                          : "no node was idle, or the budget holds no job";
    merged_add_finding(night, CODE_INCOMPLETE, SEVERITY_UNKNOWN,
                       say("%s: %s.", any_tested ? "Not all jobs ran" : "Nothing ran", why))
        ->advice = "check sinfo and squeue. The next pass tries again.";
}

void night_conclude(Document *night, const json_t *record, const json_t *ledger)
{
    g_autoptr(GString) news = g_string_new(NULL);
    g_autoptr(GPtrArray) tested = merged_settle_nodes(night);
    g_autoptr(GPtrArray) scope = hostlist_expand(field_text(record, "hosts"), NULL);
    g_autoptr(GPtrArray) untested = hostlist_without(scope ? scope : tested, tested);
    g_autofree char *hosts = hostlist_compress(tested);
    set_text(night->run, "hosts", hosts);
    night_explain_regressions(night, ledger, news);
    list_untested(night, untested, ledger);
    name_fences(night, record);
    note_learning(night, tested, ledger);
    note_gaps(night, record, tested->len);
    night_mute(night);
    builds_conclude(night, record, ledger);
    night_follow_up(night, record, ledger, news);
    merged_weigh(night);
    set_text(night->run, "news", news->str);
    verdict_list_tables(night);
}
