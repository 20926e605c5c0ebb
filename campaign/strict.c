#include "campaign/strict.h"

#include "campaign/verdict.h"
#include "collect/load.h"
#include "common/hostlist.h"
#include "common/records.h"
#include "common/words.h"
#include "diagnose/strict/deadlock.h"
#include "launch/interrupt.h"
#include "launch/outdir.h"
#include "launch/program.h"

#include <stdio.h>

/* For every rank to hear that it is to buffer, beyond three stall times. */
#define ORDER_SECONDS 5.0

/* How long after the last new log the missing ranks count as unchecked. */
#define ROLL_SECONDS 10.0

/* The latest look at the ranks' logs. */
typedef struct {
    DeadlockKind kind;
    json_t *basis;
    bool repeated; /* the look before saw the same */
    bool without_polls;
    bool all_finalize;
} Look;

/* Ranks waited for each other, and were told to buffer. */
typedef struct {
    json_t *basis; /* of that deadlock; NULL until there was one */
    double began;
    bool without_polls;
    bool holds_up;   /* one of them still waits as it did */
    bool poll_ended; /* one of them gave up polling, so it had not been stuck */
} Trial;

typedef struct {
    Program *program;
    double stall;
    Look look;
    Trial trial;
    int counted; /* ranks that have begun their logs */
    double counted_at;
    gint64 waits; /* a sum that changes with any rank's wait */
    double waits_since;
    double tell_after;
} Watch;

static void follow_trial(Trial *trial, const Step *step)
{
    trial->holds_up = false;
    FOR_EACH_RANK (rank, step) {
        const Blocked *blocked = &step->results.strict.blocked[rank->rank];
        json_int_t record = json_integer_value(json_array_get(trial->basis, (size_t)rank->rank));
        trial->holds_up |= blocked->needs && !rank->ended && blocked->record == record;
        trial->poll_ended |= record >= 0 && blocked->gave_up_at > record && !trial->without_polls;
    }
}

static bool all_finalize(const Step *step)
{
    FOR_EACH_RANK (rank, step) {
        const Need *need = items_begin(step->results.strict.blocked[rank->rank].needs);
        if (!rank->ended && !(need && same(need->call, PHASE_FINALIZE)))
            return false;
    }
    return true;
}

/* Less and less often, since a program may well wait again and again. */
static void tell_lasting_waits(Watch *watch, const Step *step)
{
    gint64 waits = 0;
    FOR_EACH_RANK (rank, step) {
        const Blocked *blocked = &step->results.strict.blocked[rank->rank];
        waits += blocked->needs ? blocked->record + 1 : 0;
    }
    if (waits != watch->waits)
        watch->waits_since = seconds_now();
    watch->waits = waits;
    if (!waits || seconds_now() - watch->waits_since < watch->tell_after)
        return;
    g_autoptr(GPtrArray) sentences = strict_say_waits(step);
    fputs("mpidiag: ranks wait, but may yet go on. Ctrl-C ends the check with a report.\n", stderr);
    FOR_EACH (const char, sentence, sentences)
        fprintf(stderr, "mpidiag: %s\n", sentence);
    watch->tell_after *= 8;
}

static void take_look(Watch *watch)
{
    Look *look = &watch->look;
    g_autoptr(Run) run = run_load(watch->program->dir, NULL);
    const Step *step = run ? run->steps->pdata[0] : NULL;
    if (!step || !step->ranks)
        return;
    g_auto(Deadlock) deadlock = deadlock_find(step);
    json_t *basis = json_array();
    FOR_EACH_ITEM (const int, record, deadlock.basis)
        json_array_append_new(basis, json_integer(*record));
    bool repeated = deadlock.kind == look->kind && json_equal(basis, look->basis);
    json_decref(look->basis);
    *look = (Look){deadlock.kind, basis, repeated, deadlock.without_polls, all_finalize(step)};
    if (watch->trial.basis)
        follow_trial(&watch->trial, step);
    tell_lasting_waits(watch, step);
}

/* Written in place, since an NFS client sees a new file only after a long while. */
static void give_order(const Program *program, const char *text)
{
    FILE *file = fopen(say("%s/" STRICT_ORDERS_FILE, program->step_dir), "ae");
    if (file) {
        fputs(text, file);
        fclose(file);
    }
}

/* Ranks wait after MPI_Init until they are told whether all are checked. Returns whether they were
 * told. */
static bool call_roll(Watch *watch)
{
    g_autoptr(Run) run = run_load(watch->program->dir, NULL);
    const Step *step = run ? run->steps->pdata[0] : NULL;
    int present = 0;
    if (!step || !step->ranks)
        return false;
    FOR_EACH_RANK (rank, step)
        present += rank->world_size > 0 && rank->world_size <= step->rank_count;
    if (present > watch->counted)
        watch->counted_at = seconds_now();
    watch->counted = present;
    bool all = present && present == step->rank_count;
    if (!all && (!present || seconds_now() - watch->counted_at < MAX(watch->stall, ROLL_SECONDS)))
        return false;
    all &= !step->results.strict.more_jobs;
    give_order(watch->program, say("%d\n", all ? present : 0));
    if (!all)
        set_flag(watch->program->exit, "sends_only", true);
    return true;
}

