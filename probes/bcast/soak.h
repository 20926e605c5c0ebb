/* What the parts of the soak share. All ranks work in short batches and meet after each. They
 * derive what comes next from figures that they agreed on there, and so stay in step. */
#pragma once

#include "probes/harness/probe.h"

#define BATCH_SECONDS 0.004
#define STALL_SECONDS 0.1 /* one call that takes longer is counted as a stall */

/* What one message may cost a receiver that has fallen behind. */
enum { QUEUE_ENTRY_BYTES = 1024 };

typedef struct {
    double began;
    double elapsed; /* as agreed among all ranks */
    double memory;  /* that this rank may use */
    int64_t first_rss;
    int64_t rss;
    bool memory_capped;
    bool growing;
    bool stalled; /* between two meetings, on any rank */
} Soak;

extern Soak soak;

/* The pace of one kind of call. */
typedef struct {
    int batch; /* calls in the next one */
    int64_t calls;
    double seconds;
    double best_rate; /* of a batch since the last sample, which passing load hardly lowers */
} Pace;

void soak_begin(void);

/* Returns the longest `took` of all ranks. With `may_be_long`, a long wait is no stall. */
double soak_meet(double took, bool may_be_long);

/* Meets after a batch, counts it, and sizes the next for messages of so many bytes. */
void soak_end_batch(Pace *pace, double took, int bytes);

/* Adds the best rate to a sample's "rates", and begins to look for the next. */
void soak_record_rate(Record *record, const char *name, Pace *pace);
