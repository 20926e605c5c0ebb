#include "launch/slurm.h"

#include "common/fields.h"
#include "common/hostlist.h"
#include "common/words.h"
#include "launch/argv.h"
#include "launch/child.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#define ROLL_CALL_SECONDS 3.0

enum { MAX_SINGLE_CALLS = 4 };

/* A user's SINFO_PARTITION or SQUEUE_STATES would silently filter the answer. */
static char **query_lines(const char *const *argv, GError **error)
{
    g_auto(GStrv) env = g_get_environ();
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (g_str_has_prefix(*name, "SINFO_") || g_str_has_prefix(*name, "SQUEUE_"))
            env = g_environ_unsetenv(env, *name);
    g_autofree char *answer = child_ask(argv, env, SLURM_TIMEOUT, NULL, error);
    return answer ? g_strsplit(g_strstrip(answer), "\n", -1) : NULL;
}

static GPtrArray *list_nodes(const char *scope, const char *hosts, GError **error)
{
    const char *argv[] = {
        "sinfo", "-hN", "-o", "%N|%P|%t|%c|%Z|%m|%o|%a", scope, hosts ? "-n" : NULL, hosts, NULL};
    g_auto(GStrv) lines = query_lines(argv, error);
    if (!lines)
        return NULL;
    GPtrArray *nodes = g_ptr_array_new_with_free_func(g_free);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, "|", -1);
        if (g_strv_length(fields) != 8)
            continue;
        SlurmNode *node = g_new0(SlurmNode, 1);
        node->in_default_partition = g_str_has_suffix(fields[1], "*");
        node->name = intern(fields[0]);
        node->partition = say("%.*s", (int)strcspn(fields[1], "*"), fields[1]);
        node->state = intern(fields[2]);
        node->cpus = (int)strtol(fields[3], NULL, 10);
        node->threads_per_core = MAX(1, (int)strtol(fields[4], NULL, 10));
        node->memory_mb = strtol(fields[5], NULL, 10);
        node->partition_is_up = same(fields[7], "up");
        node->address = intern(fields[6]);
        g_ptr_array_add(nodes, node);
    }
    return nodes;
}

GPtrArray *slurm_nodes(const char *hosts, GError **error)
{
    return list_nodes("--all", hosts, error);
}

GPtrArray *slurm_offered_nodes(GError **error)
{
    return list_nodes(NULL, NULL, error);
}

bool slurm_node_usable(const SlurmNode *node)
{
    /* A suffix marks a node as unreachable, powered down or reserved; "+" and "-" do not. */
    return g_regex_match_simple("^(idle|mix|alloc|comp|plnd)[+-]?$", node->state, 0, 0);
}

const char *slurm_job_state(const char *job, const char **reason, GError **error)
{
    g_autoptr(GError) problem = NULL;
    g_auto(GStrv) lines = query_lines(
        (const char *[]){"squeue", "-h", "-t", "all", "-j", job, "-o", "%T|%r", NULL}, &problem);
    if (!lines && !strstr(problem->message, "Invalid job id")) {
        g_propagate_error(error, g_steal_pointer(&problem));
        return NULL;
    }
    const char *line = lines && lines[0] ? lines[0] : "";
    int length = (int)strcspn(line, "|");
    if (reason)
        *reason = intern(line + length + (line[length] != '\0'));
    return say("%.*s", length, line);
}

GPtrArray *slurm_job_hosts(const char *job)
{
    g_auto(GStrv) lines = query_lines(
        (const char *[]){"squeue", "-h", "-t", "running", "-j", job, "-o", "%N", NULL}, NULL);
    return lines && lines[0] ? hostlist_expand(lines[0], NULL) : NULL;
}

GPtrArray *slurm_own_jobs(const char *name, GError **error)
{
    g_auto(GStrv) lines =
        query_lines((const char *[]){"squeue", "-h", "-a", "-u", say("%u", getuid()), "-n", name,
                                     "-o", "%i|%T|%y", NULL},
                    error);
    GPtrArray *jobs = lines ? g_ptr_array_new_with_free_func(g_free) : NULL;
    for (char **line = lines; line && *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, "|", -1);
        if (g_strv_length(fields) != 3 || slurm_job_is_over(fields[1]))
            continue;
        SlurmJob *job = g_new(SlurmJob, 1);
        *job = (SlurmJob){intern(fields[0]), same(fields[1], "PENDING"),
                          same(fields[1], "COMPLETING"), (int)strtol(fields[2], NULL, 10)};
        g_ptr_array_add(jobs, job);
    }
    return jobs;
}

json_t *slurm_reasons(GError **error)
{
    g_auto(GStrv) lines =
        query_lines((const char *[]){"sinfo", "-h", "-N", "-a", "-o", "%N|%t|%E", NULL}, error);
    json_t *reasons = lines ? json_object() : NULL;
    for (char **line = lines; line && *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, "|", 3);
        if (g_strv_length(fields) == 3 &&
            (!same(fields[2], "none") ||
             g_regex_match_simple("^(dr|down|fail)", fields[1], G_REGEX_RAW, 0)))
            set_text(reasons, fields[0], fields[2]);
    }
    return reasons;
}

bool slurm_job_is_over(const char *state)
{
    const char *const over[] = {"",          "COMPLETED", "FAILED",    "CANCELLED",
                                "TIMEOUT",   "NODE_FAIL", "PREEMPTED", "OUT_OF_MEMORY",
                                "BOOT_FAIL", "DEADLINE",  "REVOKED",   NULL};
    return g_strv_contains(over, state);
}

