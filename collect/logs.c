#include "collect/logs.h"

#include "collect/absorb.h"
#include "collect/line.h"
#include "collect/turns.h"
#include "common/fields.h"
#include "common/records.h"
#include "common/rundir.h"
#include "common/words.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Twice what a rank writes, for logs that were reformatted on their way. */
enum { MAX_LINE_BYTES = 2 * RECORD_MAX_BYTES, BUFFER_BYTES = 4 * MAX_LINE_BYTES };
enum { MAX_DAMAGED_LINES = 10000 };
enum { RANKS_A_BATCH = 16, MAX_LINES_HELD = 20000 };

typedef struct {
    Run *run;
    StepLog *step;
    GPtrArray *names;
    guint files_a_batch;
    int dir;
} Logs;

typedef struct {
    const char *file;
    int number;
    const json_t *record;
    const char *problem;
} Line;

/* One thread. It parses a batch of files beside the others, and changes the run only in turn. */
typedef struct {
    const Logs *logs;
    Turns *turns;
    guint batch;
    LineStore *store;
    GArray *lines;
    char *buffer;
    const char *file;
    int line;
    int damaged_lines;
    bool skipping; /* the rest of a line that is too long */
} Reader;

static const char *problem_of(const Logs *logs, const json_t *record)
{
    if (!*field_text(record, "rec") || field_int_or(record, "seq", -1) < 0)
        return "it is not a log record";
    if (!field_is(record, "run", field_text(logs->run->plan, "run")))
        return "it comes from another run";
    if (field_int(record, "step") != logs->step->id)
        return "it comes from another step";
    if (field_is(record, "rec", REC_START) && field_int(record, "format") > MPIDIAG_FORMAT)
        return "it is of a newer format than this mpidiag reads";
    return step_rank(logs->step, record, "rank") ? NULL
                                                 : "it names a rank that the step does not have";
}

static void hand_in(Reader *reader)
{
    StepLog *step = reader->logs->step;
    turns_await(reader->turns, reader->batch);
    for (guint i = 0; i < reader->lines->len; i++) {
        const Line *line = &g_array_index(reader->lines, Line, i);
        if (line->problem)
            run_note_damage(reader->logs->run, (Damage){say("%s/%s", step->dir, line->file),
                                                        line->number, line->problem, step->id});
        else
            absorb_record(step, step_rank(step, line->record, "rank"), line->record);
    }
    g_array_set_size(reader->lines, 0);
    line_store_clear(reader->store);
}

static void hold(Reader *reader, const json_t *record, const char *problem)
{
    Line line = {reader->file, reader->line, record, problem};
    g_array_append_val(reader->lines, line);
    reader->damaged_lines += problem != NULL;
    if (reader->lines->len >= MAX_LINES_HELD || line_store_is_full(reader->store))
        hand_in(reader);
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
    size_t length = (size_t)(end - at);
    const json_t *record = too_long ? NULL : line_parse(reader->store, at, length);
    const char *problem = record                     ? problem_of(reader->logs, record)
                          : too_long                 ? "it is longer than the limit of 64 KiB"
                          : memchr(at, '\0', length) ? "it holds NUL bytes"
                                                     : "it is cut short, or not JSON";
    /* While a step runs, its last lines can be on their way. */
    if (!problem || whole || too_long || reader->logs->step->exit || reader->logs->run->end)
        hold(reader, record, problem);
}

/* Through one buffer, so that no file's size matters. */
static void read_file(Reader reader, const char *file)
{
    reader.file = file;
    char *buffer = reader.buffer;
    int fd = openat(reader.logs->dir, file, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    ssize_t count = fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? 1 : -1;
    for (size_t held = 0; count > 0 && reader.damaged_lines < MAX_DAMAGED_LINES;) {
        count = read(fd, buffer + held, BUFFER_BYTES - held);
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
        hold(&reader, NULL,
             count < 0 ? "it cannot be read" : "it is no log, so the rest was not read");
    if (fd >= 0)
        close(fd);
}

static void read_batches(Turns *turns, void *shared)
{
    const Logs *logs = shared;
    g_autoptr(LineStore) store = line_store_new();
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(Line));
    g_autofree char *buffer = g_malloc(BUFFER_BYTES);
    Reader reader = {
        .logs = logs, .turns = turns, .store = store, .lines = lines, .buffer = buffer};
    while (turns_take(turns, &reader.batch)) {
        guint first = reader.batch * logs->files_a_batch;
        for (guint i = first; i < MIN(first + logs->files_a_batch, logs->names->len); i++)
            read_file(reader, logs->names->pdata[i]);
        hand_in(&reader);
        turns_finish(turns);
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
    guint files_a_batch =
        1 + RANKS_A_BATCH * names->len / MAX(names->len + 1, (guint)step->rank_count);
    Logs logs = {run, step, names, files_a_batch, dir};
    turns_run((names->len + files_a_batch - 1) / files_a_batch, read_batches, &logs);
    if (dir >= 0)
        close(dir);
    if (run->damage_count == damage_before)
        look_for_gaps(run, step);
}
