#include "probes/library/variants.h"

#include "probes/library/calls.h"
#include "probes/library/listing.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_VARIANTS = 400, MAX_FUNCTIONS = 48, MAX_LEAKS = 8, WIDESPREAD = 2, RACE_ROUNDS = 50 };

typedef struct {
    Failure failure;
    char name[CASE_TEXT];
    uint64_t values[FIELDS]; /* of each field that it needs, those that were seen to fail; else 0 */
    const char *functions[MAX_FUNCTIONS];
    int function_count;
    int cases;
} Variant;

static Variant variants[MAX_VARIANTS];
static int variant_count;

static const char *const symptom_names[] = {SYMPTOM_NAMES};

#define FOR_EACH_VARIANT(item)                                                                     \
    for (Variant *item = variants; item < variants + variant_count; item++)

static bool is_number(Field field)
{
    return field <= F_COUNT || field == F_ROOT;
}

/* What fails only after a certain seek is laid to the seek, however it then shows. */
static bool is_of_seek(const Failure *failure)
{
    return failure->tries && failure->c.of[F_WHENCE] != FROM_START;
}

/* The plainest operation and window are as much a choice as any other. */
static bool is_condition(const Failure *failure, Field field)
{
    const Case *c = &failure->c;
    if (is_of_seek(failure))
        return field == F_WHENCE;
    if (field == F_OP && call_is(c, REDUCES) && (case_needs(c, F_TYPE) || c->of[F_EXTREME]))
        return true;
    if (field == F_WINDOW && call_of(c)->family == &windows && verdict_setup(&failure->verdict))
        return true;
    return field > F_FORM && case_needs(c, field);
}

/* Whether more than its size and shape set it apart, so that other calls may share its cause. */
static bool is_distinct(const Variant *variant)
{
    for (Field field = 0; field < FIELDS; field++)
        if (variant->values[field] && !is_number(field))
            return true;
    return verdict_setup(&variant->failure.verdict) || !variant->failure.c.of[F_COUNT];
}

static bool meets_field(const Case *c, const Variant *variant, Field field)
{
    const Case *own = &variant->failure.c;
    if (field == F_COUNT)
        return own->of[field] ? case_payload(c) >= case_payload(own)
                              : !c->of[field] || c->of[F_UNEVEN];
    if (field == F_RANKS && own->of[field] == 1)
        return c->of[field] == 1;
    return is_number(field) ? c->of[field] >= own->of[field]
                            : variant->values[field] >> c->of[field] & 1;
}

static bool meets(const Case *c, const Variant *variant)
{
    for (Field field = 0; field < FIELDS; field++)
        if (variant->values[field] && !meets_field(c, variant, field))
            return false;
    return variant->failure.tries > 0;
}

static bool lists(const Variant *variant, const char *function)
{
    for (int i = 0; i < variant->function_count; i++)
        if (strcmp(variant->functions[i], function) == 0)
            return true;
    return false;
}

static bool is_of_call(const Case *c, const Variant *variant)
{
    const Case *own = &variant->failure.c;
    if (verdict_setup(&variant->failure.verdict) || is_of_seek(&variant->failure))
        return call_of(c)->family == call_of(own)->family;
    return (c->of[F_CALL] == own->of[F_CALL] && c->of[F_FORM] == own->of[F_FORM]) ||
           lists(variant, case_function(c));
}

bool variants_expect(const Case *c, bool costly)
{
    FOR_EACH_VARIANT (variant) {
        const Verdict *verdict = &variant->failure.verdict;
        bool costs =
            variant->failure.costly || (verdict->symptom == REFUSED && variant->cases >= MAX_LEAKS);
        bool widespread = variant->failure.costly && variant->function_count >= WIDESPREAD &&
                          is_distinct(variant) &&
                          call_of(c)->family == call_of(&variant->failure.c)->family;
        if ((costs || !costly) && meets(c, variant) && (widespread || is_of_call(c, variant)))
            return true;
    }
    return false;
}

