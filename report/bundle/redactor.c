#include "report/bundle/redactor.h"

#include "common/fields.h"
#include "common/hostlist.h"
#include "common/rundir.h"
#include "common/words.h"

#include <arpa/inet.h>
#include <stdlib.h>

/* A name that is also an everyday word is replaced only where the text says what it names. */
#define EVERYDAY_WORDS                                                                             \
    " admin all batch big build cluster compute cpu debug default dev devel fast general gpu "     \
    "high "                                                                                        \
    "home host interactive lab large linux local localhost login long low main master mpi "        \
    "mpidiag node none normal "                                                                    \
    "parallel pass production public root run serial server shared short slurm small standard "    \
    "switch system "                                                                               \
    "test top user users work "
#define NAMING_CONTEXT                                                                             \
    "(?i)((partition|account|cluster|user|host|node)(_?name)?[\"':= ]+(value=\")?|\\s-[pAMw] "     \
    "*|/(home|users)/)$"

#define PART "[A-Za-z0-9]+"
#define RANGE "\\[\\d[\\d,-]*\\]"
#define HEX "[[:xdigit:]]"
#define MAC "(?:" HEX "{2}:){5,19}" HEX "{2}|(?:" HEX "{4}:){3}" HEX "{4}(?!:)|enx" HEX "{12}"
/* Not a version, as in libfabric/1.15.2.0. */
#define IPV4 "(?<!\\d\\.)(?!(?<=[A-Za-z][/-])\\d\\.)\\d{1,3}(?:\\.\\d{1,3}){3}(?!\\.?\\d)"
#define IPV6 "(?:" HEX "{0,4}:){2,7}(?:" HEX "{1,4}|(?<=::))(?!\\.\\d)"
#define LIST "[A-Za-z][\\w.-]{0,255}+" RANGE "(?:[\\w-]|" RANGE ")*+"
#define WORD PART "(?:[-_.]" PART "){0,15}"
#define TOKENS                                                                                     \
    "(?<![A-Za-z0-9])(?:(" MAC ")|(" IPV4 "|" IPV6 ")|(" LIST ")|(" WORD "))(?![A-Za-z0-9])"

struct Redactor {
    json_t *mapping;
    json_t *counts;        /* by kind */
    GHashTable *stand_ins; /* by lower-case name */
    GHashTable *skeletons; /* host names with # for their numbers: others like them are hosts too */
    GPtrArray *homes;
    GRegex *tokens;
    GRegex *naming_context;
    GRegex *serial_numbers;
};

Redactor *redactor_new(void)
{
    Redactor *redactor = g_new(Redactor, 1);
    *redactor =
        (Redactor){json_object(),
                   json_object(),
                   g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                   g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                   g_ptr_array_new(),
                   g_regex_new(TOKENS, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL),
                   g_regex_new(NAMING_CONTEXT, G_REGEX_RAW, 0, NULL),
                   g_regex_new("<info name=\"[^\"]*(Serial|UUID|AssetTag|GUID|Cgroup)[^>]*>",
                               G_REGEX_RAW, 0, NULL)};
    return redactor;
}

void redactor_free(Redactor *redactor)
{
    json_decref(redactor->mapping);
    json_decref(redactor->counts);
    g_hash_table_unref(redactor->stand_ins);
    g_hash_table_unref(redactor->skeletons);
    g_ptr_array_unref(redactor->homes);
    g_regex_unref(redactor->tokens);
    g_regex_unref(redactor->naming_context);
    g_regex_unref(redactor->serial_numbers);
    g_free(redactor);
}

static char *skeleton_of(const char *name)
{
    GString *skeleton = g_string_new(NULL);
    for (const char *at = name; *at; at++)
        if (!g_ascii_isdigit(*at) || !g_ascii_isdigit(at[1]))
            g_string_append_c(skeleton, g_ascii_isdigit(*at) ? '#' : g_ascii_tolower(*at));
    return g_string_free(skeleton, FALSE);
}

static const char *known_stand_in(const Redactor *redactor, const char *name)
{
    g_autofree char *key = g_ascii_strdown(name, -1);
    return g_hash_table_lookup(redactor->stand_ins, key);
}

static const char *stand_in_for(Redactor *redactor, const char *kind, const char *name)
{
    const char *stand_in = known_stand_in(redactor, name);
    if (stand_in)
        return stand_in;
    int n = field_int_or(redactor->counts, kind, 0) + 1;
    set_int(redactor->counts, kind, n);
    /* Addresses come from ranges that are set aside for tests and documents. */
    stand_in = same(kind, "ipv4")   ? say("198.%d.%d.%d", 18 + n / 65536, n / 256 % 256, n % 256)
               : same(kind, "ipv6") ? say("2001:db8::%x:%x", n / 65536, n % 65536)
               : same(kind, "mac")
                   ? say("00:00:5e:%02x:%02x:%02x", n / 65536, n / 256 % 256, n % 256)
                   : say("%s%d", kind, n);
    g_hash_table_insert(redactor->stand_ins, g_ascii_strdown(name, -1), (gpointer)stand_in);
    set_text(redactor->mapping, name, stand_in);
    return stand_in;
}

