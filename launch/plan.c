#include "launch/plan.h"

#include "common/cases.h"
#include "common/fields.h"
#include "common/hostlist.h"
#include "common/records.h"
#include "common/rundir.h"
#include "common/site_checks.h"
#include "common/words.h"

#include <stdlib.h>

/* From the settings, or else from the job; 0 where nobody asked. */
static int asked_cpus_per_task(const json_t *settings, const Allocation *allocation)
{
    const char *of_job =
        allocation->job && *allocation->job ? g_getenv("SLURM_CPUS_PER_TASK") : NULL;
    return field_int_or(settings, "sweep.cpus_per_task",
                        of_job ? (int)strtol(of_job, NULL, 10) : 0);
}

static int round_up(int value, int unit)
{
    return (value + unit - 1) / unit * unit;
}

static void choose_binding(StepPlan *step, const Allocation *allocation, int cpus, int asked)
{
    int core = step->threads_per_core;
    int share = cpus / step->ranks_per_node;
    if (same(step->bind, "auto")) {
        /* Threads cannot race on one core; and mpirun would bind outside a taskset. */
        int needed = asked ? asked : step->probe->wanted_cpus ? MIN(2, cpus) : 1;
        bool fits = round_up(needed, core) <= share && !allocation->confined;
        step->bind = fits ? "cores" : "none";
    }
    int unit = same(step->bind, "cores") ? core : 1;
    step->cpus_per_task = round_up(asked, unit);
    if (!asked && (same(step->bind, "cores") || same(step->bind, "threads")))
        step->cpus_per_task =
            MAX(unit, MIN(round_up(step->probe->wanted_cpus, unit), share / unit * unit));

    int needed = step->ranks_per_node * MAX(1, step->cpus_per_task);
    if (needed <= cpus)
        return;
    step->oversubscribed =
        (!allocation->job || step->probe->of_library) && same(step->bind, "none");
    if (!step->oversubscribed)
        step->skip =
            say("%d rank%s a node need%s %d CPUs, but a node has %d", step->ranks_per_node,
                plural(step->ranks_per_node), step->ranks_per_node == 1 ? "s" : "", needed, cpus);
}

/* On Slingshot, MPI can fail in a step without a virtual network, and its one node be blamed. */
static void choose_network(StepPlan *step, const Allocation *allocation)
{
    const char *of_job = g_getenv("SLURM_NETWORK");
    if (allocation->site.lone_vni == VNI_ON_REQUEST)
        step->network = say("%s%ssingle_node_vni", of_job ? of_job : "", of_job ? "," : "");
    if (allocation->site.lone_vni == VNI_NEVER && step->nodes == 1 && allocation->hosts->len > 1)
        step->skip = "SLURM gives a step of one node no Slingshot VNI, since SwitchParameters "
                     "lacks single_node_vni";
}

/* Generated cases need communicators of several sizes more than they need a CPU for each rank. */
static void shape_for_cases(StepPlan *step, int cpus, int asked_ranks)
{
    int wanted = cpus * step->nodes >= MAX_RANKS ? MAX_RANKS : CROWDED_RANKS;
    if (!asked_ranks)
        step->ranks_per_node = MAX(2, round_up(wanted, step->nodes) / step->nodes);
}

StepPlan *step_plan_new(const json_t *settings, const Allocation *allocation,
                        const ProbeKind *probe, const GPtrArray *hosts, int ranks_per_node,
                        const char *bind)
{
    NodeSize size = allocation_smallest(allocation, hosts);
    int asked = asked_cpus_per_task(settings, allocation);
    StepPlan *step = g_new(StepPlan, 1);
    *step = (StepPlan){
        .kind = STEP_SWEEP,
        .probe = probe,
        .nodes = (int)hosts->len,
        .hosts = hostlist_copy(hosts),
        .ranks_per_node = ranks_per_node ? ranks_per_node : CLAMP(size.cpus / MAX(1, asked), 1, 2),
        .cpus_per_node = size.cpus,
        .peers = (int)hosts->len > field_int(settings, "limits.all_pairs_up_to")
                     ? field_int_or(settings, "limits.sampled_rounds", 1)
                     : (int)hosts->len - 1,
        .threads_per_core = size.threads_per_core,
        .bind = intern(bind),
        .duration = field_number(settings, "sweep.duration"),
        .stall = field_number(settings, "sweep.stall"),
        .check_seconds = probe->id == PROBE_SITE ? site_checks_seconds(settings) : 0,
    };
    if (probe->of_library)
        shape_for_cases(step, size.cpus, ranks_per_node);
    if (probe->without_mpi) {
        step->ranks_per_node = 1;
        step->bind = "none";
    } else {
        choose_binding(step, allocation, size.cpus, asked);
        choose_network(step, allocation);
    }
    if (allocation->gpus_by_shape)
        step->gres = size.gpus ? say("gpu:%d", size.gpus) : "none";
    return step;
}

