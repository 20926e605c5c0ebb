/* Takes a state directory for one command at a time, also where the commands run on different
 * hosts.
 *
 * An fcntl lock holds across hosts on NFS and GPFS, but not on Lustre with localflock. So the
 * holder also keeps changing its line in the lock's file, and whoever sees that change leaves it
 * alone. */
#pragma once

#include "common/base.h"

typedef struct StateLock StateLock;

/* Makes the directory if need be. One that `is_ours` may hold anything, and any other nothing.
 * Fails, and says who, if another command has it. */
StateLock *state_lock_take(const char *dir, bool is_ours, GError **error);

void state_lock_release(StateLock *lock);
