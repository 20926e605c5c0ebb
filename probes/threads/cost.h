/* What one thread gets from the library at the level that it asked for: latency, rate, transport
 * and features. The same at another level tells what MPI_THREAD_MULTIPLE costs. */
#pragma once

/* On all ranks. */
void cost_log(void);
