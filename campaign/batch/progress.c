/* One line on how far the jobs are, from the queue and from what each driver tells. */
#include "campaign/batch/queue.h"
#include "common/rundir.h"
#include "common/words.h"
#include "launch/meter.h"

#include <math.h>

#define READ_EVERY_SECONDS 1.0

typedef struct {
    int ended;
    double share;
    double seconds_left;
    const char *doing;
    const char *waiting;
    GPtrArray *findings;
} Tally;

static void count_job(Tally *tally, const QueuedJob *job)
{
    g_autoptr(json_t) progress =
        job->over ? NULL : rundir_read_json(job->dir, RUNDIR_PROGRESS, NULL);
    bool ended = job->over || (!progress && rundir_has(job->dir, RUNDIR_END));
    tally->ended += ended;
    tally->share += ended ? 1 : field_number(progress, "share");
    tally->seconds_left = fmax(tally->seconds_left, field_number(progress, "seconds_left"));
    if (progress && !tally->doing)
        tally->doing = intern(field_text(progress, "doing"));
    if (*field_text(progress, "findings"))
        g_ptr_array_add(tally->findings, (gpointer)intern(field_text(progress, "findings")));
    if (!ended && !progress && !tally->waiting)
        tally->waiting = say("job %s is %s%s", job->id, job->state,
                             same(job->state, "PENDING") && !same(job->reason, "None")
                                 ? say(" (%s)", job->reason)
                                 : "");
}

void queue_show_progress(const Queue *queue)
{
    static double read_at = -INFINITY;
    if (seconds_now() - read_at < READ_EVERY_SECONDS)
        return;
    read_at = seconds_now();
    g_autoptr(GPtrArray) findings = g_ptr_array_new();
    Tally tally = {.findings = findings};
    FOR_EACH (const QueuedJob, job, queue->jobs)
        count_job(&tally, job);
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    const char *const wanted[] = {
        queue->jobs->len > 1 ? say("%d of %u jobs ended", tally.ended, queue->jobs->len) : NULL,
        tally.doing,
        tally.waiting,
        findings->len ? say("so far: %s", say_list(findings, 0)) : NULL,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++)
        if (wanted[i])
            g_ptr_array_add(parts, (gpointer)wanted[i]);
    g_ptr_array_add(parts, NULL);
    g_autofree char *text = g_strjoinv("; ", (char **)parts->pdata);
    if (*text)
        meter_show_timed(tally.share / queue->jobs->len, tally.seconds_left, text);
}