void redactor_add(Redactor *redactor, const char *kind, const char *name)
{
    if (!*name || g_hostname_is_ip_address(name))
        return;
    bool is_host = same(kind, "host");
    const char *dot = is_host ? strchr(name, '.') : NULL;
    const char *bare = dot ? say("%.*s", (int)(dot - name), name) : name;
    stand_in_for(redactor, kind, bare);
    if (dot && dot[1])
        stand_in_for(redactor, "domain", dot + 1);
    g_autofree char *skeleton = skeleton_of(bare);
    if (is_host && strlen(skeleton) > 3 && strchr(skeleton, '#'))
        g_hash_table_add(redactor->skeletons, g_steal_pointer(&skeleton));
}

void redactor_add_home(Redactor *redactor, const char *path)
{
    if (strlen(path) > 1 && !json_object_get(redactor->mapping, path)) {
        stand_in_for(redactor, "/home/user", path);
        g_ptr_array_add(redactor->homes, (gpointer)intern(path));
    }
}

static const char *stand_in_if_name(Redactor *redactor, const char *token)
{
    const char *stand_in = known_stand_in(redactor, token);
    g_autofree char *skeleton = stand_in ? NULL : skeleton_of(token);
    return skeleton && g_hash_table_contains(redactor->skeletons, skeleton)
               ? stand_in_for(redactor, "host", token)
               : stand_in;
}

static bool is_meant_as_name(const Redactor *redactor, const char *token, const GString *before)
{
    g_autofree char *lower = g_ascii_strdown(token, -1);
    return !strstr(EVERYDAY_WORDS, say(" %s ", lower)) ||
           g_regex_match(redactor->naming_context, before->str + before->len - MIN(before->len, 32),
                         0, NULL);
}

/* Also before the name of another network, as in n3ib0. */
static bool ends_name(const char *word, size_t at)
{
    return !g_ascii_isalnum(word[at]) ||
           (g_ascii_isdigit(word[at - 1]) && !g_ascii_isdigit(word[at]) &&
            g_regex_match_simple("^(ib|eth|opa|hsn|bmc|ipmi)\\d*\\b", word + at, G_REGEX_RAW, 0));
}

/* Names can hold dashes and dots, and stand inside longer words: the longest from each part on. */
static void replace_in_word(Redactor *redactor, const char *word, GString *out)
{
    while (*word) {
        size_t length = strlen(word);
        const char *stand_in = NULL;
        for (size_t end = length; end > 0 && !stand_in; end--) {
            if (!ends_name(word, end))
                continue;
            g_autofree char *token = g_strndup(word, length = end);
            stand_in = stand_in_if_name(redactor, token);
            stand_in = stand_in && is_meant_as_name(redactor, token, out) ? stand_in : NULL;
        }
        g_string_append_len(out, stand_in ? stand_in : word, stand_in ? -1 : (gssize)length);
        word += length;
        if (stand_in && g_str_has_prefix(stand_in, "host") &&
            g_regex_match_simple("^(\\.[a-z][\\w-]*)+\\.(?!jsonl?$|txt$|out$|log$)[a-z]{2,}$", word,
                                 G_REGEX_RAW, 0))
            stand_in_for(redactor, "domain", word + 1);
        if (*word && !g_ascii_isalnum(*word))
            g_string_append_c(out, *word++);
    }
}

static void replace_list(Redactor *redactor, const char *list, GString *out)
{
    g_autoptr(GPtrArray) hosts = hostlist_expand(list, NULL);
    g_autoptr(GString) name = g_string_new(NULL);
    bool any = false;
    for (guint i = 0; hosts && i < hosts->len; i++) {
        replace_in_word(redactor, hosts->pdata[i], g_string_truncate(name, 0));
        any |= !same(name->str, hosts->pdata[i]);
    }
    if (!any) {
        g_autofree char *stem = g_strndup(list, strcspn(list, "["));
        replace_in_word(redactor, stem, out);
        g_string_append(out, list + strlen(stem));
        return;
    }
    /* Whatever shares a list with a host is one too. */
    for (guint i = 0; i < hosts->len; i++) {
        replace_in_word(redactor, hosts->pdata[i], g_string_truncate(name, 0));
        hosts->pdata[i] =
            (gpointer)(same(name->str, hosts->pdata[i]) ? stand_in_for(redactor, "host", name->str)
                                                        : intern(name->str));
    }
    g_autofree char *text = hostlist_compress(hosts);
    g_string_append(out, text);
}

