/* Which processes of this node are the job's ranks. */
#pragma once

#include "probes/sampler/procfs.h"

typedef struct {
    pid_t pid;
    Stat stat;
    char world[96]; /* the same for all ranks of one launch */
    int rank;       /* -1 if it has none, or if its environment may not be read */
    int size;       /* of its world, and of the part on this node; 0 if unknown */
    int local_size;
    bool has_mpi;
    bool closed; /* /proc shows only its state */
} Process;

/* One process for each rank; on a node without ranks, those that do the script's work. Returns
 * their count. */
size_t discover(const char *job, Process **found);

/* Of all the job's processes that the last `discover` met, launchers and shells included. */
int64_t discover_resident_bytes(void);

/* Whether the text holds a secret of the environment that was read last. */
bool discover_is_secret(const char *text);

/* Records those of its variables that are on the allow-list. */
void discover_settings(pid_t pid);
