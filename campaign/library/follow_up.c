#include "campaign/library/cure.h"
#include "campaign/library/library.h"
#include "campaign/library/start.h"
#include "collect/reader.h"
#include "common/cases.h"
#include "common/hostlist.h"
#include "common/install.h"
#include "common/rundir.h"
#include "common/words.h"
#include "launch/argv.h"
#include "launch/child.h"
#include "launch/workers.h"

#define COMPILE_SECONDS 60.0

/* Of search_time, what is kept for the block of settings, and again for the reproducers. */
#define CLOSING_SHARE 0.2

enum { HANG_PATIENCE = 3, LOCAL_ROUNDS = 3 };

/* What costs a launch each time is the library's once it has failed on more sets of nodes than one
 * node can be in. */
static bool wants_hosts(const Variant *variant, const char *hosts)
{
    return !g_ptr_array_find(variant->failed_on, hosts, NULL) &&
           !g_ptr_array_find(variant->passed_on, hosts, NULL) &&
           !(variant->fatal && !variant->passed_on->len &&
             (int)variant->failed_on->len > variant->nodes);
}

/* Each variant gets a fresh launch, on each node in turn. */
static void place(Trials *trials, const GPtrArray *variants)
{
    for (int first = 0; first < MAX_NODES; first++) {
        g_autoptr(GArray) attempts = attempts_new();
        FOR_EACH (Variant, variant, variants)
            if (first < variant->step->nodes && wants_hosts(variant, trial_hosts(variant, first)))
                attempts_add(attempts, variant, trial_hosts(variant, first), "");
        trial_run(trials, attempts, HANG_PATIENCE);
        FOR_EACH_ITEM (const Attempt, attempt, attempts)
            if (attempt->result)
                g_ptr_array_add(attempt->result == TRIED_FAIL ? attempt->variant->failed_on
                                                              : attempt->variant->passed_on,
                                (gpointer)attempt->hosts);
    }
}

/* A node is named only if more launches bear the first out: else it is a race. */
static void doubt_local(Trials *trials, Variant *variant)
{
    for (int round = 0; round < LOCAL_ROUNDS && variant_is_local(variant); round++) {
        g_autoptr(GArray) attempts = attempts_new();
        FOR_EACH (const char, hosts, variant->failed_on)
            attempts_add(attempts, variant, hosts, "");
        FOR_EACH (const char, hosts, variant->passed_on)
            attempts_add(attempts, variant, hosts, "");
        trial_run(trials, attempts, HANG_PATIENCE);
        for (guint i = 0; i < attempts->len; i++)
            if (g_array_index(attempts, Attempt, i).result !=
                (i < variant->failed_on->len ? TRIED_FAIL : TRIED_PASS))
                g_ptr_array_set_size(variant->passed_on, 0);
    }
}

/* Once one variant is borne out, others with the same pattern need not be. */
static void doubt_all_local(Trials *trials, const GPtrArray *variants)
{
    g_autoptr(GHashTable) proven = g_hash_table_new(NULL, NULL);
    FOR_EACH (Variant, variant, variants) {
        const char *pattern =
            say("%s / %s", say_list(variant->failed_on, 0), say_list(variant->passed_on, 0));
        if (!g_hash_table_contains(proven, pattern))
            doubt_local(trials, variant);
        if (variant_is_local(variant))
            g_hash_table_add(proven, (gpointer)pattern);
    }
}

static bool compile(const char *source, const char *program)
{
    g_autofree char *compiler = NULL;
    g_auto(GStrv) words = NULL;
    if (!g_file_get_contents(install_path(INSTALL_PROBES, "mpicc.txt"), &compiler, NULL, NULL) ||
        !g_shell_parse_argv(compiler, NULL, &words, NULL))
        return false;
    g_autoptr(GPtrArray) argv = argv_new(words[0], source, "-o", program, NULL);
    argv_add_all(argv, (const char *const *)words + 1);
    g_autofree char *output = child_ask(argv_words(argv), NULL, COMPILE_SECONDS, NULL, NULL);
    return output;
}

static ReproducerState reproduce(Trials *trials, const Variant *variant)
{
    const char *dir = trials->driver->dir;
    const char *name = say(LIBRARY_DIR "/%s.c", variant->name);
    const char *program = say("%s/" LIBRARY_SCRATCH "/%s", dir, variant->name);
    if (!rundir_write(dir, name, variant->source, NULL))
        return REPRODUCER_NONE;
    Tried plain = trials_may_go_on(trials) && compile(say("%s/%s", dir, name), program)
                      ? trial_program(trials, variant, program, "")
                      : TRIED_NOT;
    if (plain != TRIED_FAIL)
        return plain == TRIED_PASS ? REPRODUCER_PASSED : REPRODUCER_NOT_RUN;
    return *variant->cure && trial_program(trials, variant, program, variant->cure) == TRIED_PASS
               ? REPRODUCER_CURED
               : REPRODUCER_FAILED;
}

typedef struct {
    Trials *trials;
    GPtrArray *variants;
} Chosen;

static void reproduce_one(guint index, void *data, void *results)
{
    const Chosen *chosen = data;
    ((ReproducerState *)results)[index] = reproduce(chosen->trials, chosen->variants->pdata[index]);
}

