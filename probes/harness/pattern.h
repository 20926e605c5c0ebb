/* Payloads whose every byte depends on a key and its position. A payload is a window into one
 * pool, so sending it needs no fill. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PATTERN_WINDOWS = 1021, PATTERN_STRIDE = 64 };

/* A pool for payloads of up to `largest` bytes; the same in every process. Release with free. */
unsigned char *pattern_new(size_t largest);

/* Keys that differ by less than PATTERN_WINDOWS have different windows. */
static inline size_t pattern_window(uint64_t key)
{
    return (size_t)(key % PATTERN_WINDOWS) * PATTERN_STRIDE;
}

/* Writes what that window of a pool would hold. */
void pattern_fill(unsigned char *buffer, size_t window, size_t bytes);

/* As memcmp with that window of the pool, but it works the words out, and so reads half as much. */
bool pattern_differs(const unsigned char *actual, size_t window, size_t bytes);

/* Logs `corruption` at the first of the bytes that differ, of which there is at least one.
 * `base` is the offset of these bytes in their message, and `peer` the rank that sent it. */
void pattern_report(const unsigned char *actual, const unsigned char *expected, size_t bytes,
                    size_t base, int peer);

/* Logs `corruption` unless the bytes are those of that window. Returns whether they are. */
bool pattern_check(const unsigned char *actual, size_t window, size_t bytes, int peer);

/* Logs `corruption` for a number, such as a length or a place in a sequence. */
void pattern_report_number(const char *what, int64_t actual, int64_t expected, int peer);

/* The same, unless the two are equal. Returns whether they are. */
static inline bool pattern_expect(const char *what, int64_t actual, int64_t expected, int peer)
{
    if (actual != expected)
        pattern_report_number(what, actual, expected, peer);
    return actual == expected;
}

/* A number that follows from the key, and is unlike those of its neighbours: SplitMix64. */
static inline uint64_t pattern_mix(uint64_t key)
{
    key = (key + 1) * UINT64_C(0x9e3779b97f4a7c15);
    key = (key ^ key >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    key = (key ^ key >> 27) * UINT64_C(0x94d049bb133111eb);
    return key ^ key >> 31;
}