StepPlan *step_plan_like(const StepPlan *parent, StepKind kind)
{
    StepPlan *step = g_new(StepPlan, 1);
    *step = *parent;
    step->id = 0;
    step->kind = kind;
    step->set_aside = 0;
    step->follows = 0;
    step->parent = parent->id;
    step->hosts = hostlist_copy(parent->hosts);
    return step;
}

void step_plan_free(StepPlan *step)
{
    g_ptr_array_unref(step->hosts);
    g_free(step);
}

static bool is_planned(const GPtrArray *steps, const StepPlan *step)
{
    FOR_EACH (const StepPlan, other, steps)
        if (other->probe == step->probe && other->nodes == step->nodes &&
            other->ranks_per_node == step->ranks_per_node && same(other->bind, step->bind))
            return true;
    return false;
}

static int widest_step(const json_t *settings, int available)
{
    const json_t *axis = json_object_get(settings, "sweep.nodes");
    int widest = 0;
    int narrowest = G_MAXINT;
    for (size_t i = 0; i < json_array_size(axis); i++) {
        const json_t *value = json_array_get(axis, i);
        int nodes = json_is_integer(value) ? (int)json_integer_value(value) : available;
        widest = nodes <= available ? MAX(widest, nodes) : widest;
        narrowest = MIN(narrowest, nodes);
    }
    return widest ? widest : narrowest;
}

static void add_step(GPtrArray *steps, const json_t *settings, const Allocation *allocation,
                     const ProbeKind *probe, const json_t *const axes[3])
{
    int available = (int)allocation->hosts->len;
    int nodes = json_is_integer(axes[0]) ? (int)json_integer_value(axes[0]) : available;
    if (probe->without_mpi)
        nodes = widest_step(settings, available);
    if (probe->of_library)
        nodes = MIN(nodes, MAX_NODES);
    g_autoptr(GPtrArray) hosts = hostlist_copy(allocation->hosts);
    g_ptr_array_set_size(hosts, MIN(nodes, available));
    g_autoptr(StepPlan) step =
        step_plan_new(settings, allocation, probe, hosts, (int)json_integer_value(axes[1]),
                      json_string_value(axes[2]));
    step->nodes = nodes;
    if (nodes > available)
        step->skip =
            allocation->job
                ? say("it needs %d nodes, but the allocation has %d", nodes, available)
                : say("it needs %d nodes; outside a SLURM job there is only this one", nodes);
    if (!is_planned(steps, step)) {
        step->id = (int)steps->len + 1;
        g_ptr_array_add(steps, g_steal_pointer(&step));
    }
}

static bool is_chosen(const json_t *names, const ProbeKind *probe)
{
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if ((same(name, "all") && !probe->only_if_named) || same(name, probe->name) ||
            (same(name, "library") && probe->of_library))
            return true;
    }
    return false;
}

bool plan_fits(const json_t *settings, double seconds, GError **error)
{
    double duration = field_number(settings, "sweep.duration");
    for (const ProbeKind *probe = probe_kinds; probe < probe_kinds + PROBE_FOREIGN; probe++)
        if (probe->timed && duration >= seconds &&
            is_chosen(json_object_get(settings, "sweep.probes"), probe))
            return FAIL(error,
                        "a duration of %s cannot fit into the %s that the job's time limit leaves; "
                        "shorten --duration, or raise --time",
                        say_seconds(duration), say_seconds(MAX(seconds, 0)));
    return true;
}

/* The chosen probes that run together with `first`; none if they came before it. */
static GPtrArray *probes_from(const json_t *settings, const ProbeKind *first)
{
    GPtrArray *probes = g_ptr_array_new();
    for (const ProbeKind *probe = probe_kinds; probe < probe_kinds + PROBE_FOREIGN; probe++) {
        bool together = probe == first || (probe->shares && first->shares);
        if (together && probe < first)
            break;
        if (together && is_chosen(json_object_get(settings, "sweep.probes"), probe) &&
            (probe->id != PROBE_SITE || json_object_get(settings, SETTINGS_CHECKS)))
            g_ptr_array_add(probes, (gpointer)probe);
    }
    return probes;
}

