#include "collect/logs.h"

#include "collect/absorb.h"
#include "common/fields.h"
#include "common/records.h"
#include "common/rundir.h"
#include "common/words.h"

#include <errno.h>
#include <stdio.h>

/* Twice what a rank writes, for logs that were reformatted on their way. */
enum { MAX_LINE_BYTES = 2 * RECORD_MAX_BYTES };

/* Returns what is wrong with the line, or NULL. */
static const char *read_line(const Run *run, StepLog *step, const char *text, size_t length)
{
    json_error_t error;
    g_autoptr(json_t) record = json_loadb(text, length, 0, &error);
    if (!record)
        return memchr(text, '\0', length) ? "it holds NUL bytes" : "it is cut short, or not JSON";
    if (!*field_text(record, "rec") || field_int_or(record, "seq", -1) < 0)
        return "it is not a log record";
    if (!field_is(record, "run", field_text(run->plan, "run")))
        return "it comes from another run";
    if (field_int(record, "step") != step->id)
        return "it comes from another step";
    if (field_is(record, "rec", REC_START) && field_int(record, "format") > MPIDIAG_FORMAT)
        return "it is of a newer format than this mpidiag reads";
    Rank *rank = step_rank(step, record, "rank");
    if (!rank)
        return "it names a rank that the step does not have";
    absorb_record(step, rank, record);
    return NULL;
}

static void read_file(Run *run, StepLog *step, const char *name)
{
    g_autofree char *relative = g_build_filename(step->dir, name, NULL);
    g_autofree char *path = g_build_filename(run->dir, relative, NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, &error);
    if (!file) {
        run_note_damage(run, (Damage){say("%s", relative), 0, "it cannot be opened", step->id});
        return;
    }
    const char *at = g_mapped_file_get_contents(file);
    const char *end = at ? at + g_mapped_file_get_length(file) : NULL;
    for (int line = 1; at < end; line++) {
        const char *newline = memchr(at, '\n', (size_t)(end - at));
        const char *next = newline ? newline + 1 : end;
        if (next - at >= 3)
            at = skip_bom(at);
        while (at < next && g_ascii_isspace(*at))
            at++;
        const char *problem = at == next ? NULL
                              : next - at > MAX_LINE_BYTES
                                  ? "it is longer than the limit of 64 KiB"
                                  : read_line(run, step, at, (size_t)(next - at));
        /* While a step runs, its last lines can be on their way. */
        if (problem && (newline || step->exit || run->end))
            run_note_damage(run, (Damage){say("%s", relative), line, problem, step->id});
        at = next;
    }
}

/* A record can be lost whole, and it might have been the one that told of a fault. */
static void look_for_gaps(Run *run, const StepLog *step)
{
    FOR_EACH_RANK (rank, step)
        if (rank->ended && rank->records <= rank->highest_sequence)
            run_note_damage(run,
                            (Damage){step->dir, 0,
                                     say("%d of rank %d's records are missing",
                                         rank->highest_sequence - rank->records + 1, rank->rank),
                                     step->id});
}

int logs_count_ranks(const Run *run, const StepLog *step)
{
    g_autoptr(GPtrArray) names = rundir_list(say("%s/%s", run->dir, step->dir), STEPDIR_LOG_SUFFIX);
    gint64 count = 1;
    FOR_EACH (const char, name, names)
        if (g_str_has_prefix(name, "rank-"))
            count = MAX(count, MIN(g_ascii_strtoll(name + 5, NULL, 10), STEP_MAX_RANKS) + 1);
    g_autofree char *first = NULL;
    if (names->len)
        g_file_get_contents(say("%s/%s/%s", run->dir, step->dir, (char *)names->pdata[0]), &first,
                            NULL, NULL);
    const char *size = first ? strstr(first, "\"world_size\":") : NULL;
    if (size)
        count = MAX(count, g_ascii_strtoll(strchr(size, ':') + 1, NULL, 10));
    return (int)MIN(count, STEP_MAX_RANKS);
}

void logs_read(Run *run, StepLog *step)
{
    g_autoptr(GPtrArray) names = rundir_list(say("%s/%s", run->dir, step->dir), STEPDIR_LOG_SUFFIX);
    gint64 damage_before = run->damage_count;
    FOR_EACH (const char, name, names)
        read_file(run, step, name);
    if (run->damage_count == damage_before)
        look_for_gaps(run, step);
}
