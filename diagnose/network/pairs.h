/* For rules that rest on tests between two nodes. */
#pragma once

#include "diagnose/engine/locate.h"
#include "diagnose/engine/statements.h"
#include "diagnose/engine/verdict.h"

/* An empty array of Observation. */
GArray *observations_new(void);
void observations_add(GArray *observations, const Pair *pair, bool failed);

static inline const Pair *suspect_pair(const Suspect *suspect, guint index)
{
    return ((const Observation *)suspect->failures->pdata[index])->pair;
}

/* A finding at the suspect's place, with its pairs as evidence. */
Finding *pairs_add_finding(Diagnosis *diagnosis, Code code, Severity severity, ProbeId probe,
                           const Suspect *suspect, int passes);

/* "between n2 and n3", "between n3 and 3 of its peers", and the like. */
const char *say_suspect(const Suspect *suspect);

/* The first of its pairs on which a step can still be started, or NULL. */
const Pair *pairs_choose_for_retest(Diagnosis *diagnosis, const Suspect *suspect);

/* Asks, once in a run, for the socket tests again on all nodes that SLURM has not given up. */
bool pairs_ask_for_sockets(Diagnosis *diagnosis);

/* Asks for a retest of a pair that failed. `pair` may be NULL. */
bool pairs_ask_again(Diagnosis *diagnosis, const Pair *pair);

/* A finding for a place through which nothing passes, or only small messages, on a rail or on the
 * way that MPI chose. It asks for the retests, and keeps other experiments clear of the place. */
Finding *pairs_report_unreachable(Diagnosis *diagnosis, const Suspect *suspect, int passes,
                                  Severity severity, bool own_fault);

/* Gives a finding at a cut or an uplink the groups on either side, in place of hosts. */
void pairs_list_groups(Finding *finding, const Run *run, const Place *place);
