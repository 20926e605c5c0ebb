/* What a run keeps of a job's script or of a user's command: only what is known to hold no secret.
 * The outline of an outline is itself. */
#pragma once

#include "common/base.h"

/* A launcher with its known options, and the program without its arguments. Interned words. */
GPtrArray *outline_command(const char *const *words);

/* Its #SBATCH options, the modules that it loads, and the outline of each launch. */
char *outline_script(const char *script);
