/* A run as its directory tells it. All strings are interned. */
#pragma once

#include "common/base.h"

/* A watched thread, as the watchdog saw it at the end. */
typedef struct {
    const char *name;
    const char *call; /* "" before its first */
    gint64 iteration;
    gint64 bytes;
    int peer;
    double idle;   /* seconds since it last made progress */
    double cpu;    /* of those, seconds on a CPU */
    double queued; /* and seconds waiting for one */
    bool polling;
    bool outside_mpi;  /* its stack has no frame of the MPI library */
    const char *stack; /* a frame a line, innermost first; NULL if unknown */
} Thread;

/* Why and where a rank stopped early. */
typedef struct {
    const char *why; /* a STOP_ reason */
    const char *detail;
    const char *thread; /* the one at fault, or "" */
    double at;          /* on its log's clock */
    gint64 epoch;
    bool lockstep;
    bool from_launcher;
    int signal;
    int status;
    GArray *threads; /* Thread */
} Stop;

typedef struct {
    int rank;
    int pid;
    bool started;
    bool ended;
    int world_size; /* 0 until MPI_Init has returned */
    int world_rank;
    const char *host; /* as logged, or else as planned */
    const char *cpus;
    const char *library;
    const char *thread_level;
    const char *settings; /* the logged environment, as JSON text */
    const char *phase;    /* the last that it announced */
    gint64 iteration;     /* the last that it logged */
    double paused;        /* the longest time for which the process did not run */
    double paused_until;  /* on its log's clock */
    Stop *stop;
    GArray *memory; /* MemorySample, from probes that sample it; else NULL */
    /* Which record numbers were seen, to tell copies and gaps. */
    guint64 seen_first;
    GHashTable *seen_later;
    int records;
    int highest_sequence;
} Rank;

typedef struct {
    float elapsed;
    float bytes;
} MemorySample;

typedef enum {
    OUTCOME_COMPLETE,
    OUTCOME_SKIPPED,
    OUTCOME_NOT_RUN,
    OUTCOME_CUT_SHORT,
    OUTCOME_EXPLAINED, /* it ended early, and its probe's digest says why and what that weighs */
    OUTCOME_LAUNCH_FAILED,
    OUTCOME_SINGLETONS,
    OUTCOME_HANG,
    OUTCOME_CRASH,
    OUTCOME_RANK_LOST,
} Outcome;

typedef struct StepLog {
    int id;
    int parent; /* the step that it resumes or retests, or 0 */
    int planned_nodes;
    const char *kind;
    const char *probe;
    const char *bind;
    const char *dir; /* relative to the run */
    int nodes;
    int ranks_per_node;
    int rank_count;
    double stall;
    double first_stall; /* when a rank first stopped for a stall, on its log's clock; or INFINITY */
    GPtrArray *hosts;
    json_t *spec;          /* STEPDIR_STEP, or the plan's entry if the step never began */
    json_t *exit;          /* STEPDIR_EXIT, or NULL */
    GPtrArray *lost_hosts; /* found dead after it */
    char *output;          /* the launcher's, as valid UTF-8 */
    Rank *ranks;           /* `rank_count` of them, or NULL if the step never began */
    GPtrArray *faults;     /* REC_FAULT records */
    GPtrArray *results;    /* the probe's own records, unless its digest folds them */
    void *folded;          /* the digest's own */
    json_t *metrics;
    Outcome outcome;
    struct StepLog *resumes; /* the aborted step that this one goes on with, or NULL */
} StepLog;

typedef struct {
    const char *file; /* relative to the run */
    int line;         /* 0 where it is not one line */
    const char *problem;
    int step;
} Damage;

typedef struct {
    const char *dir;
    json_t *plan; /* NULL for a submitted job that never began */
    json_t *settings;
    json_t *end; /* each of these is NULL if its file is missing */
    json_t *job;
    json_t *baselines;
    bool job_printed; /* its batch job got as far as to open its output */
    GPtrArray *hosts;
    GPtrArray *steps;       /* StepLog: the sweep, then trials and retests */
    GHashTable *topologies; /* file name to hwloc_topology_t */
    GArray *damage;         /* Damage: the first few hundred */
    gint64 damage_count;
} Run;

StepLog *step_log_new(json_t *spec, GError **error);
void step_log_free(StepLog *step);
void run_free(Run *run);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Run, run_free)

void run_note_damage(Run *run, Damage damage);

StepLog *run_step(const Run *run, int id);

/* The sweep's widest step of this probe that began, or NULL. */
const StepLog *run_planned(const Run *run, const char *probe);

/* The MPI library's name, or ""; and the settings in force, as a new object. */
const char *run_library(const Run *run);
json_t *run_mpi_settings(const Run *run);

/* The rank that a record or one of its fields names, or NULL if there is no such rank. */
Rank *step_rank(const StepLog *step, const json_t *record, const char *key);

/* Its log ends with neither REC_END nor REC_STOP, or never began. */
bool rank_is_silent(const Rank *rank);

static inline bool rank_stopped_for(const Rank *rank, const char *why)
{
    return rank->stop && same(rank->stop->why, why);
}

/* The thread at fault, or else the one that has stood still longest; NULL without a stop. */
const Thread *rank_main_thread(const Rank *rank);

#define FOR_EACH_RANK(item, step)                                                                  \
    for (Rank *item = (step)->ranks; item && item < (step)->ranks + (step)->rank_count; item++)
