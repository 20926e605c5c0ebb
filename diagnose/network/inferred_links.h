/* Tests between two nodes that no probe made: what launches and the MPI library met on their way.
 */
#pragma once

#include "model/run.h"

/* Adds them to the run's pairs. */
void inferred_links_add(const Run *run);

/* Node: lost to the batch host, with no reason of their own, and not to SLURM's controller. */
GPtrArray *list_unheard_nodes(const Run *run);

/* Every peer of the batch host is up and answers it, yet none got a task started. */
bool none_calls_back(const Run *run);

/* It broke, and no rank gave a reason that lies outside the network. */
bool step_only_waited(const Step *step);
