#include "launch/slurm/samplers.h"

#include "common/hostlist.h"
#include "common/install.h"
#include "common/records.h"
#include "common/subject.h"
#include "common/words.h"
#include "launch/argv.h"
#include "launch/child.h"
#include "launch/interrupt.h"
#include "launch/secrets.h"
#include "launch/slurm/job_memory.h"
#include "launch/slurm/job_owner.h"

#include <math.h>
#include <signal.h>

/* For srun to start the step, and to bring its output back. */
#define LAUNCH_SECONDS 20.0

/* A sampler that takes no stacks has about 3 MiB. The rest is for the job to grow meanwhile. */
#define LEAST_ROOM_BYTES (12.0 * 1024 * 1024)

enum { MAX_NODE_BYTES = 4 << 20, MAX_WORDS_BYTES = 64 << 10 };

typedef struct {
    GHashTable *logs; /* host to GString */
    GString *words;   /* all that is no record */
    guint finished;
} Harvest;

static void log_free(gpointer log)
{
    g_string_free(log, TRUE);
}

/* The sampler knows the secrets of the job's environment, but not those of its script. */
static void append_record(GString *log, const char *line, size_t length)
{
    g_autoptr(GString) masked = g_string_new_len(line, (gssize)length);
    secrets_hide(masked);
    g_autoptr(json_t) record = masked->len < length ? json_loadb(line, length, 0, NULL) : NULL;
    if (!record) {
        g_string_append_len(log, masked->str, (gssize)masked->len);
        return;
    }
    secrets_hide_in_json(record);
    g_autofree char *text = json_dumps(record, JSON_COMPACT);
    g_string_append_printf(log, "%s\n", text);
}

/* Each record begins with its kind and its host. */
static void take_line(Harvest *harvest, const char *line, size_t length)
{
    static const char key[] = "\",\"host\":\"";
    const char *at =
        g_str_has_prefix(line, "{\"rec\":\"") ? g_strstr_len(line, (gssize)length, key) : NULL;
    g_autofree char *host =
        at ? g_strndup(at + strlen(key), strcspn(at + strlen(key), "\"\n")) : NULL;
    GString *log = host ? g_hash_table_lookup(harvest->logs, host) : NULL;
    if (log && log->len < MAX_NODE_BYTES)
        append_record(log, line, length);
    if (!log && harvest->words->len < MAX_WORDS_BYTES)
        g_string_append_len(harvest->words, line, (gssize)length);
    harvest->finished += log && g_str_has_prefix(line, "{\"rec\":\"" REC_WATCHED "\"");
}

static void take_lines(Harvest *harvest, GString *unread)
{
    const char *at = unread->str;
    for (const char *end; (end = memchr(at, '\n', unread->len - (size_t)(at - unread->str)));
         at = end + 1)
        take_line(harvest, at, (size_t)(end + 1 - at));
    g_string_erase(unread, 0, at - unread->str);
}

static GPtrArray *step_command(const json_t *facts, const GPtrArray *hosts, Sampling how)
{
    g_autofree char *list = hostlist_compress(hosts);
    GPtrArray *argv = owner_command(facts);
    argv_add(argv, "srun");
    argv_add(argv, "--jobid=%s", field_text(facts, "id"));
    argv_add_all(argv,
                 (const char *[]){"--overlap", "--whole", "--mem=0", "--gres=none", "--mpi=none",
                                  "--cpu-bind=none", "--ntasks-per-node=1", "--kill-on-bad-exit=0",
                                  "--wait=0", "--chdir=/", "--input=none", "--export=ALL",
                                  "--job-name=mpidiag", NULL});
    argv_add(argv, "--nodes=%u", hosts->len);
    argv_add(argv, "--ntasks=%u", hosts->len);
    argv_add(argv, "--nodelist=%s", list);
    argv_add(argv, "%s", install_path(INSTALL_PROBES, "mpidiag-sampler"));
    argv_add(argv, "%s", field_text(facts, "id"));
    argv_add(argv, "%g", how.seconds);
    argv_add(argv, "limit=%.0f", field_number(facts, "enforced_limit"));
    if (how.may_hold)
        argv_add(argv, "hold");
    return argv;
}

