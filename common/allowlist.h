/* Which environment variables may be recorded. It needs only libc, so that probes can use it. */
#pragma once

#include <stdbool.h>

/* Settings of MPI libraries and of SLURM, unless they could hold a secret, or repeat one of this
 * process's environment. */
bool allowlist_admits(const char *name, const char *value);

/* The value of an environment's entry, NAME=value, if it is a secret; or NULL. */
const char *allowlist_secret_in(const char *entry);

/* Whether a variable of this name, under whatever prefix, could hold a secret. */
bool allowlist_is_secret(const char *name);
