/* Faults of the library that the harder parts of eager, bcast and threads find. */
#pragma once

#include "diagnose/engine/statements.h"

/* Whether a control step came through what its parent did not. */
typedef bool CureTest(const Run *run, const Step *control);

/* Makes it a library-fault of the step, which names no node, and adds what the search for a cure
 * showed. `part` names the fault, and `is_cured` may be NULL. */
void stress_fault_conclude(const Run *run, Finding *finding, const Step *step, const char *part,
                           CureTest *is_cured);
