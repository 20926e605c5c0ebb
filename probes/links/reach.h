/* Finds out which peers can be reached, with small and with large messages, without ever blocking
 * on one: every peer has its own ladder of sizes, and its own time-out. */
#pragma once

#include <stdbool.h>

enum { REACH_LARGEST = 1 << 18 };

/* Logs a "reach" record for each peer that fails, and sets `usable` where both sides got through.
 * A peer may be -1. `pool` is a pattern for at least REACH_LARGEST bytes. Returns the lowest rate
 * seen, in bytes a second. */
double reach_peers(const int *peers, int count, const unsigned char *pool, bool *usable);
