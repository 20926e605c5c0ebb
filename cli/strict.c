#include "cli/commands.h"
#include "cli/options.h"
#include "cli/verdict.h"
#include "collect/deadlock.h"
#include "collect/load.h"
#include "common/fields.h"
#include "common/rundir.h"
#include "common/settings.h"
#include "launch/interrupt.h"
#include "launch/outdir.h"
#include "launch/program.h"

#include <stdio.h>

/* What a standstill without a cycle is given beyond the stall time: it may be one long call. */
#define MIN_PATIENCE_SECONDS 5.0

enum { MAX_FRAMES = 200 };

typedef struct {
    json_t *basis;
    double since;
} Sighting;

/* A deadlock counts once two looks agree on it, since logs do not all arrive at one moment. */
static bool is_deadlocked(const char *dir, double stall, Sighting *last)
{
    g_autoptr(Run) run = run_load(dir, NULL);
    const StepLog *step = run ? run->steps->pdata[0] : NULL;
    if (!step || !step->ranks)
        return false;
    g_auto(Deadlock) deadlock = deadlock_find(step);
    if (deadlock.kind && json_equal(deadlock.basis, last->basis))
        return deadlock.kind != DEADLOCK_STANDSTILL ||
               seconds_now() - last->since > MAX(stall, MIN_PATIENCE_SECONDS);
    json_decref(last->basis);
    *last = (Sighting){json_incref(deadlock.basis), seconds_now()};
    return false;
}

static void watch(Program *program, double stall)
{
    Sighting last = {0};
    for (double look_at = program->began + stall; child_poll(program->child, 0.1);) {
        double now = seconds_now();
        if (interrupt_signal())
            break;
        if (now < look_at)
            continue;
        if (is_deadlocked(program->dir, stall, &last)) {
            set_text(program->exit, "ended_by", ENDED_BY_DEADLOCK);
            json_object_set(program->exit, "basis", last.basis);
            break;
        }
        look_at = now + MAX(CLAMP(stall / 10, 0.3, 10), 20 * (seconds_now() - now));
    }
    if (interrupt_signal())
        set_text(program->exit, "ended_by", ENDED_BY_INTERRUPT);
    json_decref(last.basis);
}

static void add_frames(GPtrArray *frames, const json_t *holder)
{
    const json_t *logged = json_object_get(holder, "frames");
    for (size_t i = 0; i < json_array_size(logged) && frames->len < MAX_FRAMES; i++) {
        const char *frame = intern(json_string_value(json_array_get(logged, i)));
        if (frame && !g_ptr_array_find(frames, frame, NULL))
            g_ptr_array_add(frames, (gpointer)frame);
    }
}

/* They are looked up now, because the program may be gone when the report is read. */
static GPtrArray *frames_in_logs(const char *dir)
{
    GPtrArray *frames = g_ptr_array_new();
    g_autoptr(Run) run = run_load(dir, NULL);
    const StepLog *step = run ? run->steps->pdata[0] : NULL;
    if (!step)
        return frames;
    FOR_EACH (const json_t, fault, step->faults)
        add_frames(frames, fault);
    for (guint i = step->results->len; i-- > 0;) {
        const json_t *threads = json_object_get(step->results->pdata[i], "threads");
        for (size_t j = 0; j < json_array_size(threads); j++)
            add_frames(frames, json_array_get(threads, j));
    }
    return frames;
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

int command_strict(char **argv, GError **error)
{
    const char *out = NULL;
    const char *stall = "10";
    const Option options[] = {
        {"stall", "TIME", "How long ranks must wait for each other to count (default: 10)", &stall},
        {"out", "DIR", "Where the run goes; every node must see it (default: a new directory here)",
         &out},
        {0},
    };
    const Syntax syntax = {"-- LAUNCHER ... PROGRAM ...",
                           "Runs an MPI program with every standard-mode send made synchronous.",
                           options, .takes_rest = true};
    g_auto(Arguments) arguments = {0};
    if (!options_parse(argv, &syntax, &arguments, error))
        return EXIT_UNKNOWN;
    if (!settings_set(arguments.settings, "sweep.stall", stall, error))
        g_prefix_error(error, "--stall: ");
    else if (!arguments.rest[0])
        g_set_error(error, MPIDIAG_ERROR, 0,
                    "give the command: mpidiag strict -- mpirun -n 2 ./app");
    g_auto(Program) program = {0};
    interrupt_catch();
    if (*error ||
        !program_start(&program, arguments.rest, arguments.settings, outdir_name(out), error))
        return EXIT_UNKNOWN;
    if (program.child)
        watch(&program, field_number(arguments.settings, "sweep.stall"));
    program_stop(&program);
    g_autoptr(GPtrArray) frames = frames_in_logs(program.dir);
    return program_finish(&program, frames, error) ? deliver(program.dir, error) : EXIT_UNKNOWN;
}
