/* A whole sweep of a small cluster, described by what is wrong with it. The real rules judge it,
 * and get the retests that they ask for. */
#pragma once

#include "common/schedule.h"
#include "tests/unit/model.h"

#include <stdlib.h>

typedef enum { ORDERLY, CANCELLED, KILLED, OUT_OF_TIME, RETEST_LOST, ENDINGS } Ending;

/* Each text is a host list, or NULL. */
typedef struct {
    const char *hosts;
    const char *slow; /* adapters, by 18 times */
    const char *slow_cpu;
    const char *slow_cut; /* the nodes beyond it */
    const char *split;    /* the same */
    const char *unreachable;
    const char *lossy_pair;
    const char *flapping;
    const char *cma_denied;
    const char *crashing; /* in bcast */
    const char *three_gpus;
    const char *no_metric;
    const char *check_fails;
    const char *check_absent;
    bool library_fails_attrs;
    bool shared;
    double port_mb_per_s;
    double expected_mb_per_s;

    /* What evidence is taken away. */
    const char *damaged;
    bool no_retests;
    int most_rounds; /* 0 for no limit */
    Ending ending;
} Sweep;

/* What a test has made stays reachable until it ends. */
static inline void *keep(void *made)
{
    static GPtrArray *kept;
    kept = kept ? kept : g_ptr_array_new();
    g_ptr_array_add(kept, made);
    return made;
}

static inline bool is_in(const char *list, const Node *node)
{
    static GHashTable *lists;
    lists = lists ? lists : g_hash_table_new(g_str_hash, g_str_equal);
    if (list && !g_hash_table_contains(lists, list))
        g_hash_table_insert(lists, (gpointer)list, hostlist_expand(list, NULL));
    return list && hostlist_contains(g_hash_table_lookup(lists, list), node->host);
}

static inline bool is_across(const char *side, const Pair *pair)
{
    return is_in(side, pair->a) != is_in(side, pair->b);
}

static inline void sweep_pair(const Sweep *sweep, Pair *pair, const Step *step)
{
    bool dead = is_across(sweep->split, pair) || is_in(sweep->unreachable, pair->a) ||
                is_in(sweep->unreachable, pair->b);
    note_both_ways(pair, step, dead ? REACH_NOTHING : REACH_ALL);
    if (dead || step->probe->without_mpi)
        return;
    bool slow = is_in(sweep->slow, pair->a) || is_in(sweep->slow, pair->b) ||
                is_across(sweep->slow_cut, pair);
    speed_add(&pair->speeds[PAIR_OUT], slow ? 1000 / 18.0 : 1000, step->alone);
    speed_add(&pair->speeds[PAIR_BACK], slow ? 1000 / 18.0 : 1000, step->alone);
    speed_add(&pair->speeds[PAIR_TRIPS], 0.05, step->alone);
    pair->tcp = true;
    pair->via = "eth0";
    Path *path = &pair->paths[TRANSPORT_MPI];
    int lost = is_in(sweep->lossy_pair, pair->a) && is_in(sweep->lossy_pair, pair->b) ? 500 : 0;
    path->segments += 10000;
    path->retransmits += lost;
    if (step->kind == STEP_RETEST) {
        path->retransmits_on_retest += lost;
        path->retests++;
    }
}

static inline void sweep_pairs(const Sweep *sweep, Run *run, const Step *step)
{
    gpointer *nodes = step->members->pdata;
    int count = (int)step->members->len;
    char *listed = step->argument ? strstr(step->argument, "pairs=") : NULL;
    for (char *at = listed ? strchr(listed, '=') : NULL; at && (*at == '=' || *at == ',');) {
        Node *a = nodes[strtol(at + 1, &at, 10)];
        Node *b = nodes[strtol(at + 1, &at, 10)];
        sweep_pair(sweep, cluster_pair(run->cluster, a, b), step);
    }
    for (int a = 0; !listed && count <= 64 && a < count; a++)
        for (int b = 0; b < a; b++)
            sweep_pair(sweep, cluster_pair(run->cluster, nodes[a], nodes[b]), step);
    for (int i = 0; !listed && count > 64 && i < 8 * count; i++) {
        int partner = schedule_partner(count, 8, 0, i / count, i % count);
        if (partner > i % count)
            sweep_pair(sweep, cluster_pair(run->cluster, nodes[i % count], nodes[partner]), step);
    }
}

static inline void sweep_check(Node *node, const Step *step, const char *name, bool fails,
                               bool absent)
{
    CheckGrade grade = fails || absent ? CHECK_FAILED : CHECK_PASSED;
    SiteCheck *known = node_check(node, intern(name));
    if (known)
        known->grade_on_retest = grade;
    else
        APPEND(node->checks, SiteCheck, intern(name), grade, CHECK_NOT_RUN, "exited", "", step->id,
               absent);
}

