/* One cause gives one finding, however many steps it broke. */
#pragma once

#include "collect/judge.h"

void merge_findings(const Run *run, GPtrArray *findings);

/* The most important first. */
void merge_sort(GPtrArray *findings);
