/* Why a job ended, from the known messages in its output. */
#pragma once

#include "model/finding.h"
#include "model/message.h"

/* Finding: the root cause, then other failures that it does not explain, then info without a cause:
 * warnings, and with no known cause the first lines that look like an error. */
GPtrArray *job_log_findings(const GArray *matches);
