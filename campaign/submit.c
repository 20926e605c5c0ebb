#include "campaign/submit.h"

#include "campaign/batch/queue.h"
#include "campaign/parts.h"
#include "campaign/verdict.h"
#include "common/words.h"
#include "launch/argv.h"
#include "launch/interrupt.h"
#include "launch/outdir.h"
#include "launch/slurm/sbatch.h"
#include "launch/slurm/template.h"

#include <math.h>
#include <stdio.h>

#define GIVE_UP_SECONDS 600.0

static const char *say_request(const Request *request)
{
    return say("%d step%s on %d node%s, time limit %d min, at most %s node-hours", request->steps,
               plural(request->steps), request->nodes, plural(request->nodes), request->minutes,
               say_number(request->node_hours));
}

/* `group` is NULL where SLURM is to choose the nodes. */
static bool queue_one(const SubmitOrder *order, Queue *queue, const Group *group, const char *dir,
                      GError **error)
{
    g_autoptr(json_t) settings = group ? NULL : json_deep_copy(order->settings);
    g_autoptr(Request) request = group ? queue_request(queue, group, &settings, error)
                                       : request_new(settings, order->options, error);
    if (!request)
        return false;
    if (order->dry_run) {
        g_autofree char *script = batch_script(settings, request, dir, error);
        if (script)
            printf("%s\n# %s\n", script, say_request(request));
        return script;
    }
    const QueuedJob *job = queue_submit(queue, settings, &request, dir, NULL, error);
    if (job)
        fprintf(order->wait ? stderr : stdout, "Submitted job %s%s: %s.\n", job->id,
                *slurm_cluster() ? say(" on cluster %s", slurm_cluster()) : "",
                say_request(job->request));
    return job;
}

/* All of them or none. */
static bool queue_parts(const SubmitOrder *order, Queue *queue, const GPtrArray *groups,
                        const char *dir, GError **error)
{
    bool fine =
        parts_fit_cap(queue, groups, error) && (order->dry_run || parts_begin(dir, groups, error));
    for (guint i = 0; fine && i < groups->len; i++)
        fine =
            queue_one(order, queue, groups->pdata[i], say("%s/%s", dir, parts_run_name(i)), error);
    FOR_EACH (const QueuedJob, job, fine ? NULL : queue->jobs) {
        slurm_cancel(job->id);
        batch_record_state(job->id, job->dir, "CANCELLED");
    }
    return fine;
}

int submit_sweep(const SubmitOrder *given, GError **error)
{
    g_autoptr(GPtrArray) options = template_place_options(given->settings, given->options);
    SubmitOrder placed = *given;
    placed.options = argv_words(options);
    const SubmitOrder *order = &placed;
    g_auto(Queue) queue = {.settings = order->settings,
                           .options = order->options,
                           .start_wait = INFINITY,
                           .patience = GIVE_UP_SECONDS,
                           .shows_progress = true};
    const char *dir = outdir_name(order->out);
    g_autoptr(GPtrArray) groups = parts_plan(order->settings, order->options);
    interrupt_catch();
    if (groups->len > 1
            ? !queue_parts(order, &queue, groups, dir, error)
            : !queue_one(order, &queue, groups->len ? groups->pdata[0] : NULL, dir, error))
        return EXIT_UNKNOWN;
    if (order->dry_run)
        return 0;
    if (!order->wait) {
        g_autofree char *word = shell_word(dir);
        printf("When it has run: mpidiag report %s\n", word);
        return 0;
    }
    return queue_wait(&queue, error) ? verdict_deliver(dir, order->render, error) : EXIT_UNKNOWN;
}
