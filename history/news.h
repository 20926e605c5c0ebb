/* One thing that people have yet to be told: a finding, or else a sentence. */
#pragma once

#include "model/finding.h"

typedef struct {
    const char *heading;
    const Finding *finding;
    const char *text;
} News;
