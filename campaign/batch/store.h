/* The runs that submit, nightly and certify keep side by side in one directory, and the document
 * that is made of them. */
#pragma once

#include "report/document.h"

/* "run-001". store_run_number gives 0 for any other name. */
const char *store_run_name(int number);
int store_run_number(const char *name);

/* Whether its job was given nodes. Then it is a run, however little it left. */
bool store_has_run(const char *dir, const char *name);

/* Judges the run from its logs, and writes its report if its job did not live to. */
Document *store_judge(const char *dir, const char *name, GError **error);

/* Adds the run's steps and findings, and `with_nodes` its nodes and links. */
void store_add_run(Document *whole, const Document *run, const char *name, bool with_nodes);

/* Sorts the findings, and raises the verdict to theirs. */
void store_weigh(Document *whole);
