/* A run, packed for a support ticket. */
#pragma once

#include "common/base.h"

typedef enum { SCRIPT_NONE, SCRIPT_OUTLINE, SCRIPT_WHOLE } ScriptChoice;

typedef struct {
    const char *dir;
    const char *good; /* a run to compare it with, or NULL */
    const char *output;
    bool redact;
    ScriptChoice script;
} BundleOrder;

void bundle_make(const BundleOrder *order, GError **error);
