#include "launch/slurm/job_memory.h"

#include "common/hostlist.h"
#include "launch/slurm/slurm.h"

#include <math.h>
#include <stdlib.h>

/* "1234K", "3.5G", or plain bytes. */
static double parse_size(const char *text)
{
    static const char units[] = "KMGT";
    char *unit = NULL;
    double number = g_ascii_strtod(text, &unit);
    const char *known = *unit ? strchr(units, *unit) : NULL;
    return known ? number * pow(1024, (double)(known - units + 1)) : number;
}

/* sstat gives only a step's total and its largest task. The fullest node is taken to hold that
 * task, and average ones beside it. */
static double fullest_node_of_step(char **row)
{
    enum { TASKS, HOSTS, LARGEST, TOTALS };
    g_autoptr(GPtrArray) hosts = hostlist_expand(row[HOSTS], NULL);
    double tasks = g_ascii_strtod(row[TASKS], NULL);
    double total = parse_size(slurm_match("(?:^|,)mem=([\\d.]+[KMGT]?)", row[TOTALS]));
    double largest = fmin(parse_size(row[LARGEST]), total);
    if (!hosts || hosts->len <= 1 || tasks <= 1)
        return total;
    return largest + (ceil(tasks / hosts->len) - 1) * (total - largest) / (tasks - 1);
}

static double limit_on_each_node(const json_t *facts)
{
    g_autoptr(GPtrArray) hosts = hostlist_expand(field_text(facts, "hosts"), NULL);
    if (field_number(facts, "memory_per_node") > 0 || !hosts || !hosts->len)
        return field_number(facts, "memory_per_node");
    return field_number(facts, "memory_per_cpu") * field_number(facts, "cpus") / hosts->len;
}

void slurm_add_enforced_memory(json_t *facts)
{
    g_autofree char *config = slurm_ask((const char *[]){"scontrol", "show", "config", NULL}, NULL);
    if (!config || !*slurm_match("(?i)^JobAcctGatherParams *=.*\\b(OverMemoryKill)", config))
        return;
    g_auto(GStrv) lines =
        slurm_query((const char *[]){"sstat", "--allsteps", "--noheader", "--parsable2", "--jobs",
                                     field_text(facts, "id"), "--format",
                                     "NTasks,Nodelist,MaxRSS,TRESUsageInTot", NULL},
                    NULL);
    double used = 0;
    for (char **line = lines; line && *line; line++) {
        g_auto(GStrv) row = g_strsplit(*line, "|", -1);
        if (g_strv_length(row) == 4)
            used += fullest_node_of_step(row);
    }
    set_number(facts, "enforced_limit", limit_on_each_node(facts));
    set_number(facts, "accounted_use", used);
}
