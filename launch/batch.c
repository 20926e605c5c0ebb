#include "launch/batch.h"

#include "common/fields.h"
#include "common/hostlist.h"
#include "common/records.h"
#include "common/rundir.h"
#include "common/settings.h"
#include "common/words.h"
#include "launch/argv.h"
#include "launch/child.h"
#include "launch/install.h"
#include "launch/interrupt.h"
#include "launch/meter.h"
#include "launch/outdir.h"
#include "launch/slurm.h"

#include <glib/gstdio.h>
#include <stdlib.h>

#define JOB_SETTINGS "job.conf"
#define MAX_POLL_SECONDS 30.0
#define GIVE_UP_SECONDS 600.0

static char **template_lines(const json_t *settings, GError **error)
{
    const char *name = field_text(settings, "submit.template");
    const char *path = strchr(name, '/') || g_str_has_suffix(name, ".sbatch")
                           ? name
                           : install_path(INSTALL_SHARE "/sbatch", say("%s.sbatch", name));
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, error)) {
        g_prefix_error(error, "template \"%s\": ", name);
        return NULL;
    }
    return g_regex_split_simple("\\r\\n|\\r|\\n", skip_bom(text), G_REGEX_RAW, 0);
}

/* Options as #SBATCH lines, each with the values that follow it. */
static void append_directives(GString *script, const GPtrArray *options)
{
    bool hidden = false;
    FOR_EACH (const char, option, options) {
        /* It can hold secrets, and the command line carries it anyway. */
        hidden = option[0] == '-' ? g_str_has_prefix(option, "--export") : hidden;
        if (hidden)
            continue;
        g_autofree char *one_line = g_strdelimit(g_strdup(option), "\r\n", ' ');
        g_autofree char *word = shell_word(one_line);
        g_string_append_printf(script, "%s%s", option[0] == '-' ? "\n#SBATCH " : " ", word);
    }
    g_string_append_c(script, '\n');
}

char *batch_script(const json_t *settings, const Request *request, const char *dir, GError **error)
{
    g_auto(GStrv) lines = template_lines(settings, error);
    if (!lines)
        return NULL;
    g_autoptr(GString) script = g_string_new("#!/bin/bash");
    g_autoptr(GString) setup = g_string_new(NULL);
    bool in_setup = false;
    bool found_setup = false;
    for (char **line = lines; *line; line++) {
        if (g_regex_match_simple("^\\s*#\\s*(begin|end) site set-?up", *line,
                                 G_REGEX_CASELESS | G_REGEX_RAW, 0)) {
            in_setup = !in_setup;
            found_setup = !in_setup;
        } else if (in_setup) {
            g_string_append_printf(setup, "%s\n", *line);
        } else if (line == lines && g_str_has_prefix(*line, "#!")) {
            g_string_assign(script, *line);
        } else if (g_str_has_prefix(*line, "#SBATCH") &&
                   !g_regex_match_simple("^#SBATCH\\s+(-[Nto]|--(nodes|time|output|exclusive|no-"
                                         "kill|no-requeue)([= ]|$))",
                                         *line, G_REGEX_RAW, 0)) {
            g_string_append_printf(script, "\n%s", *line);
        }
    }
    if (!found_setup) {
        g_set_error(
            error, MPIDIAG_ERROR, 0,
            "template \"%s\" lacks the lines \"# begin site set-up\" and \"# end site set-up\"",
            field_text(settings, "submit.template"));
        return NULL;
    }
    append_directives(script, request->options);
    g_autofree char *quoted_dir = shell_word(dir);
    g_autoptr(GPtrArray) command = argv_new(install_path(INSTALL_COMMAND, NULL), "run", "--config",
                                            say("%s/" JOB_SETTINGS, dir), "--out", dir, NULL);
    g_autofree char *line = argv_to_shell(command);
    g_string_append_printf(script, "\n%s\nexport " OUTDIR_RESERVED_VARIABLE "=%s\nexec %s\n",
                           setup->str, quoted_dir, line);
    return g_strdup(script->str);
}

/* Submitted from inside another job, sbatch would hand that job's shape on to this one's steps. */
static char **submit_environment(void)
{
    char **env = g_get_environ();
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; g_getenv("SLURM_JOB_ID") && *name; name++)
        if (g_regex_match_simple(
                "^(SLURM_(?!CONF|JWT|MPI_TYPE|PMIX_DIRECT|CLUSTERS)|SRUN_|SLURMD_)", *name,
                G_REGEX_RAW, 0))
            env = g_environ_unsetenv(env, *name);
    return env;
}

/* The options go on the command line as well, since SBATCH_ variables override the script's. */
static char *call_sbatch(const Request *request, const char *first, const char *last,
                         GError **error)
{
    g_autoptr(GPtrArray) argv = argv_new("sbatch", "--parsable", first, NULL);
    argv_add_all(argv, argv_words(request->options));
    argv_add(argv, "%s", last);
    g_auto(GStrv) env = submit_environment();
    return child_ask(argv_words(argv), env, 4 * SLURM_TIMEOUT, NULL, error);
}

