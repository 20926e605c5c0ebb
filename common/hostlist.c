#include "common/hostlist.h"

enum { MAX_DIGITS = 18, DESCRIBE_WIDTH = 60 };

void hostlist_add(GPtrArray *hosts, const char *host)
{
    g_ptr_array_add(hosts, (gpointer)intern(host));
}

static bool read_number(const char **at, guint64 *value, int *digits)
{
    *digits = (int)strspn(*at, "0123456789");
    *value = g_ascii_strtoull(*at, NULL, 10);
    *at += *digits;
    return *digits > 0 && *digits <= MAX_DIGITS;
}

/* Appends every name that starts with `name` and goes on as `rest` describes. */
static bool expand_rest(GString *name, const char *rest, GPtrArray *hosts, GError **error)
{
    size_t literal = strcspn(rest, "[]");
    g_string_append_len(name, rest, (gssize)literal);
    if (name->len > HOSTLIST_MAX_NAME)
        return FAIL(error, "a name is longer than %d characters", HOSTLIST_MAX_NAME);
    if (!rest[literal]) {
        if (hosts->len >= HOSTLIST_MAX_HOSTS)
            return FAIL(error, "it names more than %d hosts", HOSTLIST_MAX_HOSTS);
        hostlist_add(hosts, name->str);
        return true;
    }
    const char *close = strchr(rest, ']');
    if (!close || close == rest + literal)
        return FAIL(error, "its brackets do not match");
    size_t prefix = name->len;
    for (const char *at = rest + literal; at != close;) {
        guint64 first = 0;
        int width = 0;
        at++;
        bool valid = read_number(&at, &first, &width);
        guint64 last = first;
        if (valid && *at == '-') {
            int last_width = 0;
            at++;
            valid = read_number(&at, &last, &last_width) && last >= first;
        }
        if (!valid || (*at != ',' && at != close))
            return FAIL(error, "brackets must hold numbers and rising ranges, as in n[1-3,7]");
        for (guint64 number = first; number <= last; number++) {
            g_string_truncate(name, prefix);
            g_string_append_printf(name, "%0*" G_GUINT64_FORMAT, width, number);
            if (!expand_rest(name, close + 1, hosts, error))
                return false;
        }
    }
    return true;
}

static size_t item_length(const char *text)
{
    bool in_brackets = false;
    size_t length = 0;
    for (; text[length]; length++) {
        if (text[length] == '[' || text[length] == ']')
            in_brackets = text[length] == '[';
        else if (!in_brackets && (text[length] == ',' || g_ascii_isspace(text[length])))
            break;
    }
    return length;
}

GPtrArray *hostlist_expand(const char *text, GError **error)
{
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    for (const char *at = text; *at;) {
        size_t length = item_length(at);
        g_autofree char *item = g_strndup(at, length);
        g_autoptr(GString) name = g_string_new(NULL);
        if (length && !expand_rest(name, item, hosts, error)) {
            g_prefix_error(error, "bad host list \"%.60s\": ", text);
            return NULL;
        }
        at += length ? length : 1;
    }
    return g_steal_pointer(&hosts);
}

/* Of "1-3,7]". Moves up to the bracket. */
static double count_numbers(const char **at)
{
    double count = 0;
    while (g_ascii_isdigit(**at)) {
        guint64 first = 0;
        int digits = 0;
        read_number(at, &first, &digits);
        guint64 last = first;
        if (**at == '-') {
            ++*at;
            read_number(at, &last, &digits);
        }
        count += last > first ? (double)(last - first) + 1 : 1;
        *at += **at == ',';
    }
    return count;
}

double hostlist_count(const char *text)
{
    double total = 0;
    double of_item = 1;
    for (const char *at = text; *at;) {
        char c = *at++;
        if (c == '[') {
            of_item *= count_numbers(&at);
        } else if (c == ',' || g_ascii_isspace(c)) {
            total += of_item;
            of_item = 1;
        }
    }
    return total + of_item;
}

/* A name split at its trailing number. */
typedef struct {
    const char *name;
    int prefix;
    int digits;
    guint64 number;
} Numbered;

