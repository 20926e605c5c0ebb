/* The [check NAME] sections of the configuration. Among the settings they are the array
 * SETTINGS_CHECKS, whose objects have a "name", a "command" of words and a "timeout". Each may
 * have lists of where it applies. */
#pragma once

#include "common/fields.h"

#define SETTINGS_CHECKS "checks"

extern const char *const site_checks_scope_keys[];

bool site_checks_is_section(const char *section);

/* A later file's check replaces an earlier one's of the same name. */
bool site_checks_load(json_t *settings, GKeyFile *file, const char *section, GError **error);
void site_checks_write(const json_t *settings, GKeyFile *file);

/* The longest that all of them may take on a node. */
double site_checks_seconds(const json_t *settings);

/* The value of SITE_CHECKS_VARIABLE: one to a line, each check's name, its time-out, the count of
 * its words, and the words. */
char *site_checks_to_lines(const json_t *settings);
