/* The time from the root's call of MPI_Bcast to the last rank's return. A root's own call says
 * little, since it returns as soon as its data is buffered. */
#pragma once

#include "probes/harness/record.h"

/* Times at least one small and one large broadcast. `pool` holds the large one, and so does
 * `incoming`; `large_bytes` is 0 where none fits. */
void latency_measure(double seconds, unsigned char *pool, unsigned char *incoming, int large_bytes);

/* Adds to a sample what was measured since the last. */
void latency_record(Record *record);
