/* After a sweep: judges what is there, runs the retests that the rules wish for, and again. */
#pragma once

#include "launch/driver.h"

void retest_suspects(Driver *driver);
