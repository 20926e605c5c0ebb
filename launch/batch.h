/* A sweep as a batch job: its script, its submission, and the wait for its end. */
#pragma once

#include "launch/request.h"

/* The script: the template's site set-up, the request, and the command that runs the sweep. */
char *batch_script(const json_t *settings, const Request *request, const char *dir, GError **error);

/* Has SLURM check the request, then claims `dir` and queues the job. Returns its id, interned. */
const char *batch_submit(const json_t *settings, const Request *request, const char *dir,
                         GError **error);

/* Shows progress until the job is over, and records its last state in `dir`. An interrupt
 * cancels the job. Fails if SLURM stays out of reach. */
bool batch_wait(const char *job, const char *dir, GError **error);

/* Records the job's state now, if SLURM still knows it. */
void batch_record_state(const char *job, const char *dir, const char *state);

void batch_cancel(const char *job);