static Numbered split_name(const GPtrArray *hosts, guint index)
{
    const char *name = hosts->pdata[index];
    int length = (int)strlen(name);
    int prefix = length;
    while (prefix > 0 && length - prefix < MAX_DIGITS && g_ascii_isdigit(name[prefix - 1]))
        prefix--;
    return (Numbered){name, prefix, length - prefix, g_ascii_strtoull(name + prefix, NULL, 10)};
}

static bool same_family(Numbered a, Numbered b)
{
    return a.digits && b.digits && a.prefix == b.prefix &&
           strncmp(a.name, b.name, (size_t)a.prefix) == 0;
}

static bool extends_range(Numbered first, guint length, Numbered next)
{
    char expected[MAX_DIGITS + 4];
    g_snprintf(expected, sizeof expected, "%0*" G_GUINT64_FORMAT, first.digits,
               first.number + length);
    return same(expected, next.name + next.prefix);
}

static void append_ranges(GString *text, const GPtrArray *hosts, guint from, guint to)
{
    for (guint at = from, end = 0; at < to; at = end) {
        Numbered first = split_name(hosts, at);
        end = at + 1;
        while (end < to && extends_range(first, end - at, split_name(hosts, end)))
            end++;
        g_string_append_printf(text, "%s%s", at > from ? "," : "", first.name + first.prefix);
        if (end - at > 1)
            g_string_append_printf(text, "-%s", split_name(hosts, end - 1).name + first.prefix);
    }
}

char *hostlist_compress(const GPtrArray *hosts)
{
    GString *text = g_string_new(NULL);
    for (guint at = 0, end = 0; at < hosts->len; at = end) {
        Numbered first = split_name(hosts, at);
        end = at + 1;
        while (end < hosts->len && same_family(first, split_name(hosts, end)))
            end++;
        if (at > 0)
            g_string_append_c(text, ',');
        if (end - at == 1) {
            g_string_append(text, first.name);
            continue;
        }
        g_string_append_printf(text, "%.*s[", first.prefix, first.name);
        append_ranges(text, hosts, at, end);
        g_string_append_c(text, ']');
    }
    return g_string_free(text, FALSE);
}

char *hostlist_describe(const GPtrArray *hosts)
{
    g_autoptr(GPtrArray) shown = hostlist_copy(hosts);
    hostlist_sort(shown);
    guint total = shown->len;
    g_autofree char *text = hostlist_compress(shown);
    while (strlen(text) > DESCRIBE_WIDTH && shown->len > 1) {
        g_ptr_array_set_size(shown, (gint)(shown->len * 2 / 3));
        g_free(text);
        text = hostlist_compress(shown);
    }
    if (shown->len == total)
        return g_steal_pointer(&text);
    return g_strdup_printf("%s and %u more", text, total - shown->len);
}

const char *say_hosts(const GPtrArray *hosts)
{
    g_autofree char *text = hostlist_describe(hosts);
    return intern(text);
}

static int compare_names(gconstpointer a, gconstpointer b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

void hostlist_sort(GPtrArray *hosts)
{
    sort_unique(hosts, compare_names);
}

GPtrArray *hostlist_copy(const GPtrArray *hosts)
{
    GPtrArray *copy = g_ptr_array_sized_new(hosts->len);
    FOR_EACH (char, host, hosts)
        g_ptr_array_add(copy, host);
    return copy;
}

bool hostlist_contains(const GPtrArray *hosts, const char *host)
{
    return g_ptr_array_find((GPtrArray *)hosts, intern(host), NULL);
}

bool hostlist_equal(const GPtrArray *a, const GPtrArray *b)
{
    return a->len == b->len && (!a->len || !memcmp(a->pdata, b->pdata, a->len * sizeof(gpointer)));
}

GPtrArray *hostlist_without(const GPtrArray *hosts, const GPtrArray *removed)
{
    g_autoptr(GHashTable) gone = g_hash_table_new(NULL, NULL);
    FOR_EACH (char, host, removed)
        g_hash_table_add(gone, host);
    GPtrArray *rest = g_ptr_array_new();
    FOR_EACH (char, host, hosts)
        if (!g_hash_table_contains(gone, host))
            g_ptr_array_add(rest, host);
    return rest;
}
