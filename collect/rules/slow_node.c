/* A node whose core or memory is slower than those of its like, or than they used to be. */
#include "collect/phrases.h"
#include "collect/rules/rules.h"

enum { MAX_RETESTED_NODES = 16 };

static void report(Judge *judge, const Node *node)
{
    static const struct {
        const char *key;
        const char *what;
        const char *unit;
        const char *advice;
    } figures[NODE_SPEEDS] = {
        {"compute_mops", "computes", "million steps a second",
         "check its clock speed, cooling and power limits."},
        {"memory_mb_per_s", "copies memory at", "MB/s",
         "check its memory modules and BIOS settings."},
        {"cpu_share", "gives a task", "of a CPU",
         "look for stray processes, and for a CPU quota on its jobs."},
    };
    int which = 0;
    while (node->speeds[which].state != speeds_state(node->speeds, NODE_SPEEDS))
        which++;
    const Speed *speed = &node->speeds[which];
    bool regressed = speed->state == SPEED_REGRESSED;
    Finding *finding =
        judge_add(judge, regressed ? "regression" : "slow-node", SEVERITY_WARN, NULL);
    finding->probe = "node";
    finding_suspect(finding, node->host, -1);
    finding->summary =
        say("%s %s %s %s at best, where %s %s.", node->host, figures[which].what,
            say_number(speed->best), figures[which].unit,
            regressed ? "it used to reach" : "its like reach", say_number(speed->usual));
    finding->advice = figures[which].advice;
    set_number(finding->evidence, figures[which].key, speed->best);
    set_number(finding->evidence, "usual", speed->usual);
    finding->retest = RETEST_ISOLATED;
}

static void wish_for(Judge *judge, const Node *node)
{
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    hostlist_add(hosts, node->host);
    judge_wish(judge, "node", hosts, "part=speed attempts=3")->repeatable = true;
}

void rule_slow_node(Judge *judge)
{
    g_autoptr(GPtrArray) doubtful = g_ptr_array_new();
    g_autoptr(GHashTable) needs_control = g_hash_table_new(NULL, NULL);
    FOR_EACH (const Node, node, judge->cluster->nodes) {
        SpeedState state = speeds_state(node->speeds, NODE_SPEEDS);
        if (state >= SPEED_REGRESSED)
            report(judge, node);
        else if (state >= SPEED_NOISY)
            hostlist_add(doubtful, node->host);
        if (state == SPEED_SUSPECT && doubtful->len <= MAX_RETESTED_NODES)
            wish_for(judge, node);
        if (state == SPEED_SUSPECT && node->speeds->retests)
            g_hash_table_add(needs_control, (gpointer)node->kind);
    }
    FOR_EACH (const Node, node, judge->cluster->nodes)
        if (speeds_state(node->speeds, NODE_SPEEDS) == SPEED_FINE &&
            g_hash_table_remove(needs_control, node->kind))
            wish_for(judge, node);
    if (doubtful->len)
        judge_not_checked(judge, "node",
                          say("The speed of %s: it looked low, but was too noisy to judge.",
                              say_hosts(doubtful)));
}
