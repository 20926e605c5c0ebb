/* One night's document: its runs put together, and judged against the nights before. */
#pragma once

#include "campaign/batch/store.h"

/* From the night's STATE_NIGHT record. */
Document *night_new(const json_t *record);

/* Adds regressions, untested nodes and the findings that are still open, sets the verdict, and
 * puts what people have yet to be told into "news" of the document's `run`. */
void night_conclude(Document *night, const json_t *record, const json_t *ledger);
