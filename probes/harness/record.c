#include "probes/harness/record.h"

#include <string.h>

/* Kept free for closing brackets, the "cut" mark and the newline. */
enum { ROOM = RECORD_MAX_BYTES - 32 };

static void put_bytes(Record *record, const char *bytes, size_t count)
{
    if (record->cut || record->length + count > ROOM) {
        record->cut = true;
        return;
    }
    memcpy(record->text + record->length, bytes, count);
    record->length += count;
}

static void put(Record *record, const char *text)
{
    put_bytes(record, text, strlen(text));
}

static void put_digits(Record *record, uint64_t value, int least)
{
    char digits[20];
    size_t at = sizeof digits;
    for (; value > 0 || least > 0; value /= 10, least--)
        digits[--at] = (char)('0' + value % 10);
    put_bytes(record, digits + at, sizeof digits - at);
}

/* The length of the well-formed UTF-8 sequence of two or more bytes at `at`, or 0. */
static size_t sequence_length(const unsigned char *at)
{
    if (at[0] < 0xc2 || at[0] > 0xf4)
        return 0;
    size_t length = at[0] < 0xe0 ? 2 : at[0] < 0xf0 ? 3 : 4;
    int lowest = at[0] == 0xe0 ? 0xa0 : at[0] == 0xf0 ? 0x90 : 0x80;
    int highest = at[0] == 0xed ? 0x9f : at[0] == 0xf4 ? 0x8f : 0xbf;
    if (at[1] < lowest || at[1] > highest)
        return 0;
    for (size_t i = 2; i < length; i++)
        if ((at[i] & 0xc0) != 0x80)
            return 0;
    return length;
}

static void put_quoted(Record *record, const char *text)
{
    static const char hex[] = "0123456789abcdef";
    put(record, "\"");
    for (size_t at = 0, length = 0; text[at] && at < RECORD_MAX_TEXT; at += length ? length : 1) {
        unsigned char byte = (unsigned char)text[at];
        length = byte < 0x80 ? 1 : sequence_length((const unsigned char *)text + at);
        if (length == 0)
            put(record, "\\ufffd");
        else if (byte < 0x20)
            put_bytes(record, (char[]){'\\', 'u', '0', '0', hex[byte >> 4], hex[byte & 15]}, 6);
        else if (byte == '"' || byte == '\\')
            put_bytes(record, (char[]){'\\', text[at]}, 2);
        else
            put_bytes(record, text + at, length);
    }
    put(record, "\"");
}

/* Returns where the value starts, for end_value. */
static size_t begin_value(Record *record, const char *key)
{
    size_t start = record->length;
    char last = record->text[start - 1];
    if (last != '{' && last != '[')
        put(record, ",");
    if (key) {
        put_quoted(record, key);
        put(record, ":");
    }
    return start;
}

static void end_value(Record *record, size_t start)
{
    if (record->cut)
        record->length = start;
}

void record_init(Record *record)
{
    record->text[0] = '{';
    record->length = 1;
    record->depth = 0;
    record->dropped_depth = 0;
    record->cut = false;
}

void record_int(Record *record, const char *key, int64_t value)
{
    size_t start = begin_value(record, key);
    put(record, value < 0 ? "-" : "");
    put_digits(record, value < 0 ? 0 - (uint64_t)value : (uint64_t)value, 1);
    end_value(record, start);
}

void record_flag(Record *record, const char *key, bool value)
{
    size_t start = begin_value(record, key);
    put(record, value ? "true" : "false");
    end_value(record, start);
}

void record_real(Record *record, const char *key, double value)
{
    size_t start = begin_value(record, key);
    double size = value < 0 ? -value : value;
    if (size < 9e12) {
        uint64_t millionths = (uint64_t)(size * 1e6 + 0.5);
        uint64_t fraction = millionths % 1000000;
        int decimals = 6;
        for (; decimals > 1 && fraction % 10 == 0; decimals--)
            fraction /= 10;
        put(record, value < 0 ? "-" : "");
        put_digits(record, millionths / 1000000, 1);
        put(record, ".");
        put_digits(record, fraction, decimals);
    } else {
        put(record, "null");
    }
    end_value(record, start);
}

void record_text(Record *record, const char *key, const char *text)
{
    size_t start = begin_value(record, key);
    if (text)
        put_quoted(record, text);
    else
        put(record, "null");
    end_value(record, start);
}

static void open_container(Record *record, const char *key, const char *opener, char closer)
{
    record->cut |= record->depth == RECORD_MAX_DEPTH;
    size_t start = begin_value(record, key);
    put(record, opener);
    end_value(record, start);
    if (record->cut)
        record->dropped_depth++;
    else
        record->closers[record->depth++] = closer;
}

void record_open_object(Record *record, const char *key)
{
    open_container(record, key, "{", '}');
}

void record_open_array(Record *record, const char *key)
{
    open_container(record, key, "[", ']');
}

void record_close(Record *record)
{
    if (record->dropped_depth > 0)
        record->dropped_depth--;
    else if (record->depth > 0)
        record->text[record->length++] = record->closers[--record->depth];
}

void record_histogram(Record *record, const char *key, const Histogram *histogram)
{
    record_open_array(record, key);
    for (int bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
        if (histogram->counts[bucket]) {
            record_int(record, NULL, bucket);
            record_int(record, NULL, (int64_t)histogram->counts[bucket]);
        }
    }
    record_close(record);
}

void record_finish(Record *record)
{
    while (record->depth > 0)
        record_close(record);
    const char *ending = "}\n";
    if (record->cut)
        ending = record->length > 1 ? ",\"cut\":true}\n" : "\"cut\":true}\n";
    memcpy(record->text + record->length, ending, strlen(ending) + 1);
    record->length += strlen(ending);
}
