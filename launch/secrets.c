#include "launch/secrets.h"

#include "common/allowlist.h"
#include "common/hostlist.h"
#include "common/words.h"

#include <unistd.h>

#define MASK "***"

/* A name and what it is given: NAME=value, --name value, setenv NAME value, or a header's. */
#define GIVEN                                                                                      \
    "(?<![\\w-])(?|([\\w-]{1,80}+)(?:=|: (?:Bearer |Basic )?)|(--[\\w-]{1,80}+) +(?!-)|setenv "    \
    "+(\\w+) +)"
#define VALUE "(?:'[^']*+'|\"(?:[^\"\\\\]++|\\\\.)*+\"|\\$\\([^)\\n]*+\\)|\\\\.|[^\\s'\";&|\\\\])++"

/* Bounds the time that masking a large output takes. */
enum { MAX_SECRETS = 256 };

static GPtrArray *known;

static void learn_entry(const char *entry)
{
    const char *secret = allowlist_secret_in(entry);
    if (secret && known->len < MAX_SECRETS && !hostlist_contains(known, secret))
        hostlist_add(known, secret);
}

const GPtrArray *secrets_known(void)
{
    if (known)
        return known;
    known = g_ptr_array_new();
    for (char **entry = environ; *entry; entry++)
        learn_entry(*entry);
    return known;
}

/* Where the values lie that the text gives to names like a secret's: start, end, start, end. */
static GArray *find_given(const char *text)
{
    static GRegex *given;
    static GRegex *value;
    if (!given) {
        given = g_regex_new(GIVEN, G_REGEX_RAW, 0, NULL);
        value = g_regex_new(VALUE, G_REGEX_RAW | G_REGEX_ANCHORED, 0, NULL);
    }
    GArray *spans = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GMatchInfo) match = NULL;
    gssize length = (gssize)strlen(text);
    int end = 0;
    for (g_regex_match(given, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        g_autoptr(GMatchInfo) secret = NULL;
        int start = 0;
        g_match_info_fetch_pos(match, 0, NULL, &start);
        if (start < end || !allowlist_is_secret(name) ||
            !g_regex_match_full(value, text, length, start, 0, &secret, NULL))
            continue;
        g_match_info_fetch_pos(secret, 0, NULL, &end);
        g_array_append_vals(spans, (int[]){start, end}, 2);
    }
    return spans;
}

void secrets_learn(const char *script)
{
    secrets_known();
    g_autoptr(GArray) spans = find_given(script);
    for (const int *span = items_begin(spans); span != items_end(spans, sizeof *span); span += 2) {
        g_autofree char *quoted = g_strndup(script + span[0], (gsize)(span[1] - span[0]));
        g_autofree char *value = g_shell_unquote(quoted, NULL);
        if (value && *value != '$')
            learn_entry(say("SECRET=%s", value));
    }
}

static void hide_one(GString *text, const char *secret)
{
    size_t length = strlen(secret);
    const char *end = text->str + text->len;
    const char *from = text->str;
    char *to = text->str;
    /* In place, since every secret is longer than the mask. */
    for (const char *found; (found = memmem(from, (size_t)(end - from), secret, length));) {
        memmove(to, from, (size_t)(found - from));
        to = mempcpy(to + (found - from), MASK, strlen(MASK));
        from = found + length;
    }
    memmove(to, from, (size_t)(end - from));
    g_string_truncate(text, (gsize)(to - text->str + (end - from)));
}

void secrets_hide(GString *text)
{
    FOR_EACH (const char, secret, secrets_known())
        hide_one(text, secret);
}

char *secrets_hide_in_text(const char *text)
{
    static GRegex *login;
    if (!login)
        login = g_regex_new("(?<=://)[^\\s/@]+(?=@)", G_REGEX_RAW, 0, NULL);
    g_autoptr(GString) masked = g_string_new(NULL);
    g_autoptr(GArray) spans = find_given(text);
    int done = 0;
    for (const int *span = items_begin(spans); span != items_end(spans, sizeof *span); span += 2) {
        g_string_append_len(masked, text + done, span[0] - done);
        g_string_append(masked, MASK);
        done = span[1];
    }
    g_string_append(masked, text + done);
    secrets_hide(masked);
    return g_regex_replace_literal(login, masked->str, -1, 0, MASK, 0, NULL);
}

void secrets_hide_in_json(json_t *value)
{
    /* A "secret" such as AUTH_MODE=process must not turn the product's own words into masks. */
    static const char *const own_words[] = {"rec",    "code",    "severity", "state",
                                            "host",   "hosts",   "cause",    "probe",
                                            "result", "summary", "advice",   NULL};
    if (json_is_string(value)) {
        g_autofree char *masked = secrets_hide_in_text(json_string_value(value));
        json_string_set(value, masked);
    }
    for (size_t i = 0; i < json_array_size(value); i++)
        secrets_hide_in_json(json_array_get(value, i));
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach (value, key, member)
        if (!g_strv_contains(own_words, key))
            secrets_hide_in_json(member);
}
