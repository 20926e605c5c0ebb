/* Puts symptoms under the finding that explains them, and applies the site's mutes. */
#pragma once

#include "collect/judge.h"

void causes_attach(Judge *judge);
void causes_mute(GPtrArray *findings, const json_t *settings);
