/* What a soak showed of its course and of the library's age, and what it did not reach. */
#include "common/words.h"
#include "diagnose/rules/rules.h"
#include "diagnose/rules/slows_down.h"

#include <math.h>

/* At which counters of 16, 24 and 32 bits wrap, or change their sign. */
static const int powers[] = {16, 24, 31, 32};

static const char *say_passed(const Age *age)
{
    int passed = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(powers); i++)
        passed = age->calls > ldexp(1, powers[i]) ? powers[i] : passed;
    return say("%s %s%s", say_number(age->calls), age->name,
               passed ? say(" (past 2^%d)", passed) : "");
}

static const Age *oldest(const BcastResult *result)
{
    const Age *found = NULL;
    FOR_EACH_ITEM (const Age, age, result->ages)
        found = !found || age->calls > found->calls ? age : found;
    return found;
}

/* The first kind of call gets about this share of a soak that is long enough to bring it there. */
#define SHARE_OF_FIRST 0.38

static void list_unreached(Diagnosis *diagnosis, const BcastResult *result)
{
    const Age *first = items_begin(result->ages);
    g_autoptr(GPtrArray) missing = g_ptr_array_new();
    for (size_t i = 0; first && first->calls > 0 && i < G_N_ELEMENTS(powers); i++) {
        double seconds = ldexp(1, powers[i]) * first->seconds / first->calls / SHARE_OF_FIRST;
        if (oldest(result)->calls <= ldexp(1, powers[i]))
            g_ptr_array_add(missing,
                            (gpointer)say("2^%d (%s)", powers[i],
                                          say_seconds(fmax(1.2 * seconds, 2 * result->seconds))));
    }
    if (missing->len)
        diagnosis_not_checked(
            diagnosis, PROBE_BCAST,
            say("Broadcasts past a count, with the --duration for it: %s.", say_list(missing, 0)));
    if (result->largest > 0 && 4 * result->largest < result->largest_that_fits)
        diagnosis_not_checked(
            diagnosis, PROBE_BCAST,
            say("Broadcasts of more than %s: they take a longer --duration.",
                say_bytes(fmax(result->largest, result->too_large ? 0 : 2 << 20))));
}

static void state_course(Diagnosis *diagnosis, const Step *step)
{
    const BcastResult *result = &step->results.bcast;
    Course course = soak_course(step);
    if (course.shape == COURSE_TOO_SHORT) {
        diagnosis_not_checked(diagnosis, PROBE_BCAST,
                              "Whether Bcast slows down or leaks: the soak had too few samples.");
        return;
    }
    Finding *finding = diagnosis_add(diagnosis, CODE_SOAK, SEVERITY_INFO, step);
    const char *aged = oldest(result) ? say_passed(oldest(result)) : "its patterns";
    if (course.shape == COURSE_STEADY)
        finding->summary =
            say("Bcast was steady for %s, through %s.", say_seconds(result->seconds), aged);
    else
        finding->summary = say("The rate of \"%s\" %s.%s", course.series->name, say_course(&course),
                               course.shape == COURSE_PERIODIC
                                   ? ""
                                   : " No retest bore that out, so it is put down to load.");
    g_autoptr(GPtrArray) ages = g_ptr_array_new();
    FOR_EACH_ITEM (const Age, age, result->ages)
        g_ptr_array_add(ages, (gpointer)say_passed(age));
    if (ages->len)
        finding_detail(finding, "It came through %s.", say_list(ages, 0));
    if (result->largest > 0)
        finding_detail(finding, "The largest had %s.", say_bytes(result->largest));
}

void rule_soak(Diagnosis *diagnosis)
{
    const Step *step = run_planned(diagnosis->run, PROBE_BCAST);
    if (!step || step->outcome != OUTCOME_COMPLETE || !step->results.bcast.rates ||
        step->faults->len)
        return;
    if (!diagnosis_find(diagnosis, CODE_SLOWS_DOWN))
        state_course(diagnosis, step);
    list_unreached(diagnosis, &step->results.bcast);
}
