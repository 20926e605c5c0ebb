#include "launch/argv.h"

#include "common/words.h"

GPtrArray *argv_new(const char *word, ...)
{
    GPtrArray *argv = g_ptr_array_new_with_free_func(g_free);
    va_list words;
    va_start(words, word);
    for (; word; word = va_arg(words, const char *))
        g_ptr_array_add(argv, g_strdup(word));
    va_end(words);
    return argv;
}

void argv_add(GPtrArray *argv, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(argv, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

void argv_add_all(GPtrArray *argv, const char *const *words)
{
    for (; words && *words; words++)
        g_ptr_array_add(argv, g_strdup(*words));
}

const char *const *argv_words(GPtrArray *argv)
{
    /* The terminator stays in the array's spare room, uncounted. */
    g_ptr_array_add(argv, NULL);
    argv->len--;
    return (const char *const *)argv->pdata;
}

char *argv_to_shell(const GPtrArray *argv)
{
    GString *line = g_string_new(NULL);
    FOR_EACH (const char, word, argv) {
        g_autofree char *quoted = shell_word(word);
        g_string_append_printf(line, "%s%s", line->len ? " " : "", quoted);
    }
    return g_string_free(line, FALSE);
}