/* For a key, what one piece of a library's code usually handles alike has one word, and how the
 * data travel has none where something about the data sets the case apart. */
static const char *key_word(const Failure *failure, Field field)
{
    const Case *c = &failure->c;
    bool of_data = is_condition(failure, F_OP) || is_condition(failure, F_TYPE) ||
                   is_condition(failure, F_LAYOUT) || is_condition(failure, F_OTHER);
    if (field == F_WINDOW && verdict_setup(&failure->verdict))
        return NULL;
    if (field >= F_WINDOW && field <= F_ACCESS && of_data && call_of(c)->family == &windows)
        return NULL;
    if (field == F_LAYOUT || field == F_OTHER)
        return field == F_OTHER && is_condition(failure, F_LAYOUT) ? NULL : "derived";
    if (field == F_OP && c->of[F_OP] >= OP_LAND && c->of[F_OP] <= OP_LXOR)
        return "logical";
    return case_word(c, field);
}

static void append_conditions(char *text, const Failure *failure, bool for_key)
{
    const Case *c = &failure->c;
    for (Field field = F_OP; field < FIELDS && failure->tries; field++) {
        if (is_number(field) || !is_condition(failure, field))
            continue;
        if (for_key && key_word(failure, field))
            append(text, CASE_TEXT, "-%s", key_word(failure, field));
        else if (!for_key && !(field == F_WINDOW && verdict_setup(&failure->verdict)))
            append(text, CASE_TEXT, "-%s%s", field == F_OTHER ? "to_" : "", case_word(c, field));
    }
    if (is_of_seek(failure))
        return;
    append(text, CASE_TEXT, "%s%s%s", failure->tries && !c->of[F_COUNT] ? "-empty" : "",
           failure->tries && c->of[F_NODES] > 1 ? "-nodes" : "", failure->tries ? "" : "-once");
    if (verdict_variable(&failure->verdict))
        append(text, CASE_TEXT, "-%s", verdict_variable(&failure->verdict));
    if (failure->verdict.symptom != WRONG)
        append(text, CASE_TEXT, "-%s", symptom_names[failure->verdict.symptom]);
}

static const char *function_of(const Failure *failure)
{
    const char *setup = verdict_setup(&failure->verdict);
    if (is_of_seek(failure))
        return call_is(&failure->c, SHARED_POINTER) ? "MPI_File_seek_shared" : "MPI_File_seek";
    return setup ? setup : case_function(&failure->c);
}

static void note_case(Variant *variant, const Failure *failure)
{
    variant->cases++;
    const char *function =
        verdict_setup(&failure->verdict) ? function_of(&variant->failure) : function_of(failure);
    if (!lists(variant, function) && variant->function_count < MAX_FUNCTIONS)
        variant->functions[variant->function_count++] = function;
}

/* Of one group, or two names for one integer. */
static bool are_kin(const Element *a, const Element *b)
{
    return a->group == b->group || ((a->group | b->group) == (C_INTEGER | OTHER_INTEGER) &&
                                    a->size == b->size && a->parts[0].kind == b->parts[0].kind);
}

/* Launches are not spent on finding out which kindred types, or which layouts, also end one. */
static void widen(Variant *variant, const Case *c)
{
    uint64_t *values = variant->values;
    for (Field field = 0; field < FIELDS; field++)
        if (values[field] && !is_number(field) && c->of[field])
            values[field] |= UINT64_C(1) << c->of[field];
    if (!variant->failure.costly)
        return;
    for (Field field = F_LAYOUT; field <= F_OTHER; field++)
        values[field] |= values[field] ? ~UINT64_C(0) << variant->failure.c.of[field] : 0;
    for (int type = 0; values[F_TYPE] && type < element_count; type++)
        if (are_kin(&elements[type], &elements[variant->failure.c.of[F_TYPE]]))
            values[F_TYPE] |= UINT64_C(1) << type;
    if (values[F_TYPE] && elements[variant->failure.c.of[F_TYPE]].group == PAIR)
        values[F_OP] = values[F_EXTREME] = values[F_COUNT] = 0;
}

