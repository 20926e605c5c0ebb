/* A launch costs far more than a case. So each tries the next candidate of many variants at once,
 * and only a variant that then passes is tried with its own candidate alone. */
#include "campaign/library/cure.h"

#include "campaign/library/switches.h"
#include "common/words.h"

#include <stdio.h>

/* A candidate goes through these, one in each round. */
typedef enum { IN_POOL, ALONE, RECHECK } Stage;

typedef struct {
    Variant *variant;
    GArray *candidates;
    guint next;
    Stage stage;
    bool trusting; /* it leaves a narrow cure's harm to the check of all cures together */
} Patient;

static void patient_free(Patient *patient)
{
    g_array_unref(patient->candidates);
    g_free(patient);
}

static const Candidate *candidate_of(const Patient *patient)
{
    return &g_array_index(patient->candidates, Candidate, patient->next);
}

static bool is_waiting(const Patient *patient)
{
    return !*patient->variant->cure && patient->next < patient->candidates->len;
}

static void move_on(Patient *patient)
{
    patient->stage = IN_POOL;
    patient->variant->settings_tried = (int)++patient->next;
    patient->variant->searched = !is_waiting(patient);
}

/* It has passed under its candidate alone, and `harm` is what that breaks. */
static void weigh(Patient *patient, const char *harm)
{
    Variant *variant = patient->variant;
    const Candidate *candidate = candidate_of(patient);
    if (!*harm) {
        variant->cure = candidate->settings;
        variant->cure_is_narrow = candidate->narrow;
    } else if (!*variant->harmful) {
        variant->harmful = candidate->settings;
        variant->harm = harm;
    }
    move_on(patient);
}

/* The settings of a launch that tries several candidates. Within one probe, those from different
 * sections of the table, or two choices of components, could undo each other. */
static const char *pool_candidates(GPtrArray *pooled, const GPtrArray *patients)
{
    const char *sections[PROBE_FOREIGN + 1] = {NULL};
    const char *settings = "";
    FOR_EACH (Patient, patient, patients) {
        if (patient->stage != IN_POOL || patient->variant->fatal)
            continue;
        const Candidate *candidate = candidate_of(patient);
        const char **section = &sections[patient->variant->step->probe->id];
        const char *joined = settings_join(settings, candidate->settings);
        if (!joined || (*section && (*section != candidate->section ||
                                     (strchr(candidate->settings, '^') &&
                                      !strstr(settings, candidate->settings)))))
            continue;
        *section = candidate->section;
        settings = joined;
        g_ptr_array_add(pooled, patient);
    }
    return settings;
}

static void take_result(Patient *patient, const Attempt *attempt)
{
    const Candidate *candidate = candidate_of(patient);
    if (attempt->rechecked)
        weigh(patient, attempt->harm);
    else if (attempt->result == TRIED_FAIL)
        move_on(patient);
    else if (candidate->settings != attempt->settings)
        patient->stage = ALONE;
    else if (patient->trusting && candidate->narrow)
        weigh(patient, "");
    else
        patient->stage = RECHECK;
}

static void run_round(Trials *trials, const GPtrArray *patients)
{
    g_autoptr(GPtrArray) pooled = g_ptr_array_new();
    g_autoptr(GArray) attempts = attempts_new();
    const char *pool = pool_candidates(pooled, patients);
    FOR_EACH (Patient, patient, patients) {
        const char *own = candidate_of(patient)->settings;
        if (patient->stage == RECHECK)
            attempts_add_recheck(attempts, patient->variant->step, own);
        else
            attempts_add(attempts, patient->variant, NULL,
                         g_ptr_array_find(pooled, patient, NULL) ? pool : own);
    }
    trial_run(trials, attempts, 1);
    for (guint i = 0; i < patients->len; i++)
        if (g_array_index(attempts, Attempt, i).result)
            take_result(patients->pdata[i], &g_array_index(attempts, Attempt, i));
}

/* A setting that is known to break a case can be no cure, and is worth a launch only to be named.
 */
static GPtrArray *list_waiting(const Trials *trials, const GPtrArray *patients)
{
    GPtrArray *waiting = g_ptr_array_new();
    FOR_EACH (Patient, patient, patients) {
        while (
            is_waiting(patient) && *patient->variant->harmful &&
            trial_is_known_to_harm(trials, patient->variant->step, candidate_of(patient)->settings))
            move_on(patient);
        if (is_waiting(patient))
            g_ptr_array_add(waiting, patient);
    }
    return waiting;
}

