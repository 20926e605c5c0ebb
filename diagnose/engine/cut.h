/* Groups of nodes that pass among themselves and fail with each other. */
#pragma once

#include "model/observation.h"

/* From lists of Observation, of which only those of pairs count. Returns the groups as in a Place
 * and adds the failures between them to `crossing`, or returns NULL if there is no cut. */
GPtrArray *cut_find(const Cluster *cluster, const GPtrArray *failures, const GPtrArray *passes,
                    const GPtrArray *unheard, GPtrArray *crossing);
