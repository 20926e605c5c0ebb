/* Several runs as one document. */
#pragma once

#include "common/fields.h"
#include "report/document.h"

/* Takes over what a run's document says; `name` is its directory within the whole's. */
void merged_add_run(Document *whole, const Document *run, const char *name, bool with_nodes);

/* Keeps the worse result of a node that was in two runs. Returns the sorted hosts. */
GPtrArray *merged_settle_nodes(Document *whole);

Finding *merged_add_finding(Document *whole, Code code, Severity severity, const char *summary);

/* Sorts the findings, and raises the verdict to the worst of them. */
void merged_weigh(Document *whole);
