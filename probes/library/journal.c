#include "probes/library/journal.h"

#include "probes/harness/watchdog.h"
#include "probes/library/calls.h"

#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define LEAST_PATIENCE 1.0
#define SLOWEST_BYTES_PER_SECOND 1e7

typedef struct {
    bool done;
    double seconds;
    Verdict verdict;
} Entry;

static struct {
    int fd;
    off_t at;
    bool replay_only;
    bool out_of_time;
    bool tainted;
    bool was_tainted;
    double until;
    double patience;
} journal = {.patience = LEAST_PATIENCE};

void journal_open(const char *path, bool replay_only)
{
    journal.fd = open(path, (replay_only ? O_RDONLY : O_RDWR | O_CREAT) | O_CLOEXEC, 0666);
    journal.replay_only = replay_only;
    journal.until = clock_now() + job_number("seconds", 60);
    if (journal.fd < 0)
        watchdog_abort(STOP_EXIT, "cannot open the journal of cases");
}

static void keep(const Entry *entry)
{
    if (!journal.replay_only &&
        pwrite(journal.fd, entry, sizeof *entry, journal.at) != (ssize_t)sizeof *entry)
        watchdog_abort(STOP_EXIT, "cannot write the journal of cases");
}

/* The driver has read in the logs how the last launch ended. */
static Verdict verdict_of_last_launch(void)
{
    static const char *const names[] = {SYMPTOM_NAMES};
    Verdict verdict = {.symptom = HUNG, .fatal = true};
    while (verdict.symptom > SKIPPED && strcmp(names[verdict.symptom], job_text("died", "")) != 0)
        verdict.symptom--;
    append(verdict.at, sizeof verdict.at, "%s", job_text("died_in", ""));
    append(verdict.actual, sizeof verdict.actual, "%s", job_text("died_of", ""));
    for (char *gap; (gap = strchr(verdict.actual, '+'));)
        *gap = ' ';
    return verdict;
}

bool case_fits(const Case *c)
{
    double count = (c->of[F_COUNT] + 2.0) * case_unit(c);
    double bytes = case_bytes(c);
    /* The oracle has a copy of each buffer, and the library may need one more. */
    return 3 * bytes * case_ranks_per_node(c) <= job.memory &&
           (c->of[F_LARGE] || (call_is(c, TYPED) ? bytes / 2 : count) < INT_MAX);
}

double journal_patience(const Case *c)
{
    return fmin(journal.patience * job_number("patience", 1), job.stall / 2) +
           case_bytes(c) / SLOWEST_BYTES_PER_SECOND;
}

void journal_be_more_patient(void)
{
    journal.patience *= 2;
}

Verdict journal_attempt(const Case *c, int first)
{
    Entry entry = {0};
    if (journal.out_of_time || !case_fits(c))
        return (Verdict){.symptom = SKIPPED};
    bool known = pread(journal.fd, &entry, sizeof entry, journal.at) == (ssize_t)sizeof entry;
    if (!known && (journal.replay_only || clock_now() > journal.until)) {
        journal.out_of_time = true;
        return (Verdict){.symptom = SKIPPED};
    }
    if (!known) {
        keep(&entry);
        double began = clock_now();
        entry.verdict = team_run(&(Order){*c, first, journal_patience(c), false}, NULL);
        entry.seconds = clock_now() - began - case_bytes(c) / SLOWEST_BYTES_PER_SECOND;
    } else if (!entry.done) {
        entry.verdict = verdict_of_last_launch();
    }
    if (!entry.done) {
        entry.done = true;
        keep(&entry);
    }
    progress_tick();
    journal.at += (off_t)sizeof entry;
    journal.patience = fmax(journal.patience, 5 * entry.seconds);
    journal.was_tainted = journal.tainted;
    journal.tainted = !entry.verdict.fatal && (journal.tainted || entry.verdict.symptom >= WRONG);
    return entry.verdict;
}

bool journal_is_out_of_time(void)
{
    return journal.out_of_time;
}

bool journal_was_tainted(void)
{
    return journal.was_tainted;
}
