/* Taking a directory for a new run, without ever overwriting a file. */
#pragma once

#include "common/fields.h"

/* Tells `run` that `submit` has reserved its directory for it. */
#define OUTDIR_RESERVED_VARIABLE "MPIDIAG_RESERVED"

/* The absolute path for `wanted`, or for NULL a new name in the working directory. Interned. */
const char *outdir_name(const char *wanted);

/* A new name in that directory. Interned. */
const char *outdir_name_in(const char *parent);

/* As sbatch's --output must have it, to mean just that directory. Interned. */
const char *outdir_as_pattern(const char *dir);

bool outdir_is_free(const char *dir, GError **error);

/* Makes the directory, and in it the file `marker`, which only one process can. */
bool outdir_claim(const char *dir, const char *marker, GError **error);

/* A RUNDIR_PLAN without its steps. `job` may be NULL. */
json_t *outdir_new_plan(const char *run, const char *job, const char *hosts,
                        const json_t *settings);
