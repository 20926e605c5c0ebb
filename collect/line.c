#include "collect/line.h"

#include <stdlib.h>

enum { ARENA_BYTES = 8 << 20, MAX_HEAP_TEXT = 256 << 10 };
enum { MAX_DEPTH = 8, MAX_KEY = 128, MAX_DIGITS = 15 };

struct LineStore {
    GPtrArray *on_heap; /* what jansson parsed */
    size_t heap_text;
    size_t used;
    _Alignas(8) char arena[ARENA_BYTES];
};

static _Thread_local LineStore *filling;

static void *allocate(size_t bytes)
{
    size_t rounded = (bytes + 7) & ~(size_t)7;
    if (!filling)
        return malloc(bytes);
    if (rounded > ARENA_BYTES - filling->used)
        return NULL;
    filling->used += rounded;
    return filling->arena + filling->used - rounded;
}

static void release(void *memory)
{
    if (!filling)
        free(memory);
}

/* Before any thread starts, since jansson keeps both in plain globals. */
__attribute__((constructor)) static void prepare_jansson(void)
{
    json_set_alloc_funcs(allocate, release);
    json_object_seed(0);
}

LineStore *line_store_new(void)
{
    LineStore *store = g_new(LineStore, 1);
    store->on_heap = g_ptr_array_new_with_free_func((GDestroyNotify)json_delete);
    line_store_clear(store);
    return store;
}

bool line_store_is_full(const LineStore *store)
{
    return store->used > ARENA_BYTES - (1 << 20) || store->heap_text > MAX_HEAP_TEXT;
}

void line_store_clear(LineStore *store)
{
    g_ptr_array_set_size(store->on_heap, 0);
    store->heap_text = 0;
    store->used = 0;
}

void line_store_free(LineStore *store)
{
    g_ptr_array_unref(store->on_heap);
    g_free(store);
}

typedef struct {
    const char *at;
    const char *end;
} Cursor;

static bool take(Cursor *cursor, char wanted)
{
    bool there = cursor->at < cursor->end && *cursor->at == wanted;
    cursor->at += there;
    return there;
}

/* Printable ASCII with no escape, after the opening quote. Returns its length, or -1. */
static ptrdiff_t scan_text(Cursor *cursor)
{
    const char *start = cursor->at;
    while (cursor->at < cursor->end && *cursor->at != '"' && *cursor->at != '\\' &&
           (signed char)*cursor->at >= ' ')
        cursor->at++;
    return take(cursor, '"') ? cursor->at - 1 - start : -1;
}

static int scan_digits(Cursor *cursor, guint64 *value)
{
    const char *start = cursor->at;
    for (; cursor->at < cursor->end && (unsigned)(*cursor->at - '0') < 10; cursor->at++)
        *value = *value * 10 + (guint64)(*cursor->at - '0');
    return (int)(cursor->at - start);
}

/* Up to 15 digits are exact in a double, so one division rounds as strtod would. */
static json_t *parse_number(Cursor *cursor)
{
    static const double tens[] = {1,   1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,
                                  1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17};
    const char *start = cursor->at;
    bool negative = take(cursor, '-');
    guint64 digits = 0;
    int whole = scan_digits(cursor, &digits);
    int decimals = take(cursor, '.') ? scan_digits(cursor, &digits) : -1;
    if (!whole || !decimals || (whole > 1 && start[negative] == '0') ||
        whole + MAX(decimals, 0) > 18 || cursor->at == cursor->end)
        return NULL;
    if (decimals < 0)
        return json_integer(negative ? -(json_int_t)digits : (json_int_t)digits);
    if (whole + decimals > MAX_DIGITS)
        return json_loadb(start, (size_t)(cursor->at - start), JSON_DECODE_ANY, NULL);
    return json_real((negative ? -1.0 : 1.0) * ((double)digits / tens[decimals]));
}

static json_t *parse_word(Cursor *cursor, const char *word, json_t *value)
{
    while (*word && take(cursor, *word))
        word++;
    return *word ? NULL : value;
}

static json_t *parse_value(Cursor *cursor, int depth);

static bool parse_member(Cursor *cursor, json_t *object, int depth)
{
    char key[MAX_KEY];
    const char *start = cursor->at;
    ptrdiff_t length = take(cursor, '"') ? scan_text(cursor) : -1;
    if (length < 0 || length >= MAX_KEY || !take(cursor, ':'))
        return false;
    memcpy(key, start + 1, (size_t)length);
    key[length] = '\0';
    return json_object_set_new_nocheck(object, key, parse_value(cursor, depth)) == 0;
}

static json_t *parse_container(Cursor *cursor, char closer, int depth)
{
    json_t *container = closer == '}' ? json_object() : json_array();
    bool valid = depth <= MAX_DEPTH;
    if (take(cursor, closer))
        return container;
    do
        valid = valid &&
                (closer == '}' ? parse_member(cursor, container, depth)
                               : json_array_append_new(container, parse_value(cursor, depth)) == 0);
    while (valid && take(cursor, ','));
    return valid && take(cursor, closer) ? container : NULL;
}

static json_t *parse_value(Cursor *cursor, int depth)
{
    const char *start = cursor->at;
    switch (cursor->at < cursor->end ? *cursor->at : '\0') {
    case '{':
    case '[':
        return parse_container(cursor, *cursor->at++ == '{' ? '}' : ']', depth + 1);
    case '"': {
        cursor->at++;
        ptrdiff_t length = scan_text(cursor);
        return length < 0 ? NULL : json_stringn_nocheck(start + 1, (size_t)length);
    }
    case 't':
        return parse_word(cursor, "true", json_true());
    case 'f':
        return parse_word(cursor, "false", json_false());
    case 'n':
        return parse_word(cursor, "null", json_null());
    default:
        return parse_number(cursor);
    }
}

const json_t *line_parse(LineStore *store, const char *text, size_t length)
{
    Cursor cursor = {text, text + length};
    filling = store;
    json_t *value = length && *text == '{' ? parse_value(&cursor, 0) : NULL;
    filling = NULL;
    take(&cursor, '\n');
    if (value && cursor.at == cursor.end)
        return value;
    value = json_loadb(text, length, 0, NULL);
    if (value) {
        g_ptr_array_add(store->on_heap, value);
        store->heap_text += length;
    }
    return value;
}