GPtrArray *plan_sweep(const json_t *settings, const Allocation *allocation, GError **error)
{
    const json_t *nodes = json_object_get(settings, "sweep.nodes");
    const json_t *ranks = json_object_get(settings, "sweep.ranks_per_node");
    const json_t *binds = json_object_get(settings, "sweep.bind");
    gint64 hosts = 0;
    size_t per_nodes = json_array_size(ranks) * json_array_size(binds);
    g_autoptr(GPtrArray) steps = g_ptr_array_new_with_free_func((GDestroyNotify)step_plan_free);
    for (const ProbeKind *first = probe_kinds; first < probe_kinds + PROBE_FOREIGN; first++) {
        g_autoptr(GPtrArray) probes = probes_from(settings, first);
        for (size_t at = 0; at < json_array_size(nodes) * per_nodes * probes->len; at++) {
            size_t cell = at / probes->len;
            const json_t *axes[] = {
                json_array_get(nodes, cell / per_nodes),
                json_array_get(ranks, cell % per_nodes / json_array_size(binds)),
                json_array_get(binds, cell % json_array_size(binds))};
            add_step(steps, settings, allocation, probes->pdata[at % probes->len], axes);
            if (steps->len > RUN_MAX_STEPS ||
                (hosts += ((StepPlan *)steps->pdata[steps->len - 1])->nodes) > RUN_MAX_STEP_HOSTS ||
                step_ranks(steps->pdata[steps->len - 1]) > STEP_MAX_RANKS) {
                g_set_error(error, MPIDIAG_ERROR, 0,
                            "the sweep is too large: the limits are %d steps, %d ranks a step and "
                            "%d nodes in all steps",
                            RUN_MAX_STEPS, STEP_MAX_RANKS, RUN_MAX_STEP_HOSTS);
                return NULL;
            }
        }
    }
    if (!steps->len) {
        g_set_error(error, MPIDIAG_ERROR, 0,
                    "there is nothing to run: the configuration has no [check NAME] section");
        return NULL;
    }
    return g_steal_pointer(&steps);
}

bool step_can_follow(const StepPlan *step, const StepPlan *before)
{
    return step->probe->shares && before->probe->shares && step->probe > before->probe &&
           !step->skip && step->nodes == before->nodes &&
           step->ranks_per_node == before->ranks_per_node && same(step->bind, before->bind);
}

int step_ranks(const StepPlan *step)
{
    return step->nodes * step->ranks_per_node;
}

const char *step_title(const StepPlan *step)
{
    return say("%s, %d node%s x %d rank%s, bind %s", step->probe->name, step->nodes,
               plural(step->nodes), step->ranks_per_node, plural(step->ranks_per_node), step->bind);
}

double step_estimate(const StepPlan *step)
{
    if (step->skip)
        return 0;
    return step->probe->seconds + step->probe->seconds_per_peer * step->peers +
           step->check_seconds + (step->probe->timed ? step->duration : 0) +
           startup_allowance(step_ranks(step));
}

json_t *step_to_json(const StepPlan *step)
{
    g_autofree char *hosts = hostlist_compress(step->hosts);
    json_t *json =
        json_pack("{si ss ss si si si si ss sf sf sb}", "id", step->id, "kind",
                  step_kind_names[step->kind], "probe", step->probe->name, "nodes", step->nodes,
                  "ranks", step_ranks(step), "ranks_per_node", step->ranks_per_node,
                  "cpus_per_task", step->cpus_per_task, "bind", step->bind, "duration",
                  step->duration, "stall", step->stall, "oversubscribed", step->oversubscribed);
    set_text(json, "hosts", hosts);
    set_int(json, "cpus_per_node", step->cpus_per_node);
    if (step->argument)
        set_text(json, "argument", step->argument);
    if (step->settings)
        set_text(json, "settings", step->settings);
    if (step->rail)
        set_text(json, "rail", step->rail);
    if (step->parent)
        set_int(json, "parent", step->parent);
    if (step->follows)
        set_int(json, "follows", step->follows);
    if (step->round)
        set_int(json, "round", step->round);
    if (step->set_aside)
        set_int(json, "set_aside", step->set_aside);
    if (step->skip)
        set_text(json, "skip", step->skip);
    return json;
}
