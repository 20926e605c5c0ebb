/* A run and its result, as a document. */
#pragma once

#include "model/run.h"
#include "report/document.h"

/* All but its tables. It needs the run no longer. */
Document *summary_new(const Run *run, const Result *result);
