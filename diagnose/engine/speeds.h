/* Tells slow from unlucky. Noise only ever slows a measurement, so one good result clears a
 * suspect; it is slow only if every retest alone falls short of its reference. */
#pragma once

#include "diagnose/engine/tuning.h"
#include "model/speed.h"

/* Holds each Speed to the others of its kind. Below `share` of their usual is slow. */
void speeds_judge(const GPtrArray *speeds, double share);

/* After speeds_judge: holds one that its peers have not convicted to another reference, since all
 * of them can be slow. Returns whether there is such a figure. */
bool speed_hold_to(Speed *speed, Reference reference, Expectation expectation);

/* It is not confirmed, but too slow for noise. */
bool speed_is_grossly_suspect(const Speed *speed);
