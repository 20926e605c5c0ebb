#include "probes/library/search.h"

#include "probes/harness/agree.h"
#include "probes/harness/cvars.h"
#include "probes/library/generate.h"
#include "probes/library/timing.h"
#include "probes/library/variants.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define WIND_DOWN_SECONDS 3.0

typedef enum {
    NOT_REACHED,
    CASE_PASSED,
    CASE_FAILED,
    NOT_OFFERED,
    LEFT_OUT,
    UNREPEATED,
    FATES
} Fate;

static const char *const fate_names[FATES] = {"not_reached", "passed",   "failed",
                                              "not_offered", "left_out", "unrepeated"};

static bool mode_is(const char *name)
{
    return strcmp(job_text("mode", ""), name) == 0;
}

/* `home` is the directory of the probe's first step, from that of this launch. */
static const char *home_path(char path[PATH_MAX], const char *name)
{
    snprintf(path, PATH_MAX, "%s/%s/%s", job.dir, job_text("home", "."), name);
    return path;
}

static Fate try_case(const Planned *planned)
{
    if (variants_expect(&planned->c, true))
        return LEFT_OUT;
    Failure failure = {planned->c, journal_attempt(&planned->c, planned->first),
                       .first = planned->first};
    failure.costly = failure.verdict.fatal;
    if (failure.verdict.symptom == SKIPPED)
        return journal_is_out_of_time() ? NOT_REACHED : NOT_OFFERED;
    if (failure.verdict.symptom == PASSED)
        return CASE_PASSED;
    return variants_explain(&failure) ? CASE_FAILED : UNREPEATED;
}

/* How many cases came to a verdict for each word that `word_of` gives, or NULL. */
static void record_tally(Record *record, const char *key, const Plan *plan, const Fate *fates,
                         const char *(*word_of)(const Case *))
{
    const char *words[512];
    int counts[COUNT_OF(words)] = {0};
    int known = 0;
    for (int i = 0; i < plan->count; i++) {
        const char *word = word_of(&plan->cases[i].c);
        int at = 0;
        if (!word || (fates[i] != CASE_PASSED && fates[i] != CASE_FAILED))
            continue;
        while (at < known && words[at] != word)
            at++;
        known += at == known;
        words[at] = word;
        counts[at]++;
    }
    record_open_object(record, key);
    for (int at = 0; at < known; at++)
        record_int(record, words[at], counts[at]);
    record_close(record);
}

static const char *type_of(const Case *c)
{
    return elements[c->of[F_TYPE]].name;
}

static const char *op_of(const Case *c)
{
    return call_is(c, REDUCES) ? ops[c->of[F_OP]].name : NULL;
}

static void log_coverage(const Plan *plan, const Fate *fates, int nodes)
{
    int counts[FATES] = {0};
    for (int i = 0; i < plan->count; i++)
        counts[fates[i]]++;
    Record record;
    log_begin(&record, REC_COVERAGE);
    record_int(&record, "seed", (int64_t)job_number("seed", 1));
    record_int(&record, "cases", plan->count);
    for (Fate fate = 0; fate < FATES; fate++)
        record_int(&record, fate_names[fate], counts[fate]);
    record_int(&record, "nodes", nodes);
    record_int(&record, "large", plan->large);
    record_tally(&record, "calls", plan, fates, case_function);
    record_tally(&record, "types", plan, fates, type_of);
    record_tally(&record, "operations", plan, fates, op_of);
    log_write(&record);
}

static bool passes(const Case *c, int first, int tries)
{
    for (int i = 0; i < tries; i++)
        if (team_run(&(Order){*c, first, journal_patience(c), false}, NULL).symptom != PASSED)
            return false;
    return true;
}

static void print_result(bool passed)
{
    log_pulse(passed ? CASES_RESULT "pass" : CASES_RESULT "fail");
}

/* A case that passed by luck, beside a known fault, is not held against a setting. */
static bool all_still_pass(const Plan *plan, const Fate *fates)
{
    for (int i = 0; i < plan->count; i++) {
        const Planned *planned = &plan->cases[i];
        if (fates[i] == CASE_PASSED && !variants_expect(&planned->c, false) &&
            !passes(&planned->c, planned->first, 1)) {
            char text[CASE_TEXT];
            case_describe(&planned->c, text);
            printf(CASES_RESULT "fail %s\n", text);
            return false;
        }
    }
    return true;
}

static void run_plan(Area area, int nodes)
{
    char path[PATH_MAX];
    journal_open(home_path(path, CASES_JOURNAL), mode_is("recheck"));
    Plan plan = generate(area, nodes);
    Fate *fates = process_alloc((size_t)plan.count * sizeof *fates);
    for (int i = 0; i < plan.count && !journal_is_out_of_time(); i++)
        fates[i] = try_case(&plan.cases[i]);
    if (!mode_is("recheck")) {
        variants_log();
        log_coverage(&plan, fates, nodes);
        if (!journal_is_out_of_time())
            timing_log(area, nodes);
    } else if (all_still_pass(&plan, fates)) {
        print_result(true);
    }
    fflush(stdout);
    free(fates);
    free(plan.cases);
}

static void run_list(void)
{
    char path[PATH_MAX];
    char line[CASE_TEXT];
    snprintf(path, sizeof path, "%s/" CASES_LIST, job.dir);
    FILE *list = fopen(path, "re");
    if (list)
        log_pulse(CASES_RESULT "ready");
    while (list && fgets(line, sizeof line, list)) {
        char *text = NULL;
        int tries = (int)strtol(line, &text, 10);
        Case c;
        print_result(case_from_text(text + 1, &c) && passes(&c, 0, tries));
    }
    if (list)
        fclose(list);
}

void search_before_init(void)
{
    if (mode_is("switches") && job.rank == 0)
        cvars_print(CASES_SWITCH);
}

void search_run(Area area)
{
    if (mode_is("start")) {
        team_reach_all(1);
        return;
    }
    char files[PATH_MAX];
    home_path(files, CASES_FILES);
    if (area == AREA_IO)
        mkdir(files, 0700); /* unless the driver has */
    int nodes = team_prepare(area == AREA_IO ? files : NULL);
    if (job.rank > 0) {
        team_follow();
    } else {
        if (mode_is("list"))
            run_list();
        else if (!mode_is("switches"))
            run_plan(area, area == AREA_IO ? nodes : team_nodes());
        team_dismiss();
    }
    /* All is logged, and what a fault left behind may hang MPI_Finalize. */
    job.stall = fmin(job.stall, WIND_DOWN_SECONDS);
}