double slurm_parse_time(const char *text)
{
    if (!g_regex_match_simple("^(\\d+-)?\\d+(:\\d+){0,2}\\z", text, G_REGEX_RAW, 0))
        return INFINITY;
    const char *dash = strchr(text, '-');
    g_auto(GStrv) parts = g_strsplit(dash ? dash + 1 : text, ":", -1);
    double seconds = dash ? g_ascii_strtod(text, NULL) * 86400 : 0;
    int unit = dash || g_strv_length(parts) == 3 ? 3600 : 60;
    for (char **part = parts; *part; part++, unit /= 60)
        seconds += g_ascii_strtod(*part, NULL) * unit;
    return seconds;
}

double slurm_time_left(const char *job)
{
    g_auto(GStrv) lines =
        query_lines((const char *[]){"squeue", "-h", "-j", job, "-o", "%L", NULL}, NULL);
    return lines && lines[0] ? slurm_parse_time(lines[0]) : INFINITY;
}

GPtrArray *slurm_mpi_types(void)
{
    g_autoptr(GString) output = g_string_new(NULL);
    g_free(
        child_ask((const char *[]){"srun", "--mpi=list", NULL}, NULL, SLURM_TIMEOUT, output, NULL));
    g_autoptr(GRegex) type = g_regex_new("\\b(pmix(_v\\d+)?|pmi2|cray_shasta)\\b", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    GPtrArray *types = g_ptr_array_new();
    for (g_regex_match(type, output->str, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        if (!hostlist_contains(types, name))
            hostlist_add(types, name);
    }
    return types;
}

/* The hosts that do not print their name when asked. */
static GPtrArray *roll_call(const GPtrArray *hosts)
{
    g_autofree char *list = hostlist_compress(hosts);
    g_autoptr(GPtrArray) argv = argv_new("srun", "--mpi=none", "--overlap", "--kill-on-bad-exit=0",
                                         "--mem=0", "--cpu-bind=none", "--ntasks-per-node=1", NULL);
    argv_add(argv, "--nodes=%u", hosts->len);
    argv_add(argv, "--ntasks=%u", hosts->len);
    argv_add(argv, "--nodelist=%s", list);
    argv_add_all(argv, (const char *[]){"printenv", "SLURMD_NODENAME", NULL});
    g_autoptr(GString) output = g_string_new(NULL);
    g_free(
        child_ask(argv_words(argv), NULL, ROLL_CALL_SECONDS + sqrt(hosts->len) / 2, output, NULL));
    if (g_regex_match_simple("Unable to create step.*(Memory|processors|disabled|contact)",
                             output->str, G_REGEX_RAW, 0))
        return g_ptr_array_new(); /* nobody was asked */
    g_auto(GStrv) lines = g_strsplit(output->str, "\n", -1);
    g_autoptr(GPtrArray) present = g_ptr_array_new();
    for (char **line = lines; *line; line++)
        hostlist_add(present, *line);
    return hostlist_without(hosts, present);
}

static GPtrArray *hosts_known_down(const GPtrArray *hosts)
{
    g_autofree char *list = hostlist_compress(hosts);
    g_autoptr(GPtrArray) nodes = slurm_nodes(list, NULL);
    GPtrArray *down = g_ptr_array_new();
    for (guint i = 0; nodes && i < nodes->len; i++) {
        const SlurmNode *node = nodes->pdata[i];
        if (g_regex_match_simple("^down|\\*$", node->state, 0, 0))
            hostlist_add(down, node->name);
    }
    hostlist_sort(down);
    return down;
}

GPtrArray *slurm_lost_hosts(const GPtrArray *hosts)
{
    GPtrArray *lost = hosts_known_down(hosts);
    g_autoptr(GPtrArray) rest = hostlist_without(hosts, lost);
    g_autoptr(GPtrArray) absent = rest->len ? roll_call(rest) : g_ptr_array_new();
    /* One dead host can make srun give up on others, so ask again one by one. Where many are
     * absent, or all, the fault is more likely srun's than theirs. */
    if (absent->len > MAX_SINGLE_CALLS)
        return lost;
    g_autoptr(GPtrArray) confirmed = g_ptr_array_new();
    FOR_EACH (char, host, absent) {
        g_autoptr(GPtrArray) alone = g_ptr_array_new();
        g_ptr_array_add(alone, host);
        g_autoptr(GPtrArray) still_absent =
            absent->len > 1 ? roll_call(alone) : hostlist_copy(alone);
        if (still_absent->len)
            g_ptr_array_add(confirmed, host);
    }
    for (guint i = 0; confirmed->len < rest->len && i < confirmed->len; i++)
        g_ptr_array_add(lost, confirmed->pdata[i]);
    return lost;
}

GArray *slurm_parse_counts(const char *text)
{
    g_autoptr(GArray) counts = g_array_new(FALSE, FALSE, sizeof(int));
    g_auto(GStrv) items = g_strsplit(text, ",", -1);
    for (char **item = items; *item; item++) {
        if (!g_regex_match_simple("^\\d{1,6}(\\(x\\d{1,6}\\))?\\z", *item, G_REGEX_RAW, 0))
            return NULL;
        char *end = NULL;
        int count = (int)strtol(*item, &end, 10);
        for (long repeats = *end ? strtol(end + 2, NULL, 10) : 1;
             repeats > 0 && counts->len <= HOSTLIST_MAX_HOSTS; repeats--)
            g_array_append_val(counts, count);
    }
    return g_steal_pointer(&counts);
}
