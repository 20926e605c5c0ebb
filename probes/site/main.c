/* Runs the site's own checks, one after the other, as SITE_CHECKS_VARIABLE lists them. With
 * "only=NAME" it runs just that one. */
#include "probes/harness/job.h"
#include "probes/harness/log.h"
#include "probes/harness/process.h"
#include "probes/harness/progress.h"
#include "probes/site/command.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { KEPT_OUTPUT_BYTES = 2000 };

static void record_metrics(Record *record, char *output)
{
    record_open_object(record, "metrics");
    int count = 0;
    for (char *line; count < MAX_SITE_METRICS && (line = strsep(&output, "\r\n"));) {
        char word[8];
        char name[64];
        int at = 0;
        if (sscanf(line, " %7s %63[A-Za-z0-9_./-]%n", word, name, &at) != 2 ||
            strcasecmp(word, "metric") != 0 || !strchr(" \t", line[at]))
            continue;
        char *end = NULL;
        double value = strtod(line + at, &end);
        if (end == line + at || !strchr(" \t", *end) || !isfinite(value))
            continue;
        /* As text, which keeps its size, however large or small. */
        *end = '\0';
        record_text(record, name, line + at + strspn(line + at, " \t"));
        count++;
    }
    record_close(record);
}

/* Its lines, with NULL after the last. The checks themselves do not get the variable. */
static char **take_lines(const char *variable, int *count)
{
    const char *given = getenv(variable);
    char *text = strdup(given ? given : "");
    char **lines = process_alloc((text ? strlen(text) + 1 : 1) * sizeof *lines);
    unsetenv(variable);
    for (*count = 0; text && *text; ++*count)
        lines[*count] = strsep(&text, "\n");
    return lines;
}

static void mask(char *output, char *const *secrets)
{
    for (; *secrets; secrets++)
        for (char *at = output; strlen(*secrets) > 3 && (at = strstr(at, *secrets)); at++)
            memset(at, '*', strlen(*secrets));
}

static bool is_exempt(const char *check)
{
    char path[PATH_MAX];
    char own[512];
    char line[sizeof own];
    snprintf(path, sizeof path, "%s/" SITE_EXEMPTIONS_FILE, job.dir);
    snprintf(own, sizeof own, "%s %s\n", check, job.node);
    FILE *file = fopen(path, "re");
    bool found = false;
    while (file && !found && fgets(line, sizeof line, file))
        found = strcmp(line, own) == 0;
    if (file)
        fclose(file);
    return found;
}

static void run_check(const char *name, double timeout, char *const *argv, char *const *secrets)
{
    progress_phase(name, false);
    progress_call(argv[0], NO_PEER, 0);
    CommandResult result = command_run(argv, timeout);
    size_t cut = result.length > KEPT_OUTPUT_BYTES ? result.length - KEPT_OUTPUT_BYTES : 0;
    bool started = strcmp(result.how, SITE_UNSTARTED) != 0;
    Record record;
    log_begin(&record, "site");
    record_text(&record, "check", name);
    record_text(&record, "program", argv[0]);
    record_text(&record, "how", result.how);
    record_int(&record, "number", result.number);
    record_real(&record, "seconds", result.seconds);
    mask(result.output, secrets);
    if (!started)
        record_text(&record, "output", strerror(result.number));
    else if (strcmp(result.how, SITE_EXITED) != 0 || result.number)
        record_text(&record, "output", result.output + cut);
    record_metrics(&record, result.output);
    log_write(&record);
}

int main(int argc, char **argv)
{
    (void)argc;
    int total = 0;
    char **secrets = take_lines(SITE_MASKED_VARIABLE, &total);
    char **lines = take_lines(SITE_CHECKS_VARIABLE, &total);
    process_start(argv, "site", NULL, command_end_all);
    for (int at = 0, count = 0; at + 3 < total; at += 3 + count) {
        count = (int)strtol(lines[at + 2], NULL, 10);
        if (count < 1 || count > total - at - 3)
            break;
        char **words = process_alloc(((size_t)count + 1) * sizeof *words);
        memcpy(words, lines + at + 3, (size_t)count * sizeof *words);
        if (strcmp(job_text("only", lines[at]), lines[at]) == 0 && !is_exempt(lines[at]))
            run_check(lines[at], strtod(lines[at + 1], NULL), words, secrets);
        free(words);
    }
    process_finish();
    return 0;
}
