/* The nodes of one job, and where in SLURM it is to ask for them. */
#pragma once

#include "launch/slurm/slurm.h"

typedef struct {
    const char *partition;
    const char *reservation; /* NULL leaves it to the user's options */
    GPtrArray *hosts;
    int most_nodes; /* that the partition allows a job, where that is known */
    int least_nodes;
    bool busy;           /* one node that has to be waited for, behind the users' jobs */
    bool takes_partner;  /* any that SLURM finds, */
    const char *exclude; /* but none of this host list; or NULL */
} Group;

/* An empty list that owns its groups. */
GPtrArray *groups_new(void);
Group *groups_add(GPtrArray *groups, const char *partition, const char *reservation);

/* Adds as few groups as it finds that hold each of the SlurmNodes' hosts once. */
void groups_add_by_partition(GPtrArray *groups, const GPtrArray *nodes, const char *reservation);

/* The SlurmNodes that sbatch's --partition, --nodelist, --exclude and --reservation leave. */
GPtrArray *nodes_asked_for(const GPtrArray *nodes, const char *const *options);
