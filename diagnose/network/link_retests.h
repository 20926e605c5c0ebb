/* Which pairs to measure again, and in what company, to tell slow links from noise. */
#pragma once

#include "diagnose/engine/tuning.h"
#include "diagnose/network/pairs.h"

/* They are located apart: a pair's bandwidth can clear its nodes while its latency is in doubt. */
typedef enum { FIGURE_BANDWIDTH, FIGURE_LATENCY, FIGURES } Figure;

static inline const Speed *pair_speed(const Pair *pair, Figure figure)
{
    return figure == FIGURE_LATENCY ? &pair->speeds[PAIR_TRIPS]
                                    : speed_worst(pair->speeds, PAIR_TRIPS);
}

typedef struct LinkRetests LinkRetests;

LinkRetests *link_retests_new(Diagnosis *diagnosis, const Cluster *links);

/* Asks for what was listed, and frees the list. */
void link_retests_ask(LinkRetests *retests);

/* Returns whether the suspect is proven. If not, lists good partners for it and, with `prove`,
 * the pairs that would decide it. */
bool link_retests_weigh(LinkRetests *retests, const Suspect *suspect, const Location *location,
                        Figure figure, bool prove);

/* Lists pairs of good nodes with one that was only ever measured beside suspects. */
void link_retests_add_partners(LinkRetests *retests, const Node *node, const Location *location);
