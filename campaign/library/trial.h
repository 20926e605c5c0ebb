/* The launches that follow up on failing cases. They are many and small, so they are no steps of
 * the run: what they showed is kept in RUNDIR_TRIALS. Settings are as in model/library.h. */
#pragma once

#include "launch/driver.h"
#include "model/run.h"

typedef struct {
    Driver *driver;
    const Run *run;
    double until;
    GHashTable *harms; /* what rechecks have found */
    const char *caption;
    bool threaded; /* its launches ask for MPI_THREAD_MULTIPLE */
} Trials;

enum { TRIALS_AT_ONCE = 4 };

bool trials_may_go_on(const Trials *trials);

/* The host list of a launch for the variant, from its step's `first` node on. Interned. */
const char *trial_hosts(const Variant *variant, int first);

typedef struct {
    Variant *variant; /* NULL in a recheck */
    const char *hosts;
    const char *settings;
    Tried result;
    const Step *rechecked;
    const char *harm; /* the first case that a failed recheck broke */
} Attempt;

GArray *attempts_new(void);

/* For NULL, on the hosts where it first failed alone. */
void attempts_add(GArray *attempts, Variant *variant, const char *hosts, const char *settings);

/* A recheck runs again the cases of the step that passed. */
void attempts_add_recheck(GArray *attempts, const Step *step, const char *settings);

/* Sets each one's result, in as few launches as it can. A hang must outlast `patience` times what
 * the probe allowed. */
void trial_run(Trials *trials, GArray *attempts, int patience);

bool trial_is_known_to_harm(const Trials *trials, const Step *step, const char *settings);

/* The CASES_SWITCH lines of the step's probe, among others. */
char *trial_switches(Trials *trials, const Step *step);

/* Whether a rank dies of a signal when all send at once after MPI_Init. */
bool trial_start_crashes(Trials *trials, const Step *step);

/* Starts a program in the variant's shape, and gives it a directory for its files. */
Tried trial_program(Trials *trials, const Variant *variant, const char *program,
                    const char *settings);

/* From steps.c. */
const char *library_arguments(const Driver *driver);
void library_clean_up(const Driver *driver, const StepPlan *step);
