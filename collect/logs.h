/* Reads the JSON Lines files of one step, however its ranks' records are grouped in them. */
#pragma once

#include "collect/model.h"

void logs_read(Run *run, StepLog *step);
