/* Boolean tomography: the fewest places that explain the failures and survive the passes. */
#pragma once

#include "model/observation.h"
#include "model/place.h"

typedef struct {
    Place place;
    GPtrArray *failures; /* Observation: those that it explains */
} Suspect;

typedef struct {
    GPtrArray *suspects;  /* Suspect, the wider ones first */
    GPtrArray *unlocated; /* Observation: failures of whole steps that single nothing out */
    GPtrArray *doubtful;  /* Node: it never passed, but only ever failed beside a suspect */
    bool *cleared;        /* by node: it is no suspect, and has passed since it first failed */
    int passes;
} Location;

/* The result borrows from the observations. `unheard` may list nodes that took no part, because
 * they could not be reached: if they are many, they are taken to be behind one cut. */
Location locate(const Cluster *cluster, const GArray *observations, const GPtrArray *unheard);
void location_clear(Location *location);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Location, location_clear)
