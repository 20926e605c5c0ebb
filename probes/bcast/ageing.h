/* Ages the library: broadcasts of one integer at the highest rate, so that its counters, tags and
 * sequence numbers wrap. A receive of any source and tag is posted beside them, and must never
 * match. From ageing_begin to ageing_end, nothing else may send on the world. */
#pragma once

#include "probes/harness/record.h"

void ageing_begin(void);

/* `left` is the time that ageing will have in all from now on. */
void ageing_run(double seconds, double left);

void ageing_record_rates(Record *record);

/* It calls no MPI, so it can be among a rank's last words. */
void ageing_log(void);

void ageing_end(void);
