#include "launch/outdir.h"

#include "common/fields.h"
#include "common/records.h"
#include "common/rundir.h"
#include "common/settings.h"
#include "common/words.h"
#include "launch/context.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

const char *outdir_name_in(const char *parent)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *stamp = g_date_time_format(now, "%Y%m%d-%H%M%S");
    return say("%s/mpidiag-%s-%04x", parent, stamp, g_random_int() & 0xffff);
}

const char *outdir_name(const char *wanted)
{
    g_autofree char *here = g_get_current_dir();
    if (!wanted)
        return outdir_name_in(here);
    return g_path_is_absolute(wanted) ? say("%s", wanted) : say("%s/%s", here, wanted);
}

/* Any backslash makes SLURM leave every % alone, and drop each backslash that is not doubled. */
const char *outdir_as_pattern(const char *dir)
{
    const char *special = strchr(dir, '\\') ? "\\" : "%";
    g_auto(GStrv) parts = g_strsplit(dir, special, -1);
    g_autofree char *pattern = g_strjoinv(say("%s%s", special, special), parts);
    return intern(pattern);
}

bool outdir_is_free(const char *dir, GError **error)
{
    static const char *const nothing[] = {NULL};
    bool reserved_for_us = same(g_getenv(OUTDIR_RESERVED_VARIABLE), dir);
    if (rundir_has(dir, RUNDIR_PLAN) || (!reserved_for_us && rundir_has(dir, RUNDIR_JOB)))
        return FAIL(error, "%s already holds a run; choose another --out", dir);
    /* submit has looked already, and the site's set-up may have added files since. */
    const char *foreign = reserved_for_us ? NULL : rundir_find_foreign(dir, nothing);
    return !foreign ||
           FAIL(error, "%s is not empty (it holds %s); choose a new or empty --out", dir, foreign);
}

bool outdir_claim(const char *dir, const char *marker, GError **error)
{
    if (!outdir_is_free(dir, error))
        return false;
    int fd = -1;
    if (g_mkdir_with_parents(dir, 0777) == 0)
        fd = open(say("%s/%s", dir, marker), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return FAIL(error, "cannot write to %s: %s; choose another --out", dir, g_strerror(errno));
    close(fd);
    return true;
}

json_t *outdir_new_plan(const char *run, const char *job, const char *hosts, const json_t *settings)
{
    g_autofree char *now = timestamp_now();
    json_t *plan = json_pack("{si ss ss ss}", "format", MPIDIAG_FORMAT, "version", MPIDIAG_VERSION,
                             "run", run, "started", now);
    set_text(plan, "job", job);
    set_text(plan, "hosts", hosts);
    json_object_set_new(plan, "context", context_describe());
    json_object_set_new(plan, "settings", settings_to_store(settings));
    return plan;
}
