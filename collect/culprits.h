/* Explains the bad pairs of a matrix by the fewest causes. */
#pragma once

#include "collect/cluster.h"

typedef enum { PAIR_UNKNOWN, PAIR_GOOD, PAIR_BAD } PairVerdict;
typedef PairVerdict PairTest(const Pair *pair, const void *data);

typedef enum {
    CULPRIT_LINK,
    CULPRIT_NODE,
    CULPRIT_SWITCH,
    CULPRIT_UPLINK,
    CULPRIT_ALL
} CulpritKind;

typedef struct {
    CulpritKind kind;
    const char *name; /* of the node or switch */
    GPtrArray *hosts; /* empty for CULPRIT_ALL */
    GPtrArray *pairs; /* the bad ones that it explains */
    int good_pairs;   /* in the whole matrix */
} Culprit;

/* An array of Culprit that owns them, those that explain most first. */
GPtrArray *culprits_find(const Cluster *cluster, PairTest *test, const void *data);

/* "between n2 and n3", "between n3 and its peers", and the like. */
const char *say_culprit(const Culprit *culprit);
