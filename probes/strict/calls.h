/* The MPI calls that strict watches: name, kind, what is called in its place, and the role of each
 * argument:
 *   n count   N large count   d datatype   p peer   t tag   c communicator
 *   o the root that data goes out from     i the root that it comes in to
 *   e, R a buffer that its count and datatype follow: one of each rank, or of the root alone
 *   r the request made        w the communicator made       . anything else */
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>

#define AS_IS(X, name, kind, roles) X(name, kind, name, roles)

/* clang-format off */
#define POINT_TO_POINT(X, size, n)                                                                 \
    X(Send##size, SEND, Ssend##size, "." n "dptc")                                                 \
    X(Isend##size, SEND, Issend##size, "." n "dptcr")                                              \
    X(Send_init##size, SEND, Ssend_init##size, "." n "dptcr")                                      \
    AS_IS(X, Ssend##size, SEND, "." n "dptc")                                                      \
    AS_IS(X, Issend##size, SEND, "." n "dptcr")                                                    \
    AS_IS(X, Ssend_init##size, SEND, "." n "dptcr")                                                \
    AS_IS(X, Recv##size, RECEIVE, "." n "dptc")                                                    \
    AS_IS(X, Irecv##size, RECEIVE, "." n "dptcr")                                                  \
    AS_IS(X, Recv_init##size, RECEIVE, "." n "dptcr")                                              \
    AS_IS(X, Sendrecv##size, SENDRECV, "." n "dpt.....c")

#if MPI_VERSION >= 4
#define LARGE_COUNT_CALLS(X) POINT_TO_POINT(X, _c, "N")
#else
#define LARGE_COUNT_CALLS(X)
#endif

#define STRICT_CALLS(X)                                                                            \
    POINT_TO_POINT(X, , "n")                                                                       \
    LARGE_COUNT_CALLS(X)                                                                           \
    AS_IS(X, Sendrecv_replace, SENDRECV_REPLACE, ".ndpt..c")                                       \
    AS_IS(X, Probe, RECEIVE, "ptc")                                                                \
    AS_IS(X, Mprobe, RECEIVE, "ptc")                                                               \
    AS_IS(X, Iprobe, PEEK, "ptc")                                                                  \
    AS_IS(X, Improbe, PEEK, "ptc")                                                                 \
    AS_IS(X, Wait, WAIT, "")                                                                       \
    AS_IS(X, Waitall, WAIT_ALL, "")                                                                \
    AS_IS(X, Waitany, WAIT_ANY, "")                                                                \
    AS_IS(X, Waitsome, WAIT_SOME, "")                                                              \
    AS_IS(X, Test, TEST, "")                                                                       \
    AS_IS(X, Testall, TEST_ALL, "")                                                                \
    AS_IS(X, Testany, TEST_ANY, "")                                                                \
    AS_IS(X, Testsome, TEST_SOME, "")                                                              \
    AS_IS(X, Cancel, CANCEL, "")                                                                   \
    AS_IS(X, Request_free, FREE, "")                                                               \
    AS_IS(X, Barrier, EVERYONE, "c")                                                               \
    AS_IS(X, Allreduce, EVERYONE, "..nd.c")                                                        \
    AS_IS(X, Allgather, EVERYONE, "....ndc")                                                       \
    AS_IS(X, Alltoall, EVERYONE, "....ndc")                                                        \
    AS_IS(X, Comm_dup, EVERYONE, "cw")                                                             \
    AS_IS(X, Comm_dup_with_info, EVERYONE, "c.w")                                                  \
    AS_IS(X, Comm_split, EVERYONE, "c..w")                                                         \
    AS_IS(X, Comm_split_type, EVERYONE, "c...w")                                                   \
    AS_IS(X, Comm_create, COLLECTIVE, "c.w")                                                       \
    AS_IS(X, Cart_create, COLLECTIVE, "c....w")                                                    \
    AS_IS(X, Cart_sub, COLLECTIVE, "c.w")                                                          \
    AS_IS(X, Bcast, COLLECTIVE, ".ndoc")                                                           \
    AS_IS(X, Reduce, COLLECTIVE, "..nd.ic")                                                        \
    AS_IS(X, Gather, COLLECTIVE, "e..R..ic")                                                       \
    AS_IS(X, Gatherv, COLLECTIVE, ".......ic")                                                     \
    AS_IS(X, Scatter, COLLECTIVE, "R..e..oc")                                                      \
    AS_IS(X, Scatterv, COLLECTIVE, ".......oc")                                                    \
    AS_IS(X, Allgatherv, COLLECTIVE, ".......c")                                                   \
    AS_IS(X, Alltoallv, COLLECTIVE, "........c")                                                   \
    AS_IS(X, Alltoallw, COLLECTIVE, "........c")                                                   \
    AS_IS(X, Reduce_scatter, COLLECTIVE, ".....c")                                                 \
    AS_IS(X, Reduce_scatter_block, COLLECTIVE, ".....c")                                           \
    AS_IS(X, Scan, COLLECTIVE, ".....c")                                                           \
    AS_IS(X, Exscan, COLLECTIVE, ".....c")                                                         \
    AS_IS(X, Neighbor_allgather, COLLECTIVE, "......c")                                            \
    AS_IS(X, Neighbor_alltoall, COLLECTIVE, "......c")                                             \
    AS_IS(X, Neighbor_alltoallv, COLLECTIVE, "........c")                                          \
    AS_IS(X, Win_create, COLLECTIVE, "....c")                                                      \
    AS_IS(X, Win_allocate, COLLECTIVE, "...c")                                                     \
    AS_IS(X, Ibarrier, COLLECTIVE, "cr")                                                           \
    AS_IS(X, Ibcast, COLLECTIVE, ".nd.cr")                                                         \
    AS_IS(X, Ireduce, COLLECTIVE, "..nd..cr")                                                      \
    AS_IS(X, Iallreduce, COLLECTIVE, ".....cr")                                                    \
    AS_IS(X, Igather, COLLECTIVE, ".......cr")                                                     \
    AS_IS(X, Iscatter, COLLECTIVE, ".......cr")                                                    \
    AS_IS(X, Iallgather, COLLECTIVE, "......cr")                                                   \
    AS_IS(X, Ialltoall, COLLECTIVE, "......cr")                                                    \
    AS_IS(X, Ialltoallv, COLLECTIVE, "........cr")                                                 \
    AS_IS(X, Iallgatherv, COLLECTIVE, ".......cr")                                                 \
    AS_IS(X, Igatherv, COLLECTIVE, "........cr")                                                   \
    AS_IS(X, Iscatterv, COLLECTIVE, "........cr")                                                  \
    AS_IS(X, Ialltoallw, COLLECTIVE, "........cr")                                                 \
    AS_IS(X, Ireduce_scatter, COLLECTIVE, ".....cr")                                               \
    AS_IS(X, Iscan, COLLECTIVE, ".....cr")                                                         \
    AS_IS(X, Ineighbor_alltoall, COLLECTIVE, "......cr")                                           \
    AS_IS(X, Ineighbor_alltoallv, COLLECTIVE, "........cr")                                        \
    AS_IS(X, Comm_idup, COLLECTIVE, "c.r")                                                         \
    AS_IS(X, Dist_graph_create_adjacent, COLLECTIVE, "c........w")                                 \
    AS_IS(X, Graph_create, COLLECTIVE, "c....w")                                                   \
    AS_IS(X, Intercomm_create, OPAQUE, "")                                                         \
    AS_IS(X, Intercomm_merge, OPAQUE, "")                                                          \
    AS_IS(X, Comm_create_group, OPAQUE, "")                                                        \
    AS_IS(X, Win_fence, OPAQUE, "")                                                                \
    AS_IS(X, Win_free, OPAQUE, "")                                                                 \
    AS_IS(X, Buffer_detach, DETACH, "")                                                            \
    AS_IS(X, Bsend, BUFFERED_SEND, ".ndptc")                                                       \
    AS_IS(X, Irsend, SEND, ".ndptcr")                                                              \
    AS_IS(X, Ibsend, BUFFERED_SEND, ".ndptc")                                                      \
    AS_IS(X, Rsend, LOCAL, "")                                                                     \
    AS_IS(X, Mrecv, LOCAL, "")                                                                     \
    AS_IS(X, Start, LOCAL, "")                                                                     \
    AS_IS(X, Startall, LOCAL, "")                                                                  \
    AS_IS(X, Put, LOCAL, "")                                                                       \
    AS_IS(X, Get, LOCAL, "")                                                                       \
    AS_IS(X, Init, INIT, "")                                                                       \
    AS_IS(X, Init_thread, INIT, "")                                                                \
    AS_IS(X, Abort, ABORT, "")                                                                     \
    AS_IS(X, Finalize, FINALIZE, "")
/* clang-format on */

#define CALL_ID(name, kind, twin, roles) CALL_##name,
typedef enum { STRICT_CALLS(CALL_ID) CALL_COUNT } CallId;

/* Every argument of these calls is an integer or a pointer, and so travels as one word. */
typedef uintptr_t Word;
typedef int MpiFunction(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);

static inline int call_with(MpiFunction *function, const Word *a)
{
    return function(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11]);
}

/* The core's one entry. `next` holds the functions to pass the call on to.
 * `read_clock` says whether the program's thread has asked for the time since its last call. */
typedef int Intercept(CallId id, const Word *arguments, MpiFunction *const *next, bool read_clock);

#define STRICT_CORE "libmpidiag-strict-core.so"
