/* Every decision on "confirmed", on a node's status and on draining. */
#pragma once

#include "diagnose/engine/statements.h"

/* What the retests of a finding showed. */
typedef struct {
    bool failed_again;
    bool passed_again;
    bool passed_without; /* the same test, among nodes that are no suspects */
} Retested;

/* Call it once the finding has its place. `own_fault` is false where replacing or mending the node
 * might well not cure it. */
void finding_conclude(Finding *finding, Retested retested, bool own_fault);

/* Fills in the result's nodes and links, and marks the findings that justify a drain. */
void verdicts_give(Diagnosis *diagnosis);
