/* A process's stacks over time. */
#pragma once

#include "probes/sampler/discover.h"
#include "probes/sampler/motion.h"

enum { MAX_STACKS = 24 };

typedef struct {
    int ids[MAX_STACKS];
    int counts[MAX_STACKS];
    size_t length;
} Tally;

/* The leading thread is the one that is in MPI, or else the main one. */
typedef struct {
    const Process *process;
    bool may_hold;
    Unwinder *unwinder;
    Segments segments;
    int problem; /* the errno of the last capture of the main thread that failed */
    bool perf_refused;
    int samples;
    Tally leading;
    Tally others;
    int last;
    Fingerprint fingerprint;
    int64_t io_bytes;
    int changes; /* these three count samples */
    int with_messages;
    int with_workers; /* another thread ran the program's code */
    double began;
    double changed;
    double messaged;
    double ended;
    double longest_hold;
} Follower;

void follower_sample(Follower *follower);
void follower_record(const Follower *follower);
