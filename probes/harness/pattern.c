#include "probes/harness/pattern.h"

#include "probes/harness/log.h"
#include "probes/harness/process.h"
#include "probes/harness/progress.h"

#include <string.h>

unsigned char *pattern_new(size_t largest)
{
    size_t words = (largest + (size_t)PATTERN_WINDOWS * PATTERN_STRIDE) / sizeof(uint64_t) + 1;
    uint64_t *pool = process_alloc(words * sizeof *pool);
    uint64_t state = 1;
    for (size_t i = 0; i < words; i++) {
        state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
        pool[i] = state ^ (state >> 32);
    }
    return (unsigned char *)pool;
}

static bool begin_corruption(Record *record, const char *what, int64_t actual, int64_t expected,
                             int peer)
{
    if (!log_begin_fault(record, "corruption", what))
        return false;
    record_text(record, "phase", progress.phase);
    record_text(record, "thread", my_slot->name);
    record_text(record, "call", my_slot->call);
    record_int(record, "iteration", my_slot->iteration);
    record_int(record, "peer", peer);
    record_int(record, "expected", expected);
    record_int(record, "actual", actual);
    return true;
}

void pattern_report(const unsigned char *actual, const unsigned char *expected, size_t bytes,
                    size_t base, int peer)
{
    size_t first = 0;
    int64_t wrong = 0;
    for (size_t at = 0; at < bytes; at++)
        if (actual[at] != expected[at] && wrong++ == 0)
            first = at;
    Record record;
    if (!begin_corruption(&record, "a wrong byte", actual[first], expected[first], peer))
        return;
    record_int(&record, "offset", (int64_t)(base + first));
    record_int(&record, "wrong_bytes", wrong);
    log_write(&record);
}

void pattern_report_number(const char *what, int64_t actual, int64_t expected, int peer)
{
    Record record;
    if (begin_corruption(&record, what, actual, expected, peer))
        log_write(&record);
}
