/* One fault must not hide another. What a suspect broke, or what ran without a node, is owed to
 * the nodes that missed it, and a node passes only once nothing is. */
#pragma once

#include "diagnose/engine/statements.h"

void cover_ask(Diagnosis *diagnosis);

/* The nodes of a planned step that came through neither it nor a later one like it, sorted. */
GPtrArray *cover_list_owed(const Run *run, const Step *planned);
