/* Which nodes can run a step together, given what is known to be broken. */
#pragma once

#include "diagnose/engine/statements.h"

/* Experiments are to keep clear of this place from now on. */
void partners_avoid(Diagnosis *diagnosis, const Place *place);

bool partners_is_usable(const Diagnosis *diagnosis, const Node *node);

/* Whether no known fault lies between the node and the members (sorted). */
bool partners_fits(const Diagnosis *diagnosis, const GPtrArray *members, const Node *node);

/* The usable ones among the nodes, as a list of sorted lists that can each run a step. With
 * `parts` above 1, each is divided that often, as far as that leaves two nodes in every part. */
GPtrArray *partners_groups(const Diagnosis *diagnosis, const GPtrArray *nodes, guint parts);

/* A usable node of `candidates` that fits the members, is none of them and is least in demand; or
 * NULL. */
const Node *partners_choose(Diagnosis *diagnosis, const GPtrArray *members,
                            const GPtrArray *candidates);

/* Adds as few nodes as leave the rest able to run: one end of a pair, and all groups but one. */
void partners_add_far_side(const Run *run, GPtrArray *aside, const Place *place);

/* Fills the diagnosis's `set_aside`. */
void partners_choose_aside(Diagnosis *diagnosis);
