/* Puts what a cause explains under it: only on the cause's own place, and only what it can
 * produce. */
#pragma once

#include "diagnose/engine/statements.h"

void explain_symptoms(Diagnosis *diagnosis);

/* The same for findings that were offered as effects. It also has each cause tell its effects. */
void explain_findings(Diagnosis *diagnosis);

/* Joins the last of very many findings of one code. Verdicts are given before that. */
void fold_surplus(GPtrArray *findings);
