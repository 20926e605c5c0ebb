/* One cause gives one finding, however many steps it broke. */
#pragma once

#include "collect/judge.h"

/* Joins findings with one cause, and puts the most important first. */
void merge_findings(Judge *judge);
