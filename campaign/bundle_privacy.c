#include "campaign/bundle_privacy.h"

#include "common/hostlist.h"
#include "common/rundir.h"
#include "common/settings.h"
#include "common/words.h"
#include "launch/context.h"
#include "launch/outline.h"
#include "launch/secrets.h"
#include "report/bundle/contents.h"
#include "report/text.h"

#include <stdio.h>

static void filter_command(json_t *step)
{
    g_autoptr(GPtrArray) words = interned_texts(json_object_get(step, "command"));
    guint checks_at = 0;
    if (!words->len)
        return;
    if (field_is(step, "probe", "strict") || field_is(step, "probes", "strict")) {
        g_ptr_array_add(words, NULL);
        g_autoptr(GPtrArray) outline = outline_command((const char *const *)words->pdata);
        json_object_set_new(step, "command", text_array(outline));
    } else if (field_is(step, "probe", "site") &&
               g_ptr_array_find(words, intern("--"), &checks_at)) {
        g_ptr_array_set_size(words, (gint)checks_at);
        json_object_set_new(step, "command", text_array(words));
    }
}

static void filter_json(json_t *value)
{
    const json_t *settings = json_object_get(value, "settings");
    if (json_is_object(settings))
        json_object_set_new(value, "settings", settings_to_store(settings));
    filter_command(value);
    secrets_hide_in_json(json_object_get(json_object_get(value, "output"), "findings"));
    for (size_t i = 0; i < json_array_size(value); i++)
        filter_json(json_array_get(value, i));
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach (value, key, member)
        filter_json(member);
}

/* Job ids are used again, and mean another job on another cluster. So it must fit the outline. */
static char *whole_script(const Document *run, const char *stored)
{
    g_autofree char *outline = outline_script(stored);
    if (!same(outline, stored))
        return secrets_hide_in_text(stored);
    const char *job = field_text(run->run, "job");
    g_autofree char *script = g_ascii_isdigit(*job) ? context_job_script(job) : NULL;
    g_autofree char *its_outline = script ? outline_script(script) : NULL;
    if (same(its_outline, outline))
        return secrets_hide_in_text(script);
    printf("SLURM no longer gives the script of job %s, so the bundle has only its outline.\n",
           job);
    return g_steal_pointer(&outline);
}

char *privacy_filter(const Document *run, const char *file, const char *contents,
                     ScriptChoice script)
{
    if (contents_is_script(file))
        return script == SCRIPT_WHOLE ? whole_script(run, contents) : outline_script(contents);
    g_autoptr(json_t) stored =
        g_str_has_suffix(file, ".json") ? json_loads(skip_bom(contents), 0, NULL) : NULL;
    g_autoptr(json_t) filtered = json_deep_copy(stored);
    filter_json(filtered);
    if (!stored || json_equal(stored, filtered))
        return NULL;
    return json_dumps(filtered, JSON_INDENT(1) | JSON_REAL_PRECISION(16));
}

static void gather_quotes(GPtrArray *lines, const char *key, json_t *value)
{
    if (json_is_string(value) && (same(key, "line") || same(key, "output"))) {
        g_auto(GStrv) parts = g_strsplit(json_string_value(value), "\n", -1);
        for (char **line = parts; *line; line++)
            if (**line && !hostlist_contains(lines, *line))
                hostlist_add(lines, *line);
    }
    for (size_t i = 0; i < json_array_size(value); i++)
        gather_quotes(lines, key, json_array_get(value, i));
    const char *name = NULL;
    json_t *member = NULL;
    json_object_foreach (value, name, member)
        gather_quotes(lines, name, member);
}

void privacy_show_quotes(const Document *run)
{
    g_autoptr(json_t) summary = document_to_json(run);
    g_autoptr(GPtrArray) lines = g_ptr_array_new();
    gather_quotes(lines, "", json_object_get(summary, "findings"));
    if (lines->len)
        puts("Its findings quote these lines of output. Read them for secrets before you send it:");
    FOR_EACH (const char, line, lines) {
        g_autofree char *printable = text_printable(line);
        printf("    %s\n", printable);
    }
}