static GPtrArray *admit(Trials *trials, const GPtrArray *variants)
{
    GPtrArray *patients = g_ptr_array_new_with_free_func((GDestroyNotify)patient_free);
    g_autoptr(GError) error = NULL;
    g_autoptr(Switches) switches = switches_load(&error);
    if (!switches)
        fprintf(stderr, "mpidiag: no cure is searched for: %s\n", error->message);
    FOR_EACH (Variant, variant, switches ? variants : NULL) {
        /* Only what fails without a setting can be seen to pass for it. */
        if (!variant->failed_on->len || variant_is_local(variant) || !variant->tries ||
            !trials_may_go_on(trials))
            continue;
        g_autofree char *output = patients->len ? NULL : trial_switches(trials, variant->step);
        if (output)
            switches_learn(switches, output);
        Patient *patient = g_new(Patient, 1);
        *patient = (Patient){variant,
                             switches_for(switches, trials->run->library,
                                          variant->calls->len ? variant->calls->pdata[0] : ""),
                             0, IN_POOL, true};
        variant->searched = !is_waiting(patient);
        g_ptr_array_add(patients, patient);
    }
    return patients;
}

static void search(Trials *trials, const GPtrArray *patients)
{
    for (bool any = true; any && trials_may_go_on(trials);) {
        g_autoptr(GPtrArray) waiting = list_waiting(trials, patients);
        any = waiting->len;
        run_round(trials, waiting);
    }
}

static void add_rechecks(GArray *attempts, const Trials *trials, const char *settings)
{
    FOR_EACH (const Step, step, trials->run->steps)
        if (step->results.library.covered && step == run_planned(trials->run, step->probe->id))
            attempts_add_recheck(attempts, step, settings);
}

/* The first case of any probe that the settings are seen to break, or NULL. */
static const char *harm_of(Trials *trials, const char *settings)
{
    g_autoptr(GArray) attempts = attempts_new();
    add_rechecks(attempts, trials, settings);
    trial_run(trials, attempts, 1);
    FOR_EACH_ITEM (const Attempt, attempt, attempts)
        if (attempt->result == TRIED_FAIL)
            return attempt->harm;
    return NULL;
}

static bool work_together(Trials *trials, const GPtrArray *cured, const char *settings)
{
    g_autoptr(GArray) attempts = attempts_new();
    FOR_EACH (Variant, variant, cured)
        if (variant->cure != settings)
            attempts_add(attempts, variant, NULL, settings);
    add_rechecks(attempts, trials, settings);
    trial_run(trials, attempts, 2);
    FOR_EACH_ITEM (const Attempt, attempt, attempts)
        if (attempt->result != TRIED_PASS)
            return false;
    return true;
}

static void withdraw(const GPtrArray *variants, const char *cure, const char *harm)
{
    FOR_EACH (Variant, variant, variants) {
        if (variant->cure != cure)
            continue;
        variant->harmful = cure;
        variant->harm = harm;
        variant->cure = "";
    }
}

/* With `one_by_one`, each cure must prove itself beside those before it. */
static const char *gather(Trials *trials, const GPtrArray *variants, GPtrArray *cured,
                          bool one_by_one)
{
    const char *block = "";
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    FOR_EACH (const Variant, variant, variants) {
        const char *cure = variant->cure;
        const char *joined =
            *cure && g_hash_table_add(seen, (gpointer)cure) ? settings_join(block, cure) : NULL;
        guint before = cured->len;
        FOR_EACH (Variant, other, joined ? variants : NULL)
            if (other->cure == cure)
                g_ptr_array_add(cured, other);
        if (joined && (!one_by_one || work_together(trials, cured, joined))) {
            block = joined;
        } else if (joined) {
            const char *harm = harm_of(trials, cure);
            g_ptr_array_set_size(cured, (gint)before);
            if (harm)
                withdraw(variants, cure, harm);
        }
    }
    return block;
}

/* Takes back each cure that was trusted, to be rechecked. */
static void distrust(const GPtrArray *patients)
{
    FOR_EACH (Patient, patient, patients) {
        patient->trusting = false;
        if (!*patient->variant->cure || !patient->variant->cure_is_narrow)
            continue;
        patient->variant->cure = "";
        patient->variant->searched = false;
        patient->next--;
        patient->stage = RECHECK;
    }
}

const char *cure_search(Trials *trials, const GPtrArray *variants, double grace, bool *tried)
{
    trials->caption = "searching for settings that cure the library's faults";
    g_autoptr(GPtrArray) patients = admit(trials, variants);
    g_autoptr(GPtrArray) cured = g_ptr_array_new();
    search(trials, patients);
    trials->until = MAX(trials->until, seconds_now()) + grace;
    const char *block = gather(trials, variants, cured, false);
    *tried = !*block || work_together(trials, cured, block);
    if (*tried || !trials_may_go_on(trials))
        return block;
    distrust(patients);
    search(trials, patients);
    g_ptr_array_set_size(cured, 0);
    block = gather(trials, variants, cured, true);
    *tried = trials_may_go_on(trials);
    return block;
}
