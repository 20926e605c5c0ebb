/* Tells slow from unlucky. Noise only ever slows a measurement, so one good result clears a
 * suspect; it is slow only if every retest alone falls short of peers that were retested too. */
#pragma once

#include "common/base.h"

enum { SPEED_RETESTS_NEEDED = 5, SPEED_RETESTS_KEPT = 8 };

typedef enum {
    SPEED_UNCOMPARED, /* not measured, or without a peer */
    SPEED_FINE,
    SPEED_CLEARED,   /* slow among all others, but not alone */
    SPEED_NOISY,     /* slow in every retest, but so were its peers in some */
    SPEED_SUSPECT,   /* slow so far, and in need of retests */
    SPEED_REGRESSED, /* no slower than its peers, but in every retest below its own history */
    SPEED_SLOW,
} SpeedState;

/* A figure of which more is better. */
typedef struct {
    const char *kind; /* interned; only those of one kind are compared */
    double together;  /* the best while all were measured at once */
    double best;
    float alone[SPEED_RETESTS_KEPT];
    int retests;
    double usual; /* among its kind */
    SpeedState state;
} Speed;

void speed_add(Speed *speed, double value, bool alone);

/* Sets `state` and `usual` of each Speed. Below `share` of the usual is slow. */
void speeds_judge(const GPtrArray *speeds, double share);

/* The worst state among them. */
SpeedState speeds_state(const Speed *speeds, int count);

/* After speeds_judge: holds the speed to {"usual", "floor"} from its history, which may be NULL. */
void speed_judge_history(Speed *speed, const json_t *limits);
