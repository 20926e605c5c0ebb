/* What the collector knows of each probe. A new one is a file in digests/ and a row in digest.c. */
#pragma once

#include "collect/judge.h"
#include "common/histogram.h"

typedef struct {
    const char *probe;
    const Column *columns;
    /* Sets the step's metrics from whatever was logged, however the step ended. */
    void (*measure)(StepLog *step);
    /* Optional: takes each of the probe's records as it is read, where keeping all would cost too
     * much memory. State goes into the step's `folded`, as one block. */
    void (*fold)(StepLog *step, Rank *rank, const json_t *record);
    /* Optional: says what the sweep's steps of this probe (StepLog) show, and what they leave open.
     */
    void (*conclude)(Judge *judge, const GPtrArray *steps);
    /* Optional: a rule for each of its steps. */
    void (*judge_step)(Judge *judge, const StepLog *step);
} Digest;

extern const Digest node_digest;
extern const Digest links_digest;
extern const Digest eager_digest;
extern const Digest bcast_digest;
extern const Digest threads_digest;
extern const Digest notify_digest;
extern const Digest attrs_digest;
extern const Digest strict_digest;

/* NULL for a probe that has none. */
const Digest *digest_find(const char *probe);

/* Adds a histogram as record_histogram wrote it. */
void digest_merge_histogram(Histogram *histogram, const json_t *logged);

/* Gives the document a table for each probe among its steps. */
void digest_list_tables(Document *document);
