/* A try that passes costs microseconds, and one that crashes costs a launch. So this does not take
 * away from the failing case, but builds up from the plainest until it fails. */
#include "probes/library/shrink.h"

#include "probes/library/calls.h"

#include <limits.h>
#include <math.h>
#include <string.h>

enum { MAX_REPEATS = 40, MAX_LAUNCHES = 5, EXACT_UP_TO = 1 << 16 };

/* That the shrinking of one failure has cost. */
static int launches;

const char *verdict_setup(const Verdict *verdict)
{
    static const char *const parts[] = {"create", "allocate", "Alloc",  "attach", "Type_",
                                        "Comm_",  "_open",    "_set_v", "Group_"};
    for (int i = 0; i < COUNT_OF(parts) && !strstr(verdict->at, "_free"); i++)
        if (strstr(verdict->at, parts[i]))
            return verdict->at;
    return NULL;
}

const char *verdict_variable(const Verdict *verdict)
{
    return *verdict->expression && !strchr(verdict->expression, '[') ? verdict->expression : NULL;
}

static bool are_same(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool verdicts_agree(const Verdict *a, const Verdict *b)
{
    return a->symptom == b->symptom && are_same(verdict_setup(a), verdict_setup(b)) &&
           are_same(verdict_variable(a), verdict_variable(b));
}

bool failure_try(Failure *failure, const Case *c)
{
    /* A case that harms the heap should crash itself, and not the next. */
    int tries =
        failure->tries * (failure->tries > 1 && failure->verdict.symptom == CRASHED ? 3 : 1);
    for (int i = 0; i < tries; i++) {
        Verdict verdict = journal_attempt(c, failure->first);
        launches += verdict.fatal;
        failure->costly |= verdict.symptom == CRASHED;
        if (verdicts_agree(&verdict, &failure->verdict)) {
            failure->c = *c;
            failure->verdict = verdict;
            return true;
        }
        if (verdict.symptom != PASSED)
            break;
    }
    return false;
}

static bool fails_too(Failure *failure, Case c)
{
    return case_equal(&c, &failure->c) || (launches < MAX_LAUNCHES && failure_try(failure, &c));
}

double case_payload(const Case *c)
{
    return (double)c->of[F_COUNT] * case_unit(c) * (double)elements[c->of[F_TYPE]].size;
}

/* So that a type or a layout is not taken for the cause where only the size matters. */
static Case with_payload(Case c, double bytes)
{
    c.of[F_COUNT] = 1;
    return case_with(c, F_COUNT, (int)fmin(ceil(bytes / case_payload(&c)), INT_MAX - 2));
}

static Case with_fields(const Case *whole, unsigned fields)
{
    Case c = case_plain(whole->of[F_CALL], whole->of[F_FORM]);
    for (Field field = 0; field < FIELDS; field++)
        if (fields >> field & 1)
            c.of[field] = whole->of[field];
    case_settle(&c);
    return fields >> F_COUNT & 1 ? with_payload(c, case_payload(whole)) : c;
}

/* Adds fields until it fails. The last is needed, and those after it are not. Then again, with
 * the needed ones in from the start. */
static void find_needed_fields(Failure *failure)
{
    const Case whole = failure->c;
    unsigned needed = 0;
    for (Field end = FIELDS; end > F_NODES;) {
        unsigned fields = needed;
        Case tried = with_fields(&whole, fields);
        if (fails_too(failure, tried))
            return;
        Field field = F_NODES;
        for (; field < end - 1; field++) {
            fields |= 1U << field;
            Case next = with_fields(&whole, fields);
            if (!case_equal(&next, &tried) && fails_too(failure, next))
                break;
            tried = next;
        }
        needed |= 1U << field;
        end = field;
    }
}

static void lower(Failure *failure, Field field)
{
    const Case from = failure->c;
    int least = case_plain(0, 0).of[field];
    for (int value = least; value < from.of[field]; value++) {
        Case c = case_with(from, field, value);
        if (c.of[field] == value && fails_too(failure, c))
            return;
        Case as_large = with_payload(c, case_payload(&from));
        if (c.of[field] == value && as_large.of[F_COUNT] > c.of[F_COUNT] &&
            fails_too(failure, as_large))
            return;
    }
}

static void lower_count(Failure *failure)
{
    int passed = 0;
    for (int count = 1; count < failure->c.of[F_COUNT]; count += count < 4 ? 1 : count) {
        if (fails_too(failure, case_with(failure->c, F_COUNT, count)) || count > INT_MAX / 2)
            break;
        passed = count;
    }
    while (!failure->verdict.fatal && failure->c.of[F_COUNT] < EXACT_UP_TO &&
           passed + 1 < failure->c.of[F_COUNT]) {
        int middle = (passed + failure->c.of[F_COUNT]) / 2;
        if (!fails_too(failure, case_with(failure->c, F_COUNT, middle)))
            passed = middle;
    }
}

/* One that needs several tries to fail again is a race, or harms the heap, and so do its kin. */
static int count_tries(Failure *failure)
{
    const Case c = failure->c;
    int repeats = failure->verdict.symptom == HUNG ? MAX_REPEATS / 4 : MAX_REPEATS;
    int wanted = failure->verdict.fatal ? 1 : 3;
    int seen = 0;
    int made = 0;
    for (failure->tries = 1; made < repeats && seen < wanted; made++)
        seen += failure_try(failure, &c);
    return !seen ? 0 : made == seen ? STEADY_TRIES : (int)fmin(5.0 * made / seen, MAX_REPEATS);
}

/* Where what prepares for it fails, the case's own call does not matter. */
static void lower_call(Failure *failure)
{
    Case c = failure->c;
    while (c.of[F_CALL] && calls[c.of[F_CALL] - 1].family == call_of(&c)->family)
        c.of[F_CALL]--;
    fails_too(failure, case_with(c, F_FORM, FORM_BLOCKING));
}

void failure_shrink(Failure *failure)
{
    const Case whole = failure->c;
    bool hung = failure->verdict.symptom == HUNG;
    launches = 0;
    /* The wait is saved where a plainer case shows that it comes again. */
    failure->tries = STEADY_TRIES;
    if (hung)
        find_needed_fields(failure);
    if (case_equal(&whole, &failure->c))
        failure->tries = count_tries(failure);
    if (!failure->tries)
        return;
    if (verdict_setup(&failure->verdict))
        lower_call(failure);
    if (!hung || failure->tries > STEADY_TRIES)
        find_needed_fields(failure);
    for (int round = 0; round < (failure->verdict.fatal ? 1 : 3); round++) {
        const Case before = failure->c;
        for (Field field = F_NODES; field < FIELDS; field++)
            if (field != F_COUNT)
                lower(failure, field);
        lower_count(failure);
        if (case_equal(&before, &failure->c))
            break;
    }
}
