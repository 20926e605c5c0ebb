#include "campaign/drain.h"
#include "campaign/nightly/builds.h"
#include "campaign/nightly/night.h"
#include "campaign/nightly/tonight.h"
#include "campaign/verdict.h"
#include "common/fields.h"
#include "common/output.h"
#include "common/rundir.h"
#include "common/words.h"
#include "launch/child.h"
#include "report/overview.h"

#include <stdio.h>
#include <time.h>

#define NOTIFY_SECONDS 120.0

static bool has_finished(const char *dir, const char *name)
{
    g_autoptr(json_t) end = rundir_read_json(say("%s/%s", dir, name), RUNDIR_END, NULL);
    return end && !field_int(end, "signal");
}

static void add_run(Document *night, const char *dir, const char *name, bool abandoned)
{
    if (abandoned ? !has_finished(dir, name) : !store_has_run(dir, name))
        return;
    g_autoptr(GError) error = NULL;
    g_autoptr(Document) run = store_judge(dir, name, &error);
    if (!run) {
        result_add_finding(night->result, CODE_INCOMPLETE, SEVERITY_UNKNOWN,
                           say("A run cannot be read: %s.", error->message));
        return;
    }
    /* The nodes that tested a new build were in another run too, which knows more of them. */
    store_add_run(night, run, name, !same(name, BUILDS_RUN));
}

Document *night_judge(const Tonight *tonight, const char *night, const json_t *record,
                      bool abandoned, GError **error)
{
    const char *dir = state_night_dir(tonight->state, night);
    g_autoptr(Document) document = night_new(record);
    size_t i = 0;
    json_t *group = NULL;
    json_array_foreach (json_object_get(record, "groups"), i, group)
        add_run(document, dir, store_run_name((int)i + 1), abandoned);
    add_run(document, dir, BUILDS_RUN, abandoned);
    if (abandoned && !json_array_size(document->steps))
        return NULL;
    if (!abandoned)
        set_number(document->run, "seconds",
                   (double)(time(NULL) - timestamp_parse(field_text(record, "started"))));
    night_conclude(document, record, tonight->state->ledger);
    return verdict_print(document, render_html, false, say("%s/" RUNDIR_PAGE, dir), error) &&
                   verdict_print(document, render_text, false, say("%s/" RUNDIR_REPORT, dir),
                                 error) &&
                   state_commit(tonight->state, night, document, error)
               ? g_steal_pointer(&document)
               : NULL;
}

static bool write_overview(const Tonight *tonight, const Document *document, GError **error)
{
    g_autoptr(GString) page = g_string_new(NULL);
    g_autoptr(GString) metrics = g_string_new(NULL);
    overview_html(page, tonight->state->ledger, document);
    overview_prometheus(metrics, tonight->state->ledger, document);
    const char *copy = field_text(tonight->settings, "nightly.prometheus_file");
    return rundir_write(tonight->state->dir, "index.html", page->str, error) &&
           rundir_write(tonight->state->dir, "mpidiag.prom", metrics->str, error) &&
           (!*copy || output_write(copy, metrics->str, metrics->len, error));
}

static bool notify(const char *command, const char *subject, const char *message, GError **error)
{
    g_auto(GStrv) argv = NULL;
    if (!g_shell_parse_argv(command, NULL, &argv, error))
        return false;
    for (char **word = argv; *word; word++) {
        g_auto(GStrv) parts = g_strsplit(*word, "{subject}", -1);
        g_free(*word);
        *word = g_strjoinv(subject, parts);
    }
    return child_feed((const char *const *)argv, message, NOTIFY_SECONDS, error);
}

/* News stays in the ledger until it was passed on, so a failure here only delays it. */
static bool tell(const Tonight *tonight, const char *night, const Document *document,
                 const char *news, GError **error)
{
    g_autofree char *word = g_ascii_strup(verdict_name(document->verdict), -1);
    const char *subject = say("mpidiag nightly: %s, %s", word, document_headline(document));
    g_autofree char *message = g_strdup_printf("%s\n%s\nReport: %s/" RUNDIR_PAGE "\n", subject,
                                               news, state_night_dir(tonight->state, night));
    fputs(message, stdout);
    fflush(stdout);
    const char *command = field_text(tonight->settings, "nightly.notify");
    bool told = !*command || notify(command, subject, message, error);
    g_prefix_error(error, "the notify command will be tried again on the next pass: ");
    set_text(tonight->state->ledger, "untold", told ? "" : news);
    return told;
}

bool night_announce(const Tonight *tonight, const char *night, const Document *document,
                    GError **error)
{
    g_autoptr(GString) news = g_string_new(field_text(tonight->state->ledger, "untold"));
    DrainOrder order = {tonight->drain ? NULL : "--drain",
                        field_int_or(tonight->settings, "nightly.max_drained", 0),
                        state_night_dir(tonight->state, night),
                        field_text(document->run, "started")};
    drain_nodes(document->result, order, news);
    bool fine = !news->len || tell(tonight, night, document, news->str, error);
    state_prune(tonight->state,
                time(NULL) -
                    (gint64)(86400 * field_number(tonight->settings, "nightly.keep_logs_days")));
    fine &= state_save(tonight->state, fine ? error : NULL);
    return write_overview(tonight, document, fine ? error : NULL) && fine;
}

void night_announce_failure(const json_t *settings, const char *why)
{
    const char *command = field_text(settings, "nightly.notify");
    const char *subject = "mpidiag nightly: UNKNOWN, the pass could not finish";
    g_autoptr(GError) problem = NULL;
    if (*command && !notify(command, subject, say("%s\n\n%s\n", subject, why), &problem))
        fprintf(stderr, "mpidiag: the notify command failed too: %s\n", problem->message);
}
