/* Settings that might cure a fault: etc/switches.ini says where to look, and the library's own
 * list of settings, from MPI_T, what is there. */
#pragma once

#include "model/library.h"

typedef struct Switches Switches;

typedef struct {
    const char *settings; /* as in model/library.h */
    const char *section;  /* of the table */
    bool narrow;
} Candidate;

/* The site's table, and then the installed one. */
Switches *switches_load(GError **error);
void switches_free(Switches *switches);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Switches, switches_free)

/* Takes the CASES_SWITCH lines among `output`. */
void switches_learn(Switches *switches, const char *output);

/* Candidate, in the order of the table. */
GArray *switches_for(const Switches *switches, const char *library, const char *function);

/* Both together, or NULL if they contradict each other. Lists of exclusions add up. */
const char *settings_join(const char *first, const char *second);
