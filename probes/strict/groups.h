/* Communicators in terms that mean the same on every rank. */
#pragma once

#include "probes/harness/record.h"

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>

/* Never freed, so that the watcher can read them at any time. Equal lists are shared. */
typedef struct Members {
    struct Members *next;
    uint32_t hash;
    int count;
    int ranks[]; /* in MPI_COMM_WORLD; MPI_UNDEFINED for a process outside it */
} Members;

typedef struct Group {
    struct Group *next;
    _Atomic int64_t collectives; /* that this process has begun on it */
    uint32_t id;
    uint32_t children;
    int rank; /* this process's */
    bool is_inter;
    bool has_strangers;   /* processes of another MPI_COMM_WORLD */
    const Members *peers; /* the remote group of an intercommunicator */
} Group;

void groups_init(void);

/* NULL for MPI_COMM_NULL. Valid until the communicator is freed. */
Group *group_of(MPI_Comm comm);

/* Tells `child`, which all ranks of `parent` have just made, from others with its members. */
void group_note_child(Group *parent, MPI_Comm child);

/* As "entered": id, count of collectives, id, count. The newest few hundred groups are listed. */
void groups_record_collectives(Record *record);