/* Only going on shows whether a send that waits would ever have been received. */
static void try_buffering(Watch *watch)
{
    fputs("mpidiag: the ranks wait for each other; seeing whether buffering frees them\n", stderr);
    watch->trial = (Trial){json_incref(watch->look.basis), seconds_now(), watch->look.without_polls,
                           .holds_up = true};
    give_order(watch->program, STRICT_BUFFER "\n");
}

/* Only then is the program ended. Two looks must agree, since logs do not all arrive at once. */
static bool cannot_go_on(const Watch *watch)
{
    const Look *look = &watch->look;
    if (!look->repeated)
        return false;
    if (look->kind == DEADLOCK_REAL)
        return true;
    if (!watch->trial.basis)
        return false;
    /* What was buffered will never be received. */
    if (look->kind == DEADLOCK_STANDSTILL)
        return look->all_finalize;
    /* These sends have no copy, and cannot be let go. */
    return look->kind == DEADLOCK_UNSAFE_SEND && look->without_polls &&
           seconds_now() - watch->trial.began > ORDER_SECONDS + 3 * watch->stall;
}

static void note_end(const Watch *watch, bool ended)
{
    json_t *exit = watch->program->exit;
    const Trial *trial = &watch->trial;
    bool is_real = ended && watch->look.kind == DEADLOCK_REAL;
    bool needed_buffering =
        trial->basis && !trial->poll_ended && (trial->without_polls || !trial->holds_up);
    if (ended || needed_buffering) {
        bool went_on = needed_buffering && !is_real;
        set_text(exit, "ended_by", ended_by_names[ENDED_BY_DEADLOCK]);
        json_object_set(exit, "basis", went_on ? trial->basis : watch->look.basis);
        set_flag(exit, "went_on", went_on);
    } else if (interrupt_signal()) {
        set_text(exit, "ended_by", ended_by_names[ENDED_BY_INTERRUPT]);
    }
    if (trial->poll_ended)
        set_flag(exit, "unchecked_after_poll", true);
}

static void watch_program(Program *program, double stall)
{
    Watch watch = {.program = program, .stall = stall, .tell_after = MAX(stall, 2)};
    bool ended = false;
    give_order(program, "");
    bool told = false;
    for (double look_at = 0; !ended && child_poll(program->child, 0.1) && !interrupt_signal();) {
        double now = seconds_now();
        if (now < look_at)
            continue;
        if (!told) {
            told = call_roll(&watch);
            look_at = now + (told ? stall : MIN(4 * (seconds_now() - now), 10));
            continue;
        }
        take_look(&watch);
        ended = cannot_go_on(&watch);
        if (watch.look.repeated && watch.look.kind == DEADLOCK_UNSAFE_SEND && !watch.trial.basis)
            try_buffering(&watch);
        look_at = now + MAX(CLAMP(stall / 10, 0.3, 10), 20 * (seconds_now() - now));
    }
    if (!ended && watch.trial.basis)
        take_look(&watch);
    note_end(&watch, ended);
    json_decref(watch.look.basis);
    json_decref(watch.trial.basis);
}

/* They are looked up now, because the program may be gone when the report is read. */
static GPtrArray *frames_in_logs(const char *dir)
{
    g_autoptr(Run) run = run_load(dir, NULL);
    const Step *step = run ? run->steps->pdata[0] : NULL;
    return step && step->ranks ? hostlist_copy(step->results.strict.frames) : g_ptr_array_new();
}

/* Standard output is the program's: the report goes there only if it has a problem to tell. */
static int deliver(const char *dir, GError **error)
{
    g_autoptr(Document) document = verdict_build(dir, error);
    if (!document || document->verdict != SEVERITY_INFO)
        return document ? verdict_deliver(dir, render_text, error) : EXIT_UNKNOWN;
    fprintf(stderr,
            "mpidiag: PASS  the program finished with every send synchronous; the run is "
            "in %s\n",
            dir);
    return format_write_run_files(document, dir, error) ? 0 : EXIT_UNKNOWN;
}

int strict_run(const char *const *command, const json_t *settings, const char *out, GError **error)
{
    g_auto(Program) program = {0};
    interrupt_catch();
    if (!program_start(&program, command, settings, outdir_name(out), error))
        return EXIT_UNKNOWN;
    if (program.child)
        watch_program(&program, field_number(settings, "sweep.stall"));
    program_stop(&program);
    g_autoptr(GPtrArray) frames = frames_in_logs(program.dir);
    return program_finish(&program, frames, error) ? deliver(program.dir, error) : EXIT_UNKNOWN;
}
