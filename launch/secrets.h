/* Masks secrets in the free text that a run has to store. Masking cannot be complete, so scripts
 * and commands are kept by allow-list instead: see outline.h. */
#pragma once

#include "common/fields.h"

/* Adds what a script or command gives to names like a secret's to the known secrets. Those of this
 * process's environment are known from the start. */
void secrets_learn(const char *script);

/* Interned. */
const GPtrArray *secrets_known(void);

/* Replaces the known secrets. */
void secrets_hide(GString *text);

/* Also whatever the text itself gives to a name like a secret's, and the logins in URLs. */
char *secrets_hide_in_text(const char *text);

/* That, in each free text of a JSON value. */
void secrets_hide_in_json(json_t *value);