static Variant *variant_for(const Failure *shrunk)
{
    char name[CASE_TEXT] = "";
    append(name, sizeof name, "%s", strchr(function_of(shrunk), '_') + 1);
    append_conditions(name, shrunk, false);
    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower(*letter);
    Variant *variant = variants;
    while (variant < variants + variant_count && strcmp(variant->name, name) != 0)
        variant++;
    if (variant == variants + MAX_VARIANTS)
        return variant - 1;
    if (variant < variants + variant_count) {
        /* It also fails at a size or shape that the first did not suggest. */
        for (Field field = 0; field < FIELDS; field++)
            if (is_number(field) && !is_condition(shrunk, field))
                variant->values[field] = 0;
        return variant;
    }
    variant_count++;
    variant->failure = *shrunk;
    strcpy(variant->name, name); /* NOLINT: they are of one size */
    for (Field field = 0; field < FIELDS; field++)
        if (is_condition(shrunk, field))
            variant->values[field] = is_number(field) ? 1 : UINT64_C(1) << shrunk->c.of[field];
    return variant;
}

/* What writes out of bounds gives wrong results and crashes by turns. */
static bool is_akin(const Variant *variant, const Failure *failure)
{
    const Verdict *own = &variant->failure.verdict;
    return meets(&failure->c, variant) &&
           (verdicts_agree(own, &failure->verdict) ||
            (own->symptom == WRONG && !verdict_variable(own) &&
             failure->verdict.symptom == CRASHED && is_distinct(variant)));
}

/* A variant of another call whose conditions fit saves the shrinking. */
static Variant *borrow_conditions(const Failure *failure)
{
    FOR_EACH_VARIANT (variant) {
        if (!is_akin(variant, failure))
            continue;
        if (failure->verdict.fatal && variant->failure.costly && is_distinct(variant))
            return variant;
        Failure like = variant->failure;
        like.first = failure->first;
        like.c.of[F_FORM] = failure->c.of[F_FORM];
        Case c = case_with(like.c, F_CALL, failure->c.of[F_CALL]);
        if (!failure->verdict.fatal && failure_try(&like, &c))
            return variant_for(&like);
    }
    return NULL;
}

bool variants_explain(const Failure *failure)
{
    bool tainted = journal_was_tainted();
    Variant *own = NULL;
    FOR_EACH_VARIANT (variant)
        if (!own && is_akin(variant, failure) && is_of_call(&failure->c, variant))
            own = variant;
    own = own ? own : borrow_conditions(failure);
    if (!own) {
        Failure shrunk = *failure;
        failure_shrink(&shrunk);
        bool hung = failure->verdict.symptom == HUNG;
        if (!shrunk.tries && hung)
            journal_be_more_patient();
        if (!shrunk.tries && (tainted || hung))
            return false;
        own = variant_for(&shrunk);
    }
    own->failure.costly |= failure->costly || is_of_seek(&own->failure);
    widen(own, &failure->c);
    note_case(own, failure);
    return true;
}

static void describe_symptom(const Verdict *verdict, char text[CASE_TEXT])
{
    *text = '\0';
    if (verdict->symptom == WRONG)
        append(text, CASE_TEXT, "gives a wrong result: on rank %d, %s is %s where it must be %s",
               verdict->rank, *verdict->element ? verdict->element : verdict->expression,
               verdict->actual, verdict->expected);
    else
        append(text, CASE_TEXT, "%s",
               verdict->symptom == REFUSED ? "fails"
               : verdict->symptom == HUNG  ? "hangs"
                                           : "crashes");
    if (verdict_setup(verdict))
        append(text, CASE_TEXT, " in %s", verdict->at);
    if (verdict->symptom != WRONG && *verdict->actual)
        append(text, CASE_TEXT, " (%s)", verdict->actual);
}

