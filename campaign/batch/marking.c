/* A job that failed with no output could not write on its first node. That may be one node's
 * fault, or the directory may not be a shared one, which only its other nodes can tell. */
#include "campaign/batch/queue.h"
#include "common/hostlist.h"
#include "common/rundir.h"
#include "common/words.h"
#include "launch/interrupt.h"
#include "launch/meter.h"
#include "launch/slurm/sbatch.h"

#define MARKING_SECONDS 60.0

static SlurmJob look_up(const char *id)
{
    g_autoptr(GPtrArray) ids = g_ptr_array_new();
    g_ptr_array_add(ids, (gpointer)id);
    g_autoptr(GPtrArray) jobs = slurm_jobs(ids, NULL);
    return jobs && jobs->len ? *(SlurmJob *)jobs->pdata[0]
                             : (SlurmJob){id, jobs ? "" : "PENDING", "", ""};
}

/* Returns whether the job ran to its end in time. */
static bool await_marking(const char *id)
{
    for (double until = seconds_now() + MARKING_SECONDS;
         seconds_now() < until && !interrupt_signal(); interrupt_sleep(0.5)) {
        const char *state = look_up(id).state;
        if (slurm_job_is_over(state) || same(state, "COMPLETING"))
            return true;
    }
    slurm_cancel(id);
    return false;
}

/* Returns false if it asked, and no node could write. */
bool queue_find_who_cannot_write(const QueuedJob *job, bool shows_progress)
{
    if (rundir_has(job->dir, RUNDIR_JOB_OUTPUT) || rundir_has(job->dir, RUNDIR_PLAN))
        return true;
    g_autoptr(json_t) record = rundir_read_json(job->dir, RUNDIR_JOB, NULL);
    g_autoptr(GPtrArray) hosts = hostlist_expand(look_up(job->id).hosts, NULL);
    const char *marks = say("%s/marks", job->dir);
    if (!record || !hosts || hosts->len < 2 || g_mkdir_with_parents(marks, 0777) != 0)
        return true;
    if (shows_progress)
        meter_show(1, "asking which nodes see the output directory");
    const char *marking = batch_submit_marking(job->request, hosts, marks);
    g_autoptr(GPtrArray) names = marking && await_marking(marking) ? rundir_list(marks, "") : NULL;
    g_autoptr(GPtrArray) writers = g_ptr_array_new();
    FOR_EACH (const char, name, names)
        hostlist_add(writers, name);
    if (shows_progress)
        meter_clear();
    rundir_remove(marks);
    g_autoptr(GPtrArray) others = hostlist_without(hosts, writers);
    g_autofree char *list = hostlist_compress(others);
    set_text(record, "cannot_write", list);
    set_text(record, "directory", job->dir);
    if (writers->len)
        rundir_write_json(job->dir, RUNDIR_JOB, record, NULL);
    return writers->len;
}
