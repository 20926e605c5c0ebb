#pragma once

#include "model/step.h"

/* Of the step's kinds of broadcast, the one that went worst. */
Course soak_course(const Step *step);
