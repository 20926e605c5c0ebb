/* The parts of a document that tell of the run and its steps. */
#pragma once

#include "collect/model.h"
#include "report/document.h"

/* After the findings, on which each step's status depends. */
void summary_fill(Document *document, const Run *run);
