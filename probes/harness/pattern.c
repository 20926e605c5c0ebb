#include "probes/harness/pattern.h"

#include "probes/harness/log.h"
#include "probes/harness/process.h"
#include "probes/harness/progress.h"

#include <string.h>

/* The pool's words are the multiples of this, whose bytes all change from each to the next. */
#define STEP UINT64_C(0x9e3779b97f4a7c15)

enum { WORD = sizeof(uint64_t), VECTORS_FROM = 256, WIDEST_FROM = 64 << 10 };

unsigned char *pattern_new(size_t largest)
{
    size_t bytes = largest + (size_t)PATTERN_WINDOWS * PATTERN_STRIDE + WORD;
    unsigned char *pool = process_alloc(bytes);
    pattern_fill(pool, 0, bytes);
    return pool;
}

void pattern_fill(unsigned char *buffer, size_t window, size_t bytes)
{
    uint64_t word = (window / WORD + 1) * STEP;
    size_t at = 0;
    for (; at + WORD <= bytes; at += WORD, word += STEP)
        memcpy(buffer + at, &word, WORD);
    memcpy(buffer + at, &word, bytes - at);
}

/* Compilers make poor code of vectors that are wider than the CPU's, so each width has its own. */
#define DEFINE_DIFFERS(name, width, attribute)                                                     \
    __attribute__((attribute)) static bool name(const unsigned char *actual, size_t window,        \
                                                size_t bytes)                                      \
    {                                                                                              \
        typedef uint64_t Words __attribute__((vector_size(width)));                                \
        enum { LANES = sizeof(Words) / WORD };                                                     \
        Words even;                                                                                \
        for (size_t lane = 0; lane < LANES; lane++)                                                \
            even[lane] = (window / WORD + 1 + lane) * STEP;                                        \
        Words odd = even + LANES * STEP;                                                           \
        Words wrong = {0};                                                                         \
        size_t at = 0;                                                                             \
        for (; at + 2 * sizeof(Words) <= bytes; at += 2 * sizeof(Words)) {                         \
            Words one;                                                                             \
            Words other;                                                                           \
            memcpy(&one, actual + at, sizeof one);                                                 \
            memcpy(&other, actual + at + sizeof one, sizeof other);                                \
            wrong |= (one ^ even) | (other ^ odd);                                                 \
            even += STEP * 2 * LANES;                                                              \
            odd += STEP * 2 * LANES;                                                               \
        }                                                                                          \
        uint64_t any_wrong = 0;                                                                    \
        for (size_t lane = 0; lane < LANES; lane++)                                                \
            any_wrong |= wrong[lane];                                                              \
        Words rest[] = {even, odd};                                                                \
        return any_wrong || memcmp(actual + at, (const unsigned char *)rest, bytes - at) != 0;     \
    }

DEFINE_DIFFERS(differs_portably, 16, )

#ifdef __x86_64__
DEFINE_DIFFERS(differs_by_avx2, 32, target("avx2"))
DEFINE_DIFFERS(differs_by_avx512, 64, target("avx512f"))
#endif

bool pattern_differs(const unsigned char *actual, size_t window, size_t bytes)
{
#ifdef __x86_64__
    /* The widest instructions slow some CPUs for a while, which small messages would show. */
    if (bytes >= WIDEST_FROM && __builtin_cpu_supports("avx512f"))
        return differs_by_avx512(actual, window, bytes);
    if (bytes >= VECTORS_FROM && __builtin_cpu_supports("avx2"))
        return differs_by_avx2(actual, window, bytes);
#endif
    return differs_portably(actual, window, bytes);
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
    record_int(record, "bytes", my_slot->bytes);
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

bool pattern_check(const unsigned char *actual, size_t window, size_t bytes, int peer)
{
    if (!pattern_differs(actual, window, bytes))
        return true;
    /* A pool as large as the message might not fit beside it. */
    unsigned char expected[4096];
    for (size_t at = 0; at < bytes; at += sizeof expected) {
        size_t part = bytes - at < sizeof expected ? bytes - at : sizeof expected;
        pattern_fill(expected, window + at, part);
        if (memcmp(actual + at, expected, part) != 0) {
            pattern_report(actual + at, expected, part, at, peer);
            break;
        }
    }
    return false;
}

void pattern_report_number(const char *what, int64_t actual, int64_t expected, int peer)
{
    Record record;
    if (begin_corruption(&record, what, actual, expected, peer))
        log_write(&record);
}
