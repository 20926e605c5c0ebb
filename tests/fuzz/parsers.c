/* libFuzzer's entry to every parser of our own. $FUZZ_TARGET picks one; the log and stored targets
 * work on the directory in $FUZZ_RUN. */
#include "campaign/library/switches.h"
#include "campaign/verdict.h"
#include "collect/line.h"
#include "common/hostlist.h"
#include "common/install.h"
#include "common/rundir.h"
#include "common/settings.h"
#include "common/words.h"
#include "diagnose/engine/placement.h"
#include "diagnose/output/job_log.h"
#include "launch/messages.h"
#include "launch/slurm/slurm.h"
#include "report/bundle/redactor.h"
#include "report/explanation.h"
#include "report/format.h"

#include <stdio.h>
#include <stdlib.h>

static const char *write_input(const char *name, const char *data, size_t size)
{
    const char *path = say("%s/%s", g_getenv("FUZZ_RUN"), name);
    FILE *file = fopen(path, "we");
    g_assert(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
    return path;
}

static void fuzz_line(const char *data, size_t size)
{
    g_autoptr(json_t) expected = json_loadb(data, size, 0, NULL);
    static LineStore *store;
    store = store ? store : line_store_new();
    line_store_clear(store);
    g_autoptr(json_t) parsed = value_to_json(line_parse(store, data, size));
    g_assert(expected ? json_equal(expected, parsed) : !parsed);
}

static void report_on_run(void)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Document) document = verdict_build(g_getenv("FUZZ_RUN"), &error);
    g_autoptr(GString) out = g_string_new(NULL);
    g_assert(!document != !error);
    if (document) {
        render_text(out, document, &(RenderOptions){0});
        render_html(out, document, &(RenderOptions){0});
    }
}

static void fuzz_log(const char *data, size_t size)
{
    g_autoptr(GPtrArray) steps = rundir_list(say("%s/steps", g_getenv("FUZZ_RUN")), "");
    const char *step = memmem(data, size, "\"step\":", 7);
    guint index = step && step + 7 < data + size ? (guint)(step[7] - '1') % steps->len : 0;
    const char *path =
        write_input(say("steps/%s/a-first.jsonl", (char *)steps->pdata[index]), data, size);
    report_on_run();
    remove(path);
}

/* The first line names a file of the directory, and the rest takes its place. */
static void fuzz_stored(const char *data, size_t size)
{
    const char *end = memchr(data, '\n', size);
    g_autofree char *name = g_strndup(data, end ? (size_t)(end - data) : 0);
    g_autofree char *path = g_build_filename(g_getenv("FUZZ_RUN"), name, NULL);
    g_autofree char *before = NULL;
    gsize length = 0;
    if (strstr(name, "..") || !g_file_get_contents(path, &before, &length, NULL))
        return;
    write_input(name, end + 1, size - (size_t)(end + 1 - data));
    report_on_run();
    write_input(name, before, length);
}

static void fuzz_switches(const char *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    g_assert(rundir_make(install_path(INSTALL_SHARE, ""), NULL));
    g_assert(
        g_file_set_contents(install_path(INSTALL_SHARE, "switches.ini"), data, (gssize)size, NULL));
    g_autoptr(Switches) switches = switches_load(&error);
    g_assert(!switches != !error);
    g_autofree char *text = g_strndup(data, size);
    if (switches) {
        switches_learn(switches, text);
        g_array_unref(switches_for(switches, "Open MPI", "MPI_Allreduce"));
    }
}

static void fuzz_messages(const char *data, size_t size)
{
    static const char output[] = "srun: error: n1: task 0: Killed\n";
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) messages =
        messages_load(write_input("input.ini", data, size), NULL, &error);
    g_autoptr(GArray) matches = messages ? messages_scan(messages, output, strlen(output)) : NULL;
    g_assert(!messages != !error);
    if (matches)
        g_ptr_array_unref(job_log_findings(matches));
}

static void fuzz_config(const char *data, size_t size)
{
    g_autoptr(json_t) settings = settings_new();
    g_autoptr(GError) error = NULL;
    g_assert(settings_load(settings, write_input("input.conf", data, size), &error) == !error);
}

static void fuzz_words(const char *data, size_t size)
{
    g_autofree char *text = g_strndup(data, size);
    g_autoptr(GPtrArray) hosts = hostlist_expand(text, NULL);
    g_autofree char *compressed = hosts ? hostlist_compress(hosts) : NULL;
    g_autoptr(GPtrArray) again = hosts ? hostlist_expand(compressed, NULL) : NULL;
    g_assert(!hosts || (again && hostlist_equal(hosts, again)));
    g_autoptr(GArray) counts = slurm_parse_counts(text);
    g_assert(!counts || counts->len <= HOSTLIST_MAX_HOSTS + 1);
    slurm_parse_time(text);
    parse_seconds(text, &(double){0});
    parse_bytes(text, &(gint64){0});
    hwloc_bitmap_free(binding_parse_mask(text));
}

static void fuzz_redactor(const char *data, size_t size)
{
    g_autoptr(Redactor) redactor = redactor_new();
    redactor_add(redactor, "host", "node01.example.org");
    redactor_add(redactor, "partition", "debug");
    redactor_add_home(redactor, "/home/me");
    g_autofree char *terminated = memcpy(g_malloc0(size + 1), data, size);
    g_autofree char *text =
        redactor_file(redactor, size % 2 ? "a.jsonl" : "a.txt", terminated, size);
    g_assert(g_utf8_validate(text, -1, NULL));
}

static void fuzz_output(const char *data, size_t size)
{
    static GPtrArray *messages;
    messages = messages ? messages : messages_load("etc/messages.ini", NULL, &(GError *){NULL});
    g_autoptr(GArray) matches = messages_scan(messages, data, size);
    g_autoptr(GPtrArray) findings = job_log_findings(matches);
    g_autoptr(GString) out = g_string_new(NULL);
    explanation_format("text", NULL)(out, findings);
    explanation_format("json", NULL)(out, findings);
    g_assert(g_utf8_validate(out->str, (gssize)out->len, NULL) && !strchr(out->str, '\033'));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *name = g_getenv("FUZZ_TARGET");
    (same(name, "line")       ? fuzz_line
     : same(name, "log")      ? fuzz_log
     : same(name, "config")   ? fuzz_config
     : same(name, "output")   ? fuzz_output
     : same(name, "stored")   ? fuzz_stored
     : same(name, "switches") ? fuzz_switches
     : same(name, "messages") ? fuzz_messages
     : same(name, "words")    ? fuzz_words
                              : fuzz_redactor)((const char *)data, size);
    return 0;
}
