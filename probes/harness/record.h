/* Builds one line of JSON in a fixed buffer. It neither allocates nor takes a lock, so it works
 * in a signal handler and in a wedged process. The line is valid JSON whatever is put in: once a
 * value does not fit, it and all later values are left out, and the line says "cut":true. */
#pragma once

#include "common/histogram.h"
#include "common/records.h"

#include <stdbool.h>
#include <stddef.h>

enum { RECORD_MAX_DEPTH = 6, RECORD_MAX_TEXT = 2048 };

typedef struct {
    size_t length;
    int depth;
    int dropped_depth; /* containers opened after the cut */
    bool cut;
    char closers[RECORD_MAX_DEPTH];
    char text[RECORD_MAX_BYTES];
} Record;

void record_init(Record *record);

/* Inside an array, `key` is NULL. */
void record_int(Record *record, const char *key, int64_t value);
void record_flag(Record *record, const char *key, bool value);

/* Six decimals; null where the value is not finite or past 9e12. */
void record_real(Record *record, const char *key, double value);

/* Up to RECORD_MAX_TEXT bytes of it. Bytes that are not UTF-8 become U+FFFD; NULL gives null. */
void record_text(Record *record, const char *key, const char *text);

/* An array of bucket, count, bucket, count, ... for the buckets in use. */
void record_histogram(Record *record, const char *key, const Histogram *histogram);

void record_open_object(Record *record, const char *key);
void record_open_array(Record *record, const char *key);
void record_close(Record *record);

/* Closes what is open and ends the line, which is then `length` bytes of `text`. */
void record_finish(Record *record);
