/* The experiments that best tell apart what an inquiry leaves open. */
#pragma once

#include "diagnose/engine/inquiry.h"

void retests_ask(Diagnosis *diagnosis, const GPtrArray *inquiries);