static const char *replace_address(Redactor *redactor, const char *text, bool mac)
{
    unsigned char bytes[16];
    bool v4 = inet_pton(AF_INET, text, bytes) == 1;
    bool says_nothing = (v4 && (bytes[0] == 0 || bytes[0] == 127 || bytes[0] == 255)) ||
                        !text[strspn(text, "0:")] || !text[strspn(text, "f:")] || strlen(text) < 6;
    if (says_nothing || !(mac || v4 || inet_pton(AF_INET6, text, bytes) == 1))
        return text;
    return stand_in_for(redactor, mac ? "mac" : v4 ? "ipv4" : "ipv6", text);
}

static gboolean replace_token(const GMatchInfo *match, GString *out, gpointer redactor)
{
    g_auto(GStrv) groups = g_match_info_fetch_all(match); /* up to the one that matched */
    guint which = g_strv_length(groups) - 1;
    if (which <= 2)
        g_string_append(out, replace_address(redactor, groups[0], which == 1));
    else if (which == 3)
        replace_list(redactor, groups[0], out);
    else
        replace_in_word(redactor, groups[0], out);
    return FALSE;
}

char *redactor_text(Redactor *redactor, const char *text, gssize length)
{
    char *result = g_utf8_make_valid(text, length);
    FOR_EACH (const char, home, redactor->homes) {
        if (!strstr(result, home))
            continue;
        g_autofree char *literal = g_regex_escape_string(home, -1);
        g_autoptr(GRegex) path =
            g_regex_new(say("%s(?![A-Za-z0-9])", literal), G_REGEX_RAW, 0, NULL);
        g_autofree char *before = result;
        result =
            g_regex_replace_literal(path, before, -1, 0, known_stand_in(redactor, home), 0, NULL);
    }
    g_autofree char *with_homes = result;
    g_autofree char *bare =
        g_regex_replace_literal(redactor->serial_numbers, with_homes, -1, 0, "", 0, NULL);
    return g_regex_replace_eval(redactor->tokens, bare, -1, 0, 0, replace_token, redactor, NULL);
}

static json_t *redact_string(Redactor *redactor, const char *key, const char *text)
{
    static const char naming[] = " host hosts slurm_node driver_node lost_hosts submit_host user "
                                 "account partition cluster switch a b ";
    static const char vocabulary[] =
        " rec run probe probes kind code why bind result status severity verdict state type "
        "kernel firmware version library started ended_by topology variant ";
    const char *spaced = say(" %s ", key);
    if (strstr(vocabulary, spaced))
        return json_string(text);
    const char *stand_in = strstr(naming, spaced) ? known_stand_in(redactor, text) : NULL;
    g_autofree char *replaced = stand_in ? NULL : redactor_text(redactor, text, -1);
    return json_string(stand_in ? stand_in : replaced);
}

static json_t *redact_value(Redactor *redactor, const char *key, json_t *value)
{
    if (json_is_string(value))
        return redact_string(redactor, key, json_string_value(value));
    json_t *copy = json_is_object(value)  ? json_object()
                   : json_is_array(value) ? json_array()
                                          : json_incref(value);
    for (size_t i = 0; i < json_array_size(value); i++)
        json_array_append_new(copy, redact_value(redactor, key, json_array_get(value, i)));
    const char *name = NULL;
    json_t *item = NULL;
    json_object_foreach (value, name, item) {
        /* Only these objects are keyed by data. */
        g_autofree char *new_name = same(key, "sources") || same(key, "nodes") || same(key, "bytes")
                                        ? redactor_text(redactor, name, -1)
                                        : g_strdup(name);
        json_object_set_new(copy, new_name, redact_value(redactor, name, item));
    }
    return copy;
}

/* What does not parse stays as unreadable as it was. */
static void append_redacted(GString *out, Redactor *redactor, const char *text, gsize length,
                            size_t layout)
{
    g_autoptr(json_t) value = json_loadb(text, length, 0, NULL);
    g_autoptr(json_t) redacted = value ? redact_value(redactor, "", value) : NULL;
    g_autofree char *result = redacted ? json_dumps(redacted, layout | JSON_REAL_PRECISION(16))
                                       : redactor_text(redactor, text, (gssize)length);
    g_string_append(out, result);
}

char *redactor_file(Redactor *redactor, const char *name, const char *contents, gsize length)
{
    bool lines = g_str_has_suffix(name, STEPDIR_LOG_SUFFIX);
    if (!lines && !g_str_has_suffix(name, ".json"))
        return redactor_text(redactor, contents, (gssize)length);
    GString *out = g_string_new(NULL);
    for (const char *at = skip_bom(contents), *end = contents + length; at < end;) {
        const char *newline = lines ? memchr(at, '\n', (size_t)(end - at)) : NULL;
        append_redacted(out, redactor, at, (gsize)((newline ? newline : end) - at),
                        lines ? JSON_COMPACT : JSON_INDENT(1));
        g_string_append(out, newline || !lines ? "\n" : "");
        at = newline ? newline + 1 : end;
    }
    return g_string_free(out, FALSE);
}

const json_t *redactor_mapping(const Redactor *redactor)
{
    return redactor->mapping;
}
