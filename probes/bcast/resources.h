/* What this process holds besides private memory, in the order of Resource. */
#pragma once

#include "probes/harness/record.h"

/* Counts, or bytes. */
void resources_record(Record *record, const char *key);

/* The most of each that it can get; 0 where there is no limit. */
void resources_record_limits(Record *record, const char *key);
