#include "cli/commands.h"
#include "cli/options.h"
#include "cli/verdict.h"
#include "common/words.h"
#include "launch/batch.h"
#include "launch/interrupt.h"
#include "launch/outdir.h"

#include <stdio.h>

static const char *say_request(const Request *request)
{
    return say("%d step%s on %d node%s, time limit %d min, at most %s node-hours", request->steps,
               plural(request->steps), request->nodes, plural(request->nodes), request->minutes,
               say_number(request->node_hours));
}

int command_submit(char **argv, GError **error)
{
    const char *out = NULL;
    const char *dry_run = NULL;
    const char *wait = NULL;
    const char *format = "text";
    const Option options[] = {
        {"out", "DIR", "Where the run goes; every node must see it (default: a new directory here)",
         &out},
        {"wait", NULL, "Wait for the job, print its report, and exit with its verdict", &wait},
        {"format", "NAME", "What --wait prints: text, json or another format of report", &format},
        {"dry-run", NULL, "Print the script and the node-hours, and submit nothing", &dry_run},
        {0},
    };
    const Syntax syntax = {"[-- SBATCH OPTIONS]", "Submits a sweep as a batch job.", options,
                           .takes_rest = true, .takes_sweep = true};
    g_auto(Arguments) arguments = {0};
    if (!options_parse(argv, &syntax, &arguments, error))
        return EXIT_UNKNOWN;
    Renderer *render = format_find(format, error);
    g_autoptr(Request) request =
        render ? request_new(arguments.settings, arguments.rest, error) : NULL;
    if (!request)
        return EXIT_UNKNOWN;
    const char *dir = outdir_name(out);
    if (dry_run) {
        g_autofree char *script = batch_script(arguments.settings, request, dir, error);
        if (script)
            printf("%s\n# %s\n", script, say_request(request));
        return 0;
    }
    interrupt_catch();
    const char *job = batch_submit(arguments.settings, request, dir, error);
    if (!job)
        return EXIT_UNKNOWN;
    fprintf(wait ? stderr : stdout, "Submitted job %s: %s.\n", job, say_request(request));
    if (!wait) {
        g_autofree char *word = shell_word(dir);
        printf("When it has run: mpidiag report %s\n", word);
        return 0;
    }
    return batch_wait(job, dir, error) ? verdict_deliver(dir, render, error) : EXIT_UNKNOWN;
}
