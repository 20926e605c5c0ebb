/* A sweep as a batch job: its script and its submission. */
#pragma once

#include "launch/request.h"

/* The script: the template's site set-up, the request, and the command that runs the sweep. */
char *batch_script(const json_t *settings, const Request *request, const char *dir, GError **error);

/* Has SLURM check the request, then claims `dir` and queues the job. Returns its id, interned. */
const char *batch_submit(const json_t *settings, const Request *request, const char *dir,
                         const json_t *baselines, GError **error);

/* Records the job's state now, if SLURM still knows it. */
void batch_record_state(const char *job, const char *dir, const char *state);

/* Queues a brief job like the request, in which each of the hosts that can leaves a file of its
 * name in `dir`. Returns its id, or NULL. */
const char *batch_submit_marking(const Request *request, const GPtrArray *hosts, const char *dir);
