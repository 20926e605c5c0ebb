/* Large sends and receives that are under way, whether or not a thread waits for them. A rank that
 * waits for the other half of one is not stuck, however long that takes. */
#pragma once

#include "probes/strict/watch.h"

/* `key` is the request, or the copy, that stands for it. Small ones are not listed. */
void transfer_begin(uintptr_t key, const Need *need);
void transfer_end(uintptr_t key);

/* Nothing tells when an MPI_Bsend has arrived, until its buffer is detached. */
void transfer_begin_buffered(const Need *need);
void transfers_end_buffered(void);

/* As "transfers". Returns false if there were too many to record all. */
bool transfers_record(Record *record);
