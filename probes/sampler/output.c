#include "probes/sampler/output.h"

#include "probes/sampler/discover.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_TEXT = 240 };

const char *output_host(void)
{
    const char *host = getenv("SLURMD_NODENAME");
    return host ? host : "localhost";
}

Record *output_begin(const char *kind)
{
    static Record record;
    record_init(&record);
    record_text(&record, "rec", kind);
    record_text(&record, "host", output_host());
    return &record;
}

void output_text(Record *record, const char *key, const char *text)
{
    char cut[MAX_TEXT + 1];
    snprintf(cut, sizeof cut, "%.*s", MAX_TEXT, discover_is_secret(text) ? "***" : text);
    if (*cut)
        record_text(record, key, cut);
}

void output_end(Record *record)
{
    record_finish(record);
    if (write(STDOUT_FILENO, record->text, record->length) < 0)
        _exit(EXIT_FAILURE);
}
