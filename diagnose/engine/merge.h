/* One fault gives one finding, however many steps it broke. */
#pragma once

#include "diagnose/engine/statements.h"

/* Adds the findings of the unexplained symptoms, once it is settled whom each names. */
void merge_symptoms(Diagnosis *diagnosis);
