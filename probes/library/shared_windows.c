/* Windows of shared memory: plain loads from a neighbour's part. */
#include "probes/library/calls.h"
#include "probes/library/comms.h"

static void load_from_neighbour(const Case *c)
{
    Comm comm = comm_new(c);
    int next = (script.rank + 1) % c->of[F_RANKS];
    Var *own = var_new("T *", sizeof(void *), "own");
    Var *theirs = var_new("T *", sizeof(void *), "theirs");
    Var *size = VAR(MPI_Aint, "size");
    Var *unit = VAR(int, "unit");
    Var *win = VAR(MPI_Win, "win");
    DO("MPI_Win_allocate_shared", bytes_arg(buffer_length(case_share(c, script.rank))),
       bytes_arg(1), NAMED(MPI_INFO_NULL), comm.arg, address_of(own), address_of(win));
    DO("MPI_Win_lock_all", NAMED(MPI_MODE_NOCHECK), value_of(win));
    buffer_fill(buffer_at(own, case_share(c, script.rank)), TINT_SEND);
    DO("MPI_Win_sync", value_of(win));
    DO("MPI_Barrier", comm.arg);
    DO("MPI_Win_sync", value_of(win));
    DO(case_function(c), value_of(win), number(next), address_of(size), address_of(unit),
       address_of(theirs));
    script_expect(true, size, bytes_arg(buffer_length(case_share(c, next))).value);
    script_expect(true, unit, bytes_arg(1).value);
    Buffer *seen = buffer_at(theirs, case_share(c, next));
    for (long i = -buffer_lead(); script_is_live() && i < seen->length - buffer_lead(); i++)
        buffer_want_copy(seen, i, next, TINT_SEND, i);
    buffer_check(true, seen);
    DO("MPI_Win_unlock_all", value_of(win));
    DO("MPI_Win_free", address_of(win));
    comm_free(&comm);
}

static void settle(Case *c)
{
    int *of = c->of;
    case_keep_only(c, (const Field[]){F_COUNT, F_TYPE, F_COMM, F_UNEVEN, FIELDS});
    if (of[F_COMM] > COMM_SHUFFLED || (of[F_COMM] == COMM_WORLD && of[F_NODES] > 1))
        of[F_COMM] = COMM_SPLIT;
    of[F_RANKS] = case_ranks_per_node(c);
    of[F_NODES] = 1;
}

const Family shared_windows = {AREA_RMA, settle, load_from_neighbour};