static inline void sweep_site(const Sweep *sweep, Node *node, const Step *step)
{
    if (!same(step->argument, "only=gpus"))
        sweep_check(node, step, "disk", is_in(sweep->check_fails, node),
                    is_in(sweep->check_absent, node));
    if (!same(step->argument, "only=disk"))
        sweep_check(node, step, "gpus", false, false);
    if (!node->metrics->len && !is_in(sweep->no_metric, node))
        APPEND(node->metrics, SiteMetric, intern("gpus"), intern("count (check gpus)"),
               is_in(sweep->three_gpus, node) ? 3 : 4);
}

static inline void sweep_step(const Sweep *sweep, Run *run, Step *step)
{
    ProbeId probe = step->probe->id;
    if (probe == PROBE_LINKS || (probe == PROBE_NODE && !step->alone))
        sweep_pairs(sweep, run, step);
    for (guint rank = 0; rank < step->members->len; rank++) {
        Node *node = step->members->pdata[rank];
        if (probe == PROBE_NODE)
            speed_add(&node->speeds[NODE_COMPUTE], is_in(sweep->slow_cpu, node) ? 200 : 600,
                      step->alone);
        if (probe == PROBE_NODE && step->kind == STEP_RETEST)
            node->setup_on_retest = node->setup;
        if (probe == PROBE_SITE)
            sweep_site(sweep, node, step);
        if (probe == PROBE_BCAST && is_in(sweep->crashing, node))
            crash(step, (int)rank);
        if (probe == PROBE_ATTRS && sweep->library_fails_attrs) {
            add_fault(step, CODE_ATTR_CALLBACK, (int)rank);
            step->outcome = OUTCOME_EXPLAINED;
        }
    }
}

static inline Run *sweep_begin(const Sweep *sweep)
{
    Run *run = run_on(sweep->hosts);
    run->shared = sweep->shared;
    run->thresholds.link_mb_per_s = sweep->expected_mb_per_s;
    sweep_step(sweep, run, describe_nodes(run));
    FOR_EACH (Node, node, run->cluster->nodes) {
        node->setup.cma_error = is_in(sweep->cma_denied, node) ? "Operation not permitted" : NULL;
        for (int after = 0; after < 2; after++)
            APPEND((after ? node->after : node->before)->adapters, Adapter, intern("eth0"),
                   .address = say("10.0.%u.%u", node->index / 200, node->index % 200 + 1),
                   .mb_per_s = sweep->port_mb_per_s, .sent_bytes = after * GIB,
                   .errors = array_of(sizeof(Counter)));
        if (sweep->flapping)
            raise_counter(node, add_port(node, "mlx5_0:1"), "link_downed",
                          is_in(sweep->flapping, node) ? 3 : 0);
    }
    static const ProbeId probes[] = {PROBE_LINKS, PROBE_BCAST, PROBE_ATTRS, PROBE_SITE};
    for (size_t i = 0; i < G_N_ELEMENTS(probes); i++)
        sweep_step(sweep, run, add_step(run, probes[i], sweep->hosts, 1));
    return run;
}

static inline Run *sweep_run(const Sweep *sweep)
{
    Run *run = sweep_begin(sweep);
    int rounds = sweep->no_retests ? 0 : sweep->most_rounds ? sweep->most_rounds : 30;
    for (bool wants_more = true; wants_more && rounds-- > 0;) {
        g_autoptr(Diagnosis) diagnosis = diagnose(run);
        wants_more = false;
        FOR_EACH_ITEM (const Experiment, experiment, diagnosis->experiments) {
            if (experiment->rail)
                continue;
            sweep_step(sweep, run, add_experiment(run, experiment));
            wants_more = true;
        }
    }
    if (sweep->damaged)
        run_note_damage(run, (Damage){"rank.jsonl", 3, "it is no JSON",
                                      add_retest(run, PROBE_NOTIFY, sweep->damaged, 1)->id});
    run->end.seen = sweep->ending != KILLED;
    run->end.signal = sweep->ending == CANCELLED ? SIGTERM : 0;
    run->end.out_of_time = sweep->ending == OUT_OF_TIME;
    run->lost_steps = sweep->ending == RETEST_LOST;
    return run;
}

static inline const Result *result_of(Sweep sweep)
{
    Diagnosis *diagnosis = keep(diagnose(keep(sweep_run(&sweep))));
    return diagnosis->result;
}

/* A letter for each node: pass, unknown, warn, fail, or a dot. */
static inline const char *say_statuses(const Result *result)
{
    g_autoptr(GString) letters = g_string_new(NULL);
    FOR_EACH (const NodeVerdict, verdict, result->nodes)
        g_string_append_c(letters, ".puwf"[verdict->status]);
    return intern(letters->str);
}
