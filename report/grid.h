/* A probe's table as rows of text, for any renderer. */
#pragma once

#include "report/document.h"

/* The columns before a table's own: the probe's name over the status, then the sweep's axes. */
enum { GRID_LEADING_COLUMNS = 4 };

/* An array of rows, each an array of interned strings; the first row holds the titles. Unless
 * `full`, steps with one status share a row, with ranges, once there are many. */
GPtrArray *grid_build(const Document *document, const Table *table, bool full);
