/* Sweeps as batch jobs that are queued and awaited together. Those of nightly and certify share a
 * name that nothing else has, by which they are withdrawn after their command was killed. */
#pragma once

#include "campaign/fleet/group.h"
#include "launch/request.h"

typedef struct {
    const char *id;
    const char *dir;
    Request *request;
    const char *state;  /* as last seen */
    const char *reason; /* for which it was last seen pending */
    bool withdrawn;
    bool over;
    double completing_at;
} FleetJob;

typedef struct {
    const char *name; /* NULL leaves it to the template */
    const json_t *settings;
    const char *const *options; /* the user's, for sbatch */
    double start_wait;          /* INFINITY leaves jobs in the queue, whatever holds them */
    double busy_wait;           /* the same for a busy group */
    double patience;            /* with a controller that does not answer */
    bool shows_progress;
    GPtrArray *jobs; /* FleetJob; NULL until the first is queued */
} Fleet;

void fleet_clear(Fleet *fleet);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fleet, fleet_clear)

/* Aims SLURM's commands at the cluster that the options name, which must be one. */
bool fleet_choose_cluster(const char *const *options, GError **error);

/* The nodes of a full group: the largest count that the sweep names, or else `usual`. */
guint fleet_group_size(const json_t *settings, int usual);

/* The sweep for a job of so many nodes, as a new object. */
json_t *fleet_settings(const json_t *settings, int nodes);

/* Also sets the sweep that suits the group, as a new object. */
Request *fleet_request(const Fleet *fleet, const Group *group, json_t **settings, GError **error);

/* Queues the job, and takes its request if that worked. `baselines` may be NULL. */
FleetJob *fleet_submit(Fleet *fleet, const json_t *settings, Request **request, const char *dir,
                       const json_t *baselines, GError **error);

/* Until all have ended, and then notes in each one's directory how. An interrupt cancels them.
 * Fails if SLURM stays out of reach. */
bool fleet_wait(Fleet *fleet, GError **error);

/* Whether it left the queue without having been given nodes. */
bool fleet_job_never_ran(const FleetJob *job);

/* Whether a pending job's reason is a limit that no wait lifts. */
bool fleet_is_past_a_limit(const char *reason);

/* Cancels all jobs of that name, and waits a little for them to go. */
void fleet_withdraw(const char *name, const char *cluster);

/* For await.c. */
void fleet_show_progress(const Fleet *fleet);
bool fleet_find_who_cannot_write(const FleetJob *job, bool shows_progress);
