/* The phrases and pieces of evidence that several rules share. Strings are interned. */
#pragma once

#include "collect/model.h"
#include "report/finding.h"

/* "bcast (step 3: 2 nodes x 2 ranks, bind cores)" */
const char *say_step(const StepLog *step);

/* "rank 2 on n3" */
const char *say_rank(const Rank *rank);

const char *say_hosts(const GPtrArray *hosts);

/* "SIGSEGV", or "signal 40". */
const char *say_signal(int number);

/* "in MPI_Bcast at iteration 1000 of \"one int, fixed root\"". Without a thread: the last place
 * that the rank logged. */
const char *say_position(const Rank *rank, const Thread *thread);

/* A command that runs this step's probe again on these hosts. */
const char *say_rerun(const Run *run, const StepLog *step, const GPtrArray *hosts);

/* A command that runs these probes on these hosts. */
const char *say_probe_command(const Run *run, const char *probes, const GPtrArray *hosts);

/* Puts the rank's host, phase, call, iteration, peer, size, CPU time and stack into `evidence`. */
void cite_position(json_t *evidence, const Rank *rank, const Thread *thread);

/* Adds the innermost frames as a detail. */
void cite_stack(Finding *finding, const Thread *thread);

/* Says where the ranks that are not suspects stood, grouped by place and stack. */
void cite_bystanders(Finding *finding, const StepLog *step, const char *verb);

/* Puts the launcher's exit and output into the evidence, and its first telling lines into a detail.
 */
void cite_output(Finding *finding, const StepLog *step);
