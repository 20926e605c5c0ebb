/* Where a fault lies. */
#pragma once

#include "model/node.h"

typedef enum {
    PLACE_UNSAID,  /* the finding is not of a kind that is located */
    PLACE_UNKNOWN, /* the evidence does not single one out */
    PLACE_NODE,
    PLACE_PAIR,
    PLACE_SWITCH,
    PLACE_UPLINK,
    PLACE_CUT,        /* between groups of nodes */
    PLACE_EVERYWHERE, /* the library, the launcher or the configuration */
    PLACE_FOREIGN,
} PlaceKind;

extern const char *const place_names[];

typedef enum { SIDE_BOTH, SIDE_SENDING, SIDE_RECEIVING } Side;

typedef struct {
    PlaceKind kind;
    Side side;         /* of a node */
    const char *name;  /* of a switch */
    GPtrArray *nodes;  /* Node, sorted: the node, the pair's ends or the switch's nodes; or NULL */
    const char *port;  /* the one port or interface at fault on each of its nodes; or NULL */
    GPtrArray *groups; /* of a cut: sorted lists of Node, the largest first; else NULL */
} Place;

Place place_ref(const Place *place);
void place_clear(Place *place);

/* One node or one pair, and no larger part of the network. */
static inline bool place_is_narrow(const Place *place)
{
    return place->kind <= PLACE_PAIR;
}

bool place_holds(const Place *place, const Node *node);

/* Whether a test among these nodes (sorted) can have used the place. */
bool place_is_among(const Place *place, const GPtrArray *nodes);