/* Variants with the same key and the same cure are one fault. */
static void make_key(const Variant *variant, char key[CASE_TEXT])
{
    const Failure *failure = &variant->failure;
    bool setup = verdict_setup(&failure->verdict);
    *key = '\0';
    if (setup && !is_of_seek(failure))
        append(key, CASE_TEXT, "%.7s %s", failure->verdict.at, failure->verdict.actual);
    else if (!is_distinct(variant) && !verdict_variable(&failure->verdict) && failure->tries)
        append(key, CASE_TEXT, "%s", call_of(&failure->c)->name);
    append_conditions(key, failure, true);
}

static const char *section_of(const Failure *failure)
{
    const Case *c = &failure->c;
    const char *setup = verdict_setup(&failure->verdict);
    if (setup)
        return strstr(setup, "Win_")    ? "12.2"
               : strstr(setup, "Type_") ? "5.1"
               : strstr(setup, "_view") ? "14.3"
               : strstr(setup, "File_") ? "14.2"
                                        : call_of(c)->section;
    if (verdict_variable(&failure->verdict) && call_of(c)->family == &files)
        return "14.4.1";
    if (call_is(c, REDUCES) && is_condition(failure, F_OP) && c->of[F_OP] <= OP_MAXLOC)
        return c->of[F_OP] >= OP_MINLOC ? "6.9.4" : "6.9.2";
    return call_of(c)->section;
}

static void record_source(Record *record, const Variant *variant, const char *what, const char *how)
{
    const Failure *failure = &variant->failure;
    const Case *c = &failure->c;
    char comment[4 * CASE_TEXT] = "";
    append(comment, sizeof comment,
           "%s\n * %s. See section %s of MPI 4.0.\n * Ranks on each node: %d. Nodes: %d. "
           "It exits 0 if the library is right.",
           what, how, section_of(failure), case_ranks_per_node(c), c->of[F_NODES]);
    int rounds =
        failure->tries == STEADY_TRIES ? 1 : RACE_ROUNDS * (failure->tries ? failure->tries : 20);
    snprintf(script.file, sizeof script.file, "mpidiag-case-%d.dat", (int)(variant - variants));
    char *source = listing_new(c, &failure->verdict, comment, rounds);
    record_open_array(record, "source");
    for (char *rest = source, *line; (line = strsep(&rest, "\n")) && rest;)
        record_text(record, NULL, line);
    record_close(record);
    free(source);
}

static void log_variant(const Variant *variant)
{
    const Failure *failure = &variant->failure;
    char text[CASE_TEXT];
    char what[CASE_TEXT];
    char how[CASE_TEXT];
    Record record;
    log_begin(&record, REC_VARIANT);
    record_text(&record, "name", variant->name);
    make_key(variant, text);
    record_text(&record, "key", text);
    case_to_text(&failure->c, text);
    record_text(&record, "case", text);
    case_describe(&failure->c, what);
    record_text(&record, "what", what);
    describe_symptom(&failure->verdict, how);
    record_text(&record, "how", how);
    record_text(&record, "symptom", symptom_names[failure->verdict.symptom]);
    record_text(&record, "section", section_of(failure));
    record_flag(&record, "fatal", failure->verdict.fatal);
    record_int(&record, "tries", failure->tries);
    record_int(&record, "cases", variant->cases);
    record_int(&record, "nodes", failure->c.of[F_NODES]);
    record_int(&record, "ranks_per_node", case_ranks_per_node(&failure->c));
    record_int(&record, "first_node", failure->first);
    record_open_array(&record, "calls");
    for (int i = 0; i < variant->function_count; i++)
        record_text(&record, NULL, variant->functions[i]);
    record_close(&record);
    record_source(&record, variant, what, how);
    log_write(&record);
}

void variants_log(void)
{
    /* Beside a fault that crashes, what failed only once is taken for its aftermath. */
    bool crashes = false;
    FOR_EACH_VARIANT (variant)
        crashes |= variant->failure.tries && variant->failure.costly &&
                   variant->failure.verdict.symptom != HUNG && !is_of_seek(&variant->failure);
    FOR_EACH_VARIANT (variant)
        if (variant->failure.tries || !crashes)
            log_variant(variant);
}
