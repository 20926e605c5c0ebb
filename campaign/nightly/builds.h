/* Runs the library's probes once for each new build of it, and keeps known faults quiet. */
#pragma once

#include "campaign/nightly/tonight.h"

/* Within a night's directory. */
#define BUILDS_RUN "library"

/* After the night's jobs. If a node's build has changed, queues and awaits one more job, and notes
 * that in the record. Fails only where it loses sight of the job. */
bool builds_test_if_changed(const Tonight *tonight, const char *night, json_t *record,
                            GError **error);

/* Makes the faults that are known info, and notes in the night's `run` what the ledger is to keep.
 */
void builds_conclude(Document *night, const json_t *record, const json_t *ledger);

/* The member of a night's `run` and of the ledger: the build "tested" last, one that is "due", and
 * the names of the known "faults". */
#define BUILDS_KEY "library_builds"
