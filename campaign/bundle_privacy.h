/* What of a run may leave the site. Runs of format 1's first release hold more than a run does now:
 * whole scripts, and the commands of checks, of notify and of strict. */
#pragma once

#include "campaign/bundle.h"
#include "report/document.h"

/* The contents of a run's file as a bundle may hold them, or NULL where that is as they are. */
char *privacy_filter(const Document *run, const char *file, const char *contents,
                     ScriptChoice script);

/* Prints the lines of output that the findings quote, for the bundle's maker to read. */
void privacy_show_quotes(const Document *run);
