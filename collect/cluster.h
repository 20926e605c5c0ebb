/* The run's nodes and the pairs among them, with what all steps together measured of each. */
#pragma once

#include "collect/model.h"
#include "collect/speeds.h"

/* An adapter that sent less carried not even one pair's test. */
#define EXERCISED_BYTES 4e6

enum { NODE_COMPUTE, NODE_MEMORY, NODE_CPU_SHARE, NODE_SPEEDS };
enum { PAIR_OUT, PAIR_BACK, PAIR_TRIPS, PAIR_SPEEDS }; /* MB/s each way, and trips a microsecond */

typedef struct {
    guint index; /* its place in the job */
    const char *host;
    const char *leaf_switch; /* "" where SLURM knows no topology */
    const char *kind;        /* nodes of one kind should behave alike */
    const json_t *system;    /* the node probe's records, or NULL */
    const json_t *system_on_retest;
    const json_t *before;
    const json_t *after;
    Speed speeds[NODE_SPEEDS];
    bool answers;     /* it ran the node probe, or its kernel answered a peer */
    guint64 mpi_good; /* a bit for each MPI step on several nodes, by how that ended */
    guint64 mpi_bad;
    bool uses_tcp; /* for MPI to other nodes, so that what fails for sockets is likely to for MPI */
    int inner_tcp_step; /* in which two of its ranks talked over TCP, or 0 */
} Node;

typedef enum { REACH_UNTRIED, REACH_ALL, REACH_NOTHING, REACH_SMALL_ONLY } Reach;

/* TCP's own count. */
typedef struct {
    gint64 segments;
    gint64 retransmits;
    gint64 retransmits_on_retest;
} Loss;

typedef struct {
    Node *a; /* the one that comes first in the job */
    Node *b;
    Reach mpi; /* the worst that was seen */
    Reach sockets;
    gint64 passed_bytes; /* where only small messages pass */
    int failed_retests;
    int passed_retests;
    Speed speeds[PAIR_SPEEDS];
    Loss mpi_loss;
    Loss socket_loss;
    bool tcp;
    double clock_offset; /* b's clock less a's; NAN if unknown */
    double clock_error;
} Pair;

typedef struct {
    GPtrArray *nodes;
    GPtrArray *pairs; /* only those that something was tried on */
    GHashTable *by_host;
    GHashTable *by_ends;
} Cluster;

Cluster *cluster_new(const GPtrArray *hosts);
void cluster_free(Cluster *cluster);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cluster, cluster_free)

/* NULL for a host that is not the run's. */
Node *cluster_node(const Cluster *cluster, const char *host);

/* NULL if nothing was tried on it. */
Pair *cluster_find_pair(const Cluster *cluster, const Node *one, const Node *other);
Pair *cluster_pair(Cluster *cluster, Node *one, Node *other);

/* Takes in the records of the node and links probes. The cluster borrows from the run. */
void cluster_absorb(Cluster *cluster, const Run *run);

/* Against peers, and against `baselines`, which may be NULL. */
void cluster_judge_speeds(Cluster *cluster, const json_t *settings, const json_t *baselines);

/* Links of one kind share a history. Interned. */
const char *pair_kind(const Pair *pair);

/* What passes for MPI's purposes: plain sockets count only where MPI is not known to pass. */
Reach pair_reach(const Pair *pair);

int node_active_ports(const Node *node);

/* The entry of this name among the "ports" or "interfaces" of an "adapters" record, or NULL. */
const json_t *node_adapter(const json_t *record, const char *group, const char *name);
