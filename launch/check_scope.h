/* Where each of the site's checks applies. */
#pragma once

#include "common/fields.h"

/* The text of SITE_EXEMPTIONS_FILE for these hosts. Where SLURM is not asked or does not answer,
 * partitions and features exempt no node. */
char *check_scope_list_exemptions(const json_t *settings, const GPtrArray *hosts, bool ask_slurm);