static void run_step(Harvest *harvest, const json_t *facts, const GPtrArray *hosts, Sampling how)
{
    g_autoptr(GPtrArray) argv = step_command(facts, hosts, how);
    g_auto(GStrv) env = owner_environment();
    g_autoptr(GError) error = NULL;
    g_autoptr(Child) child = child_start(argv_words(argv), env, CHILD_PIPE_APART, &error);
    if (!child) {
        g_string_append_printf(harvest->words, "%s\n", error->message);
        return;
    }
    double until =
        seconds_now() + how.seconds + SAMPLER_GRACE_SECONDS + LAUNCH_SECONDS + sqrt(hosts->len);
    for (harvest->finished = 0;
         child_poll(child, 0.1) && seconds_now() < until && !interrupt_signal();) {
        take_lines(harvest, child->unread[0]);
        take_lines(harvest, child->unread[1]);
        /* A process that is stuck in the kernel keeps its step from ending. */
        if (harvest->finished >= hosts->len)
            until = MIN(until, seconds_now() + 2);
    }
    if (!child->exited && harvest->finished < hosts->len && !interrupt_signal())
        g_string_append(harvest->words, "srun did not end in time\n");
    child_stop(child, SIGTERM);
    take_lines(harvest, child->unread[0]);
    take_lines(harvest, child->unread[1]);
}

/* One node that cannot start a task makes srun give up on all. Returns the others, or NULL. */
static GPtrArray *hosts_to_try_again(const Harvest *harvest, const GPtrArray *hosts)
{
    g_autoptr(GPtrArray) sound = g_ptr_array_new();
    FOR_EACH (char, host, hosts)
        if (!strstr(harvest->words->str, say("failed on node %s:", host)))
            g_ptr_array_add(sound, host);
    return sound->len < hosts->len && harvest->finished < sound->len && !interrupt_signal()
               ? g_steal_pointer(&sound)
               : NULL;
}

static bool save(const Harvest *harvest, const GPtrArray *hosts, const char *dir, GError **error)
{
    g_mkdir_with_parents(say("%s/" RUNDIR_SAMPLES, dir), 0777);
    FOR_EACH (const char, host, hosts) {
        const GString *log = g_hash_table_lookup(harvest->logs, host);
        if (log->len &&
            !rundir_write(dir, say(RUNDIR_SAMPLES "/" SAMPLES_LOG, host), log->str, error))
            return false;
    }
    return rundir_write(dir, RUNDIR_SAMPLES "/" STEPDIR_OUTPUT, harvest->words->str, error);
}

static bool has_room(const json_t *facts)
{
    double limit = field_number(facts, "enforced_limit");
    return limit <= 0 || limit - field_number(facts, "accounted_use") >= LEAST_ROOM_BYTES;
}

bool samplers_run(json_t *facts, Sampling how, const char *dir, GError **error)
{
    g_autoptr(GPtrArray) hosts = hostlist_expand(field_text(facts, "hosts"), error);
    if (!hosts)
        return false;
    g_autoptr(GHashTable) logs = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, log_free);
    g_autoptr(GString) words = g_string_new(NULL);
    Harvest harvest = {logs, words, 0};
    FOR_EACH (char, host, hosts)
        g_hash_table_insert(logs, host, g_string_new(NULL));
    slurm_add_enforced_memory(facts);
    if (!owner_is_reachable(facts)) {
        g_string_printf(
            words, "SLURM lets only a job's owner start a step in it. Ask as %s, or as root.\n",
            field_text(facts, "user"));
    } else if (!has_room(facts)) {
        g_string_assign(words, "none was started, since its few MiB could have pushed the job over "
                               "its limit of memory.\n");
    } else {
        run_step(&harvest, facts, hosts, how);
        g_autoptr(GPtrArray) again = hosts_to_try_again(&harvest, hosts);
        FOR_EACH (const char, host, again)
            g_string_truncate(g_hash_table_lookup(logs, host), 0);
        if (again)
            run_step(&harvest, facts, again, how);
    }
    secrets_hide(words);
    set_text(facts, "watch_problem",
             say("%.*s", (int)MIN(strcspn(words->str, "\n"), 300), words->str));
    return save(&harvest, hosts, dir, error);
}
