/* Faults that one node's own facts show: shm-low, cma-denied and memlock-low. */
#include "collect/phrases.h"
#include "collect/rules/rules.h"

/* What is wrong with the node, as the end of a sentence; or NULL. */
typedef const char *Check(const Node *node, const json_t *settings);

static const char *check_shm(const Node *node, const json_t *settings)
{
    double free = field_number(node->system, "shm_free_bytes");
    return free < field_number(settings, "thresholds.shm_free")
               ? say("/dev/shm has only %s free, which MPI needs between ranks", say_bytes(free))
               : NULL;
}

static const char *check_cma(const Node *node, const json_t *settings)
{
    (void)settings;
    const char *answer = field_text(node->system, "cma");
    return *answer && !same(answer, "works")
               ? say("process_vm_readv fails between two processes (%s), so large messages within "
                     "a node may fail or slow down",
                     answer)
               : NULL;
}

static const char *check_memlock(const Node *node, const json_t *settings)
{
    double limit = field_number(json_object_get(node->system, "limits"), "memlock");
    return node_active_ports(node) && limit >= 0 &&
                   limit < field_number(settings, "thresholds.memlock")
               ? say("a job may lock only %s of memory, too little for RDMA", say_bytes(limit))
               : NULL;
}

static const struct {
    const char *code;
    Check *check;
    const char *advice;
} checks[] = {
    {"shm-low", check_shm, "remove what old jobs left in /dev/shm, or enlarge it."},
    {"cma-denied", check_cma,
     "allow the call in the seccomp profile and in kernel.yama.ptrace_scope, or turn off the "
     "library's single-copy transfers."},
    {"memlock-low", check_memlock,
     "LimitMEMLOCK=infinity for slurmd, and PropagateResourceLimitsExcept=MEMLOCK in slurm.conf."},
};

static void confirm(Judge *judge, Finding *finding, Check *check)
{
    guint retested = 0;
    guint again = 0;
    FOR_EACH (const char, host, finding->hosts) {
        Node later = *cluster_node(judge->cluster, host);
        later.system = later.system_on_retest;
        retested += later.system != NULL;
        again += later.system && check(&later, judge->run->settings);
    }
    if (retested < finding->hosts->len)
        judge_wish(judge, "node", finding->hosts, "part=system");
    else
        finding->retest = again == retested ? RETEST_CONFIRMED : RETEST_INTERMITTENT;
}

void rule_node_setup(Judge *judge)
{
    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++) {
        Finding *finding = NULL;
        const char *first = NULL;
        FOR_EACH (const Node, node, judge->cluster->nodes) {
            const char *problem = node->system ? checks[i].check(node, judge->run->settings) : NULL;
            if (!problem)
                continue;
            first = first ? first : problem;
            finding = finding ? finding
                              : judge_add(judge, checks[i].code, SEVERITY_WARN,
                                          run_planned(judge->run, "node"));
            finding_suspect(finding, node->host, -1);
        }
        if (!finding)
            continue;
        finding->summary = say("On %s, %s.", say_hosts(finding->hosts), first);
        finding->advice = checks[i].advice;
        confirm(judge, finding, checks[i].check);
    }
}
