/* Checks every byte, and the order of messages, on both sides of each size at which a library may
 * change its protocol. */
#pragma once

#include <stdbool.h>

enum { MAX_EDGES = 12 };

typedef struct {
    int count;
    int bytes[MAX_EDGES]; /* the last size before a change */
} Edges;

/* On both ranks. Only the sender has `edges`; the receiver passes NULL. */
void edges_check(int peer, const Edges *edges, const char *path);
