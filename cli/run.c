#include "cli/commands.h"
#include "cli/options.h"
#include "cli/retest.h"
#include "cli/verdict.h"
#include "common/rundir.h"
#include "launch/argv.h"
#include "launch/driver.h"
#include "launch/interrupt.h"
#include "launch/outdir.h"

#include <stdio.h>

static void print_plan(const Driver *driver)
{
    FOR_EACH (const Step, step, driver->steps) {
        printf("# step %d: %s\n", step->id, step_title(step));
        g_autoptr(GPtrArray) argv = driver_command(driver, step);
        g_autofree char *command = argv_to_shell(argv);
        if (step->skip)
            printf("# skipped: %s\n", step->skip);
        else
            puts(command);
    }
}

static json_t *read_baselines(const char *path, GError **error)
{
    json_error_t problem;
    json_t *baselines = json_load_file(path, 0, &problem);
    if (!json_object_get(baselines, "nodes"))
        g_set_error(error, MPIDIAG_ERROR, 0, "--baselines: %s",
                    baselines ? "it is not a baselines.json" : problem.text);
    return baselines;
}

int command_run(char **argv, GError **error)
{
    const char *out = NULL;
    const char *dry_run = NULL;
    const char *baselines = NULL;
    const char *format = "text";
    const Option options[] = {
        {"out", "DIR", "Where the run goes (default: a new directory here)", &out},
        {"format", "NAME", "What to print: text, json or another format of report", &format},
        {"baselines", "FILE", "Judge against the history in a nightly run's baselines.json",
         &baselines},
        {"dry-run", NULL, "Print the steps' commands, and run nothing", &dry_run},
        {0},
    };
    const Syntax syntax = {"", "Runs a sweep here and now: in this SLURM job, or on this machine.",
                           options, .takes_sweep = true};
    g_auto(Arguments) arguments = {0};
    if (!options_parse(argv, &syntax, &arguments, error))
        return EXIT_UNKNOWN;
    Renderer *render = format_find(format, error);
    interrupt_catch();
    g_autoptr(Driver) driver = render ? driver_new(arguments.settings, error) : NULL;
    if (!driver)
        return EXIT_UNKNOWN;
    if (dry_run) {
        print_plan(driver);
        return 0;
    }
    g_autoptr(json_t) history = baselines ? read_baselines(baselines, error) : NULL;
    if (*error || !driver_begin(driver, outdir_name(out), error) ||
        (history && !rundir_write_json(driver->dir, RUNDIR_BASELINES, history, error)))
        return EXIT_UNKNOWN;
    driver_sweep(driver);
    retest_suspects(driver);
    g_autoptr(GError) problem = NULL;
    if (!driver_end(driver, &problem))
        fprintf(stderr, "mpidiag: %s\n", problem->message);
    return verdict_deliver(driver->dir, render, error);
}
