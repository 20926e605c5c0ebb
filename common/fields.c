#include "common/fields.h"

#include "common/words.h"

#include <math.h>

const char *field_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

gint64 field_int(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

double field_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

bool field_flag(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_true(value);
}

bool field_is(const json_t *object, const char *key, const char *text)
{
    return same(field_text(object, key), text);
}

int field_int_or(const json_t *object, const char *key, int missing)
{
    const json_t *value = json_object_get(object, key);
    if (!json_is_integer(value))
        return missing;
    return (int)CLAMP(json_integer_value(value), G_MININT, G_MAXINT);
}

json_t *text_value(const char *text)
{
    if (!text)
        return json_null();
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

json_t *text_array(const GPtrArray *texts)
{
    json_t *array = json_array();
    FOR_EACH (const char, text, texts)
        json_array_append_new(array, text_value(text));
    return array;
}

void set_text(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, text_value(text));
}

void set_int(json_t *object, const char *key, gint64 value)
{
    json_object_set_new(object, key, json_integer(value));
}

void set_flag(json_t *object, const char *key, bool value)
{
    json_object_set_new(object, key, json_boolean(value));
}

void set_number(json_t *object, const char *key, double value)
{
    json_object_set_new(object, key, isfinite(value) ? json_real(value) : json_null());
}

json_t *child_array(json_t *object, const char *key)
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, json_array());
    return json_object_get(object, key);
}

json_t *child_object(json_t *object, const char *key)
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

GPtrArray *interned_texts(const json_t *array)
{
    GPtrArray *texts = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(array); i++)
        if (json_is_string(json_array_get(array, i)))
            g_ptr_array_add(texts, (gpointer)intern(json_string_value(json_array_get(array, i))));
    return texts;
}

const char *say_value(const json_t *value)
{
    if (!value || json_is_null(value))
        return intern("unset");
    g_autofree char *text =
        json_is_string(value)
            ? g_strdup(json_string_value(value))
            : json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(9));
    return intern(text);
}

const char *say_command(const json_t *words)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(words); i++) {
        g_autofree char *word = shell_word(say_value(json_array_get(words, i)));
        g_string_append_printf(line, "%s%s", i ? " " : "", word);
    }
    return intern(line->str);
}

static int append_bytes(const char *bytes, size_t count, void *out)
{
    g_string_append_len(out, bytes, (gssize)count);
    return 0;
}

void append_json(GString *out, const json_t *value)
{
    json_dump_callback(value, append_bytes, out, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    g_string_append_c(out, '\n');
}