static bool slurm_accepts(const Request *request, const char *script, GError **error)
{
    g_autofree char *path = NULL;
    int fd = g_file_open_tmp("mpidiag-XXXXXX", &path, error);
    if (fd < 0)
        return false;
    g_close(fd, NULL);
    g_autofree char *answer = g_file_set_contents(path, script, -1, error)
                                  ? call_sbatch(request, "--test-only", path, error)
                                  : NULL;
    g_unlink(path);
    g_prefix_error(error, "nothing was queued; ");
    return answer;
}

void batch_record_state(const char *job, const char *dir, const char *state)
{
    g_autoptr(json_t) record =
        json_pack("{si ss ss}", "format", MPIDIAG_FORMAT, "job", job, "state", state);
    rundir_write_json(dir, RUNDIR_JOB, record, NULL);
}

const char *batch_submit(const json_t *settings, const Request *request, const char *dir,
                         GError **error)
{
    g_autofree char *script = batch_script(settings, request, dir, error);
    g_autofree char *config = settings_to_text(settings);
    if (!script || !outdir_is_free(dir, error) ||
        !(request->may_wait || slurm_accepts(request, script, error)) ||
        !outdir_claim(dir, RUNDIR_SCRIPT, error) ||
        !rundir_write(dir, RUNDIR_SCRIPT, script, error) ||
        !rundir_write(dir, JOB_SETTINGS, config, error))
        return NULL;
    g_auto(GStrv) around_percent = g_strsplit(dir, "%", -1);
    g_autofree char *pattern = g_strjoinv("%%", around_percent);
    g_autofree char *answer = call_sbatch(request, say("--output=%s/" RUNDIR_JOB_OUTPUT, pattern),
                                          say("%s/" RUNDIR_SCRIPT, dir), error);
    if (!answer)
        return NULL;
    const char *last_line = strrchr(g_strstrip(answer), '\n');
    last_line = last_line ? last_line + 1 : answer;
    const char *job = say("%.*s", (int)strcspn(last_line, ";"), last_line);
    batch_record_state(job, dir, "SUBMITTED");
    return job;
}

/* Repeats the job's latest progress line, or else its state. */
static void show_job(const char *job, const char *dir, const char *state, const char *reason)
{
    g_autofree char *output = NULL;
    g_file_get_contents(say("%s/" RUNDIR_JOB_OUTPUT, dir), &output, NULL, NULL);
    g_autoptr(GRegex) line = g_regex_new("(?s:.*)^mpidiag: +(\\d+)% ([[:print:]]+)\\n",
                                         G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (output && g_regex_match(line, output, 0, &match)) {
        g_auto(GStrv) parts = g_match_info_fetch_all(match);
        meter_show(g_ascii_strtod(parts[1], NULL) / 100, parts[2]);
    } else {
        meter_show(0, same(reason, "None") ? say("job %s is %s", job, state)
                                           : say("job %s is %s (%s)", job, state, reason));
    }
}

/* Under --no-kill, some releases keep a job running after the node of its script has gone down. */
static bool lost_its_script(const char *job, const char *dir)
{
    g_autoptr(json_t) plan = rundir_read_json(dir, RUNDIR_PLAN, NULL);
    g_autoptr(GPtrArray) hosts = *field_text(plan, "driver_node") ? slurm_job_hosts(job) : NULL;
    return hosts && !hostlist_contains(hosts, field_text(plan, "driver_node"));
}

void batch_cancel(const char *job)
{
    g_free(child_ask((const char *[]){"scancel", job, NULL}, NULL, SLURM_TIMEOUT, NULL, NULL));
}

bool batch_wait(const char *job, const char *dir, GError **error)
{
    const char *state = "PENDING";
    const char *reason = "None";
    bool cancelled = false;
    double began = seconds_now();
    for (double answered_at = began, ask_at = 0; !slurm_job_is_over(state); interrupt_sleep(0.25)) {
        if (interrupt_signal() && !cancelled) {
            batch_cancel(job);
            cancelled = true;
            began = ask_at = seconds_now();
        }
        /* The driver's last file says that the end is near, at no cost to slurmctld. */
        if (!same(state, "COMPLETING") && rundir_has(dir, RUNDIR_REPORT))
            ask_at = MIN(ask_at, answered_at + 0.25);
        if (seconds_now() >= ask_at) {
            g_autoptr(GError) problem = NULL;
            const char *answer = slurm_job_state(job, &reason, &problem);
            if (!answer && (cancelled || seconds_now() - answered_at > GIVE_UP_SECONDS))
                return FAIL(error, "lost sight of job %s: %s", job, problem->message);
            answered_at = answer ? seconds_now() : answered_at;
            state = answer ? answer : state;
            if (same(answer, "RUNNING") && lost_its_script(job, dir)) {
                batch_cancel(job);
                state = "NODE_FAIL";
            }
            ask_at = seconds_now() + CLAMP((seconds_now() - began) / 10, 0.5, MAX_POLL_SECONDS);
        }
        if (!slurm_job_is_over(state))
            show_job(job, dir, state, reason);
    }
    meter_clear();
    batch_record_state(job, dir, *state ? state : "UNKNOWN");
    return true;
}
