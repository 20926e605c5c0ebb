/* "deadlock any|ring RANKS" prints the seconds that the deadlock analysis takes where every rank
 * receives from MPI_ANY_SOURCE, or sends to the next one. */
#include "diagnose/strict/deadlock.h"
#include "common/hostlist.h"
#include "common/words.h"

#include <stdio.h>
#include <stdlib.h>

enum { RANKS_PER_NODE = 100 };

static Step *blocked_program(int nodes, bool ring)
{
    Step *step = step_new(1, &probe_kinds[PROBE_STRICT],
                          hostlist_expand(say("n[1-%d]", nodes), NULL), nodes, RANKS_PER_NODE);
    const char *call = intern(ring ? "MPI_Send" : "MPI_Recv");
    const char *members = say("0-%d", step->rank_count - 1);
    step_begin(step);
    step->results.strict.blocked = g_new0(Blocked, step->rank_count);
    FOR_EACH_RANK (rank, step) {
        Need need = {.kind = ring ? NEED_SEND : NEED_RECEIVE,
                     .call = call,
                     .origin = call,
                     .peer = ring ? (rank->rank + 1) % step->rank_count : -1,
                     .converted = ring,
                     .members = members};
        GArray *needs = g_array_new(FALSE, FALSE, sizeof(Need));
        step->results.strict.blocked[rank->rank].needs = g_array_append_val(needs, need);
    }
    return step;
}

int main(int argc, char **argv)
{
    int nodes = argc == 3 ? (int)strtol(argv[2], NULL, 10) / RANKS_PER_NODE : 0;
    if (nodes < 1) {
        fprintf(stderr, "usage: deadlock any|ring RANKS, at least %d\n", RANKS_PER_NODE);
        return 2;
    }
    bool ring = same(argv[1], "ring");
    Step *step = blocked_program(nodes, ring);
    double began = seconds_now();
    g_auto(Deadlock) deadlock = deadlock_find(step);
    printf("%f\n", seconds_now() - began);
    bool right = deadlock.kind == (ring ? DEADLOCK_UNSAFE_SEND : DEADLOCK_REAL) &&
                 deadlock.is_cycle &&
                 (int)deadlock.chain->len + deadlock.bystanders == step->rank_count;
    step_free(step);
    return !right;
}
