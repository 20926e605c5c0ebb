/* The measured side of a result. */
#pragma once

#include "model/result.h"
#include "model/run.h"

/* Adds each node, in the run's order and as yet untested, with its facts and figures; and each pair
 * that MPI tried. */
void describe_nodes_and_links(Result *result, const Run *run);
