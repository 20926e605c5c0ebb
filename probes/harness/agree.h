/* How ranks keep in step. It travels point to point along a binomial tree from rank 0, so it
 * neither depends on the collectives under test nor adds to their count. */
#pragma once

#include "probes/harness/probe.h"

/* Tags from here up belong to the harness on MPI_COMM_WORLD. */
enum { HARNESS_TAG = 32000 };

/* Where they travel: on the world, unless a probe needs that to itself. */
extern MPI_Comm harness_comm;

/* How a rank waits: inside the library, or asleep between polls to leave its CPU to others. */
typedef enum { WAIT_BUSY, WAIT_POLITE } WaitStyle;

/* Replaces each of up to eight values by its maximum over all ranks. */
void agree_max(double *values, int count, WaitStyle style);

/* Whether any rank passed true. */
bool agree_any(bool mine);

/* Returns, politely, once all ranks have come. */
void agree_meet(void);

/* Completes the request, under the call that was last announced to the watchdog. */
void await_request(MPI_Request *request, WaitStyle style);
