/* Which of the nodes' ports and interfaces are MPI's. */
#pragma once

#include "diagnose/engine/locate.h"
#include "diagnose/engine/statements.h"

/* Sets each rail's members and role, and marks the RDMA ports of the fabric. */
void rails_survey(const Run *run);

/* The one rail that MPI chose for all pairs, or NULL. */
const Rail *rails_sole(const Run *run);

/* A fault on a rail explains what other steps met only if MPI may have chosen that rail. For a
 * finding of no rail, `rail` is NULL. */
void rails_offer_cause(Diagnosis *diagnosis, Finding *finding, const char *rail, CodeSet produces);

/* Whether MPI's own choice does not test it well enough. */
bool rails_wants_own_test(const Run *run, const Rail *rail);

/* Those of the nodes that have not been measured on the rail. */
GPtrArray *rails_list_unproven(const Rail *rail, const GPtrArray *nodes);

/* Asks for each rail's first test, and for more on the nodes that a fault kept from passing. */
void rails_ask(Diagnosis *diagnosis);

/* Asks for a few of the pairs that failed where MPI chose, on each rail that has not had them. */
void rails_ask_for_suspect(Diagnosis *diagnosis, const Suspect *suspect);

/* Says whether TCP passes over the RDMA port on which the pair fails, or asks to find out. */
void rails_try_tcp(Diagnosis *diagnosis, Finding *finding, const Pair *pair);
