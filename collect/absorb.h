/* Takes one valid record into the model. */
#pragma once

#include "collect/model.h"

/* A record that was seen before is ignored. `record` is only borrowed. */
void absorb_record(StepLog *step, Rank *rank, const json_t *record);
