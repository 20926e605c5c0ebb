/* The results of several runs as one. */
#pragma once

#include "model/result.h"

/* Adds the run's findings, but for notes and wide faults that an earlier run had too. `offset` is
 * added to the ids of their steps. */
void combine_findings(Result *whole, const Result *run, const char *name, int offset);

/* A node that was in several runs keeps the worst of its verdicts. */
void combine_nodes(Result *whole, const Result *run, const char *name);

/* Puts the nodes into the order of their names, and returns those. */
GPtrArray *combine_sort_nodes(Result *whole);
