/* The steps of a sweep: probes x nodes x ranks per node x bindings. */
#pragma once

#include "launch/allocation.h"

typedef struct {
    const char *name;
    double seconds; /* what a step takes, apart from --duration */
    double seconds_per_peer;
    bool timed;            /* it runs for --duration */
    int wanted_cpus;       /* for each rank, where the node has them */
    bool without_mpi;      /* it runs once, as one plain process on every node */
    const char *limits[2]; /* keys of [limits] that it is told */
} ProbeKind;

typedef struct {
    int id;
    const char *kind;     /* STEP_SWEEP, STEP_TRIAL, STEP_RETEST or STEP_RESUME */
    int parent;           /* the step that it resumes or retests, or 0 */
    const char *argument; /* more for the probe, between spaces; or NULL */
    const ProbeKind *probe;
    int nodes;
    GPtrArray *hosts; /* fewer than `nodes` in a step that is skipped for that */
    int ranks_per_node;
    int cpus_per_task; /* as SLURM counts them; 0 leaves the ranks the whole node */
    int cpus_per_node; /* what the job holds on its smallest node */
    int threads_per_core;
    int peers; /* how many other nodes each node meets */
    const char *bind;
    double duration;
    double stall;
    bool oversubscribed;
    const char *skip; /* why it cannot run, or NULL */
} Step;

/* NULL for an unknown name. */
const ProbeKind *plan_probe(const char *name);

/* An array of Step that owns them; NULL if the sweep is past the limits. */
GPtrArray *plan_sweep(const json_t *settings, const Allocation *allocation, GError **error);

/* One step on these hosts. `ranks_per_node` 0 and `bind` "auto" choose the defaults. */
Step *step_new(const json_t *settings, const Allocation *allocation, const ProbeKind *probe,
               const GPtrArray *hosts, int ranks_per_node, const char *bind);

/* A step of the same shape that refers to `parent`, and has no id yet. */
Step *step_new_like(const Step *parent, const char *kind);
void step_free(Step *step);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Step, step_free)

int step_ranks(const Step *step);

/* "bcast, 2 nodes x 2 ranks, bind cores", interned. */
const char *step_title(const Step *step);

/* The seconds that it takes on a healthy cluster, generously. */
double step_estimate(const Step *step);

json_t *step_to_json(const Step *step);
