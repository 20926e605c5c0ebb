/* Rank 0's clock on every rank, so that times taken on different hosts can be subtracted. */
#pragma once

/* Measures each rank's offset along a tree; all ranks call it. Returns the most by which this
 * rank's reading can be wrong, in seconds. Clocks drift, so long runs call it again. */
double world_clock_sync(void);

double world_clock_now(void);
