/* Every finding code, as "mpidiag explain" and the manual tell it. */
#pragma once

#include "common/base.h"

typedef struct {
    const char *name;
    const char *meaning;
    const char *method;
    const char *remedy;
} Code;

/* Ends with a NULL name. */
extern const Code codes_table[];

/* In any letter case. NULL, with an error that names the nearest, for an unknown one. */
const Code *code_find(const char *name, GError **error);
