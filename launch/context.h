/* What a support ticket asks about a run's surroundings, captured when the run is made. */
#pragma once

#include "common/fields.h"

/* Who ran it, where, with which command, paths, modules and MPI settings. */
json_t *context_describe(void);

/* Saves the MPI library's own account and this node's network and topology in the run, as far as
 * the tools for that are installed. `mpirun` tells where the library's are. In a job,
 * it does context_capture_job too. */
void context_capture(const char *dir, const char *mpirun);

/* The whole script, or NULL where SLURM does not give it. Its secrets are known from then on. */
char *context_job_script(const char *job);

/* Saves those of SLURM's settings that bear on MPI, and the outline of the script, if there is one.
 */
void context_capture_job(const char *dir, const char *script);
