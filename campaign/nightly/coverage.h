/* Which nodes a nightly pass tests, and in which company. */
#pragma once

#include "campaign/batch/group.h"

typedef struct {
    GPtrArray *all;    /* every host that SLURM knows */
    GPtrArray *scope;  /* those that the options and settings cover */
    GPtrArray *groups; /* Group: the idle ones, then the busy */
} Coverage;

typedef struct {
    gint64 (*last_test)(const char *host, void *data); /* 0 for never */
    bool (*is_overdue)(const char *host, void *data);
    void *data;
    const GPtrArray *companions; /* hosts, two by two, that should share a group */
    guint32 seed;
} CoverageHistory;

/* `nodes` are SlurmNode. Of sbatch's options, those of nodes_asked_for set the scope.
 * The least recently tested are taken, up to `capacity`. */
Coverage coverage_plan(const GPtrArray *nodes, const char *const *options,
                       const CoverageHistory *history, guint group_size, guint capacity);
void coverage_clear(Coverage *coverage);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Coverage, coverage_clear)