/* For the first variant of each finding. */
static void reproduce_all(Trials *trials, const GPtrArray *variants)
{
    g_autoptr(GPtrArray) groups = variants_group(variants);
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    FOR_EACH (const GPtrArray, group, groups) {
        Variant *first = group->pdata[0];
        if (!variant_is_unproven(first))
            g_ptr_array_insert(chosen, first->symptom == CASE_HANG ? 0 : -1, first);
    }
    unsigned symptoms = 0;
    FOR_EACH (Variant, variant, variants) {
        if (variant_is_local(variant) && !(symptoms >> variant->symptom & 1))
            g_ptr_array_add(chosen, variant);
        symptoms |= (unsigned)variant_is_local(variant) << variant->symptom;
    }
    g_autofree ReproducerState *states = g_new0(ReproducerState, chosen->len + 1);
    workers_run(&(Work){chosen->len, TRIALS_AT_ONCE, reproduce_one, &(Chosen){trials, chosen},
                        states, chosen->len * sizeof *states, "running the reproducers"});
    for (guint i = 0; i < chosen->len; i++)
        ((Variant *)chosen->pdata[i])->reproducer = states[i];
}

static void try_under(Trials *trials, const GPtrArray *variants, const char *block, bool threaded)
{
    g_autoptr(GArray) attempts = attempts_new();
    FOR_EACH (Variant, variant, variants)
        if (variant->failed_on->len && *variant->cure && !variant_is_local(variant))
            attempts_add(attempts, variant, NULL, block);
    trials->threaded = threaded;
    trial_run(trials, attempts, 2);
    trials->threaded = false;
    FOR_EACH_ITEM (const Attempt, attempt, attempts)
        *(threaded ? &attempt->variant->threaded_under_block : &attempt->variant->under_block) =
            attempt->result;
}

static void save(const Trials *trials, const GPtrArray *variants, json_t *saved)
{
    FOR_EACH (const Variant, variant, variants) {
        json_t *entry = child_object(child_object(saved, "variants"), variant->name);
        json_object_set_new(entry, "failed_on", text_array(variant->failed_on));
        json_object_set_new(entry, "passed_on", text_array(variant->passed_on));
        set_int(entry, "settings_tried", variant->settings_tried);
        set_flag(entry, "searched", variant->searched);
        set_text(entry, "cure", variant->cure);
        set_flag(entry, "cure_is_narrow", variant->cure_is_narrow);
        set_int(entry, "under_block", variant->under_block);
        set_int(entry, "threaded_under_block", variant->threaded_under_block);
        set_text(entry, "harmful", variant->harmful);
        set_text(entry, "harm", variant->harm);
        set_text(entry, "reproducer", reproducer_state_names[variant->reproducer]);
    }
    rundir_write_json(trials->driver->dir, RUNDIR_TRIALS, saved, NULL);
}

static void follow_up(Driver *driver, const Run *run)
{
    g_autoptr(GPtrArray) all = variants_of(run->steps);
    g_autoptr(GPtrArray) variants = g_ptr_array_new();
    FOR_EACH (Variant, variant, all)
        if (variant->step->kind == STEP_SWEEP)
            g_ptr_array_add(variants, variant);
    const Step *wide = run_planned(run, PROBE_COLLECTIVES);
    wide = wide && wide->nodes > 1 && wide->results.library.covered ? wide : NULL;
    if (!variants->len && !wide)
        return;
    double seconds = field_number(driver->settings, "library.search_time");
    g_autoptr(GHashTable) harms = g_hash_table_new(NULL, NULL);
    Trials trials = {driver,
                     run,
                     seconds_now() + (1 - 2 * CLOSING_SHARE) * seconds,
                     harms,
                     "trying the failing cases alone",
                     false};
    const char *scratch = say("%s/" LIBRARY_SCRATCH, driver->dir);
    g_mkdir_with_parents(scratch, 0777);
    g_autoptr(json_t) start = wide ? start_try(&trials, wide) : NULL;
    g_autoptr(json_t) saved = json_object();
    json_object_set(saved, "start", start);
    place(&trials, variants);
    doubt_all_local(&trials, variants);
    save(&trials, variants, saved);
    bool together = false;
    const char *block = cure_search(&trials, variants, CLOSING_SHARE * seconds, &together);
    set_text(saved, "settings", block);
    set_flag(saved, "tried_together", together);
    trials.until = seconds_now() + CLOSING_SHARE * seconds;
    trials.caption = "trying the cures together";
    if (*block) {
        try_under(&trials, variants, block, false);
        try_under(&trials, variants, block, true);
    }
    g_autoptr(Value) told = value_from_json(start);
    g_autoptr(Variant) early = told ? record_variant(wide, told) : NULL;
    if (early)
        g_ptr_array_add(variants, early);
    reproduce_all(&trials, variants);
    save(&trials, variants, saved);
    rundir_remove(scratch);
}

void library_follow_up(Driver *driver, RunReader *read, void *data)
{
    bool any = false;
    FOR_EACH (const StepPlan, step, driver->steps)
        any |= step->probe->of_library;
    const Run *run = any ? read(data) : NULL;
    if (run)
        follow_up(driver, run);
    FOR_EACH (const StepPlan, step, driver->steps)
        if (step->probe->of_library)
            library_clean_up(driver, step);
}
