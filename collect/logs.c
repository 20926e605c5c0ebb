#include "collect/logs.h"

#include "collect/absorb.h"
#include "collect/line.h"
#include "common/fields.h"
#include "common/records.h"
#include "common/rundir.h"
#include "common/words.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Twice what a rank writes, for logs that were reformatted on their way. */
enum { MAX_LINE_BYTES = 2 * RECORD_MAX_BYTES };
enum { MAX_DAMAGED_LINES = 10000 };

/* Returns what is wrong with the line, or NULL. */
static const char *read_line(const Run *run, StepLog *step, const char *text, size_t length)
{
    const json_t *record = line_parse(text, length);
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

typedef struct {
    Run *run;
    StepLog *step;
    const char *name;
    int line;
    bool skipping; /* the rest of a line that is too long */
} Reader;

static void note(const Reader *reader, const char *problem)
{
    run_note_damage(reader->run, (Damage){say("%s/%s", reader->step->dir, reader->name),
                                          reader->line, problem, reader->step->id});
}

static void take_line(Reader *reader, const char *at, const char *end)
{
    bool whole = end[-1] == '\n';
    bool too_long = end - at > MAX_LINE_BYTES;
    bool skipped = reader->skipping;
    reader->skipping = !whole;
    reader->line += !skipped;
    at = end - at >= 3 ? skip_bom(at) : at;
    while (at < end && g_ascii_isspace(*at))
        at++;
    if (skipped || at == end)
        return;
    const char *problem = too_long ? "it is longer than the limit of 64 KiB"
                                   : read_line(reader->run, reader->step, at, (size_t)(end - at));
    /* While a step runs, its last lines can be on their way. */
    if (problem && (whole || too_long || reader->step->exit || reader->run->end))
        note(reader, problem);
}

/* Through one buffer, so that no file's size matters. */
static void read_file(Reader reader, int dir)
{
    static char buffer[4 * MAX_LINE_BYTES];
    int fd = openat(dir, reader.name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    ssize_t count = fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? 1 : -1;
    gint64 damage_before = reader.run->damage_count;
    for (size_t held = 0;
         count > 0 && reader.run->damage_count - damage_before < MAX_DAMAGED_LINES;) {
        count = read(fd, buffer + held, sizeof buffer - held);
        const char *at = buffer;
        const char *end = buffer + held + MAX(count, 0);
        for (const char *newline; (newline = memchr(at, '\n', (size_t)(end - at)));
             at = newline + 1)
            take_line(&reader, at, newline + 1);
        if (at < end && (count == 0 || end - at > MAX_LINE_BYTES)) {
            take_line(&reader, at, end);
            at = end;
        }
        held = (size_t)(end - at);
        memmove(buffer, at, held);
    }
    if (count != 0)
        note(&reader, count < 0 ? "it cannot be read" : "it is no log, so the rest was not read");
    if (fd >= 0)
        close(fd);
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
    g_autofree char *first =
        names->len ? rundir_read_text(say("%s/%s", run->dir, step->dir), names->pdata[0]) : NULL;
    const char *size = first ? strstr(first, "\"world_size\":") : NULL;
    if (size)
        count = MAX(count, g_ascii_strtoll(strchr(size, ':') + 1, NULL, 10));
    return (int)MIN(count, STEP_MAX_RANKS);
}

void logs_read(Run *run, StepLog *step)
{
    g_autoptr(GPtrArray) names = rundir_list(say("%s/%s", run->dir, step->dir), STEPDIR_LOG_SUFFIX);
    gint64 damage_before = run->damage_count;
    int dir = open(say("%s/%s", run->dir, step->dir), O_RDONLY | O_CLOEXEC | O_DIRECTORY);
    FOR_EACH (const char, name, names)
        read_file((Reader){.run = run, .step = step, .name = name}, dir);
    if (dir >= 0)
        close(dir);
    if (run->damage_count == damage_before)
        look_for_gaps(run, step);
}
