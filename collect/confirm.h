/* Retests of steps that broke: whether the fault comes again, and which nodes it needs. */
#pragma once

#include "collect/judge.h"

/* Judges each such finding by the retests that the run holds, and wishes for the next one. */
void confirm_breakdowns(Judge *judge);
