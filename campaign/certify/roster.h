/* What is known of each listed node. It follows from the runs in the state directory, and from the
 * little that RUNDIR_CERTIFY holds. */
#pragma once

#include "campaign/certify/certify.h"
#include "campaign/state_lock.h"

typedef enum { CANDIDATE_OPEN, CANDIDATE_PASSED, CANDIDATE_FAILED } CandidateStatus;

typedef struct Candidate {
    const char *host;
    CandidateStatus status;
    bool due;                 /* it is still to be tested this time */
    int tries;                /* runs of this time that left it open */
    const char *why;          /* it has not passed; or NULL */
    const char *run;          /* that its status is from, or NULL */
    Finding *finding;         /* that it failed by, or that kept it from passing; or NULL */
    const char *failed_with;  /* the first suspect of what it failed by an earlier time, or NULL */
    struct Candidate *joined; /* towards the one that stands for all that exchanged data */
} Candidate;

typedef struct {
    const CertifyOrder *order;
    const char *dir;
    json_t *record;
    GPtrArray *candidates; /* Candidate, sorted */
    GHashTable *by_host;
    GHashTable *runs; /* name to Document */
    int last_run;
    StateLock *lock;
    GString *actions; /* what was done in SLURM, and what is left to do, for people */
} Roster;

Roster *roster_open(const CertifyOrder *order, GError **error);
void roster_free(Roster *roster);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Roster, roster_free)

/* Does nothing in a dry run. */
bool roster_save(const Roster *roster, GError **error);

/* NULL for a host that is not listed. */
Candidate *roster_candidate(const Roster *roster, const char *host);

GPtrArray *roster_hosts(const Roster *roster);

/* No run so far vouches for the node any more. */
void roster_forget(Roster *roster, const char *host);

/* Whether a pass of the host in that run counts. None does beside a failure of the same time. */
bool roster_vouches(const Roster *roster, const char *run, const char *host);

/* Reads the runs of earlier times. What has not passed in them is due. */
void roster_recall(Roster *roster);

const char *roster_next_run(Roster *roster);

/* Takes in a run of this time, which was to test these hosts. */
void roster_take(Roster *roster, const char *run, const GPtrArray *hosts);

/* The candidate that stands for all that this one is known to reach. */
Candidate *candidate_component(Candidate *candidate);

/* Ends its turn, if it has not passed. */
void candidate_give_up(Candidate *candidate, const char *why);

/* judge.c: what one run says of the listed nodes in it. Only a `finished` one passes any. */
void roster_judge(const Roster *roster, const Document *run, const char *name, bool finished);

/* verdict.c */
Document *roster_document(const Roster *roster);
