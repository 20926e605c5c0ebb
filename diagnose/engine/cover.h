/* One fault must not hide another. What a suspect broke, or what ran without a node, is owed to
 * the nodes that missed it, and a node passes only once nothing is. */
#pragma once

#include "diagnose/engine/statements.h"

void cover_ask(Diagnosis *diagnosis);

/* After the findings, on which each node's status depends too. */
void cover_rate_nodes(const Diagnosis *diagnosis);
