/* How a rate went over a soak. */
#pragma once

#include "model/rank.h"

typedef struct {
    const char *name;
    GArray *readings; /* Reading: calls a second, by the time */
} Series;

Series *series_new(const char *name);
void series_free(Series *series);

typedef enum {
    COURSE_TOO_SHORT,
    COURSE_STEADY,
    COURSE_PERIODIC, /* it dips at even intervals, and comes back */
    COURSE_SLOPE,    /* this and the next are lasting falls */
    COURSE_STEP,
} CourseShape;

typedef struct {
    CourseShape shape;
    const Series *series;
    double early;  /* the usual rate of the first quarter */
    double late;   /* the best of the last quarter */
    double at;     /* when it fell, or began to */
    double period; /* of its dips */
} Course;

/* A fall is to less than `share` of the early rate. */
Course course_of(const Series *series, double share);

/* Of all that fell, the one that fell furthest; else any that is periodic. `all` may be NULL. */
Course course_of_worst(const GPtrArray *all, double share);

/* "fell in a step after 31 s, from 1.2k to 5 calls a second" */
const char *say_course(const Course *course);

/* Pools and caches fill early, or in a few jumps. A leak raises the floor of every quarter of the
 * soak after its warm-up. Returns what those quarters gained, or 0. */
double readings_steady_growth(const GArray *readings);
