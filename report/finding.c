#include "report/finding.h"

#include "common/fields.h"
#include "common/hostlist.h"
#include "common/words.h"

enum { RANKS_WIDTH = 40 };

static const char *const retest_names[] = {"none", "intermittent", "confirmed", "isolated"};

Finding *finding_new(const char *code, Severity severity, const char *probe)
{
    Finding *finding = g_new(Finding, 1);
    *finding = (Finding){
        .references = 1,
        .effects = g_ptr_array_new_with_free_func((GDestroyNotify)finding_unref),
        .code = intern(code),
        .severity = severity,
        .probe = intern(probe),
        .hosts = g_ptr_array_new(),
        .ranks = g_array_new(FALSE, FALSE, sizeof(int)),
        .summary = "",
        .details = g_ptr_array_new(),
        .evidence = json_object(),
        .advice = "",
        .steps = g_array_new(FALSE, FALSE, sizeof(int)),
    };
    return finding;
}

Finding *finding_ref(Finding *finding)
{
    finding->references++;
    return finding;
}

void finding_unref(Finding *finding)
{
    if (--finding->references > 0)
        return;
    g_ptr_array_unref(finding->effects);
    g_ptr_array_unref(finding->hosts);
    g_array_unref(finding->ranks);
    g_ptr_array_unref(finding->details);
    json_decref(finding->evidence);
    g_array_unref(finding->steps);
    g_free(finding);
}

void finding_suspect(Finding *finding, const char *host, int rank)
{
    GPtrArray *hosts = finding->hosts;
    GArray *ranks = finding->ranks;
    if (host && !(hosts->len && same(hosts->pdata[hosts->len - 1], host)))
        hostlist_add(hosts, host);
    if (rank >= 0 && !(ranks->len && g_array_index(ranks, int, ranks->len - 1) == rank))
        g_array_append_val(ranks, rank);
}

void finding_detail(Finding *finding, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_ptr_array_add(finding->details, (gpointer)intern(text));
}

bool finding_has_step(const Finding *finding, int step)
{
    for (guint i = 0; i < finding->steps->len; i++)
        if (g_array_index(finding->steps, int, i) == step)
            return true;
    return false;
}

void finding_add_step(Finding *finding, int step)
{
    if (!finding_has_step(finding, step))
        g_array_append_val(finding->steps, step);
}

static int compare_ints(gconstpointer a, gconstpointer b)
{
    return (*(const int *)a > *(const int *)b) - (*(const int *)a < *(const int *)b);
}

const char *say_ranks(GArray *ranks)
{
    g_array_sort(ranks, compare_ints);
    const int *values = (const int *)(void *)ranks->data;
    bool one = ranks->len && values[0] == values[ranks->len - 1];
    g_autoptr(GString) text = g_string_new(one ? "rank " : "ranks ");
    guint at = 0;
    for (guint last = 0; at < ranks->len && text->len < RANKS_WIDTH; at = last + 1) {
        for (last = at; last + 1 < ranks->len && values[last + 1] <= values[last] + 1;)
            last++;
        g_string_append_printf(text, "%s%d", at ? "," : "", values[at]);
        if (values[last] > values[at])
            g_string_append_printf(text, "-%d", values[last]);
    }
    return at < ranks->len ? say("%s and %u more", text->str, ranks->len - at)
                           : say("%s", text->str);
}

const char *finding_where(const Finding *finding)
{
    g_autofree char *hosts = hostlist_describe(finding->hosts);
    if (!finding->ranks->len)
        return say("%s", hosts);
    return *hosts ? say("%s (%s)", hosts, say_ranks(finding->ranks)) : say_ranks(finding->ranks);
}

const char *finding_say_retest(const Finding *finding)
{
    static const char *const sentences[] = {"", "Intermittent: it did not come again on retest.",
                                            "Confirmed by retest.",
                                            "Confirmed by retest against healthy nodes."};
    const char *const retestable[] = {"hang",           "crash",         "corruption",
                                      "rank-lost",      "launch-failed", "dead-link",
                                      "size-blackhole", "link-errors",   NULL};
    if (!finding->retest && g_strv_contains(retestable, finding->code) &&
        !same(finding->probe, "strict"))
        return "Not confirmed by a retest.";
    return sentences[finding->retest];
}

static json_t *int_array(const GArray *values)
{
    json_t *array = json_array();
    for (guint i = 0; i < values->len; i++)
        json_array_append_new(array, json_integer(g_array_index(values, int, i)));
    return array;
}

json_t *finding_to_json(const Finding *finding)
{
    json_t *json = json_object();
    set_text(json, "code", finding->code);
    set_text(json, "severity", severity_name(finding->severity));
    set_text(json, "probe", finding->probe);
    json_object_set_new(json, "hosts", text_array(finding->hosts));
    json_object_set_new(json, "ranks", int_array(finding->ranks));
    set_text(json, "summary", finding->summary);
    json_object_set_new(json, "details", text_array(finding->details));
    json_object_set(json, "evidence", finding->evidence);
    set_text(json, "advice", finding->advice);
    json_object_set_new(json, "steps", int_array(finding->steps));
    set_text(json, "retest", retest_names[finding->retest]);
    set_flag(json, "confirmed", finding->retest >= RETEST_CONFIRMED);
    set_flag(json, "muted", finding->muted);
    if (finding->muted)
        set_text(json, "muted_severity", severity_name(finding->muted));
    FOR_EACH (const Finding, effect, finding->effects)
        json_array_append_new(child_array(json, "explains"), finding_to_json(effect));
    return json;
}

static void read_ints(GArray *values, const json_t *array)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        int value = (int)CLAMP(json_integer_value(json_array_get(array, i)), 0, G_MAXINT - 1);
        g_array_append_val(values, value);
    }
}

Finding *finding_from_json(const json_t *json)
{
    Finding *finding =
        finding_new(field_text(json, "code"), severity_from_name(field_text(json, "severity")),
                    json_string_value(json_object_get(json, "probe")));
    g_ptr_array_unref(finding->hosts);
    g_ptr_array_unref(finding->details);
    finding->hosts = interned_texts(json_object_get(json, "hosts"));
    finding->details = interned_texts(json_object_get(json, "details"));
    finding->summary = intern(field_text(json, "summary"));
    finding->advice = intern(field_text(json, "advice"));
    finding->muted = field_flag(json, "muted")
                         ? severity_from_name(field_text(json, "muted_severity"))
                         : SEVERITY_INFO;
    read_ints(finding->ranks, json_object_get(json, "ranks"));
    read_ints(finding->steps, json_object_get(json, "steps"));
    json_object_update(finding->evidence, json_object_get(json, "evidence"));
    for (RetestResult result = RETEST_NONE; result <= RETEST_ISOLATED; result++)
        finding->retest = field_is(json, "retest", retest_names[result]) ? result : finding->retest;
    const json_t *effects = json_object_get(json, "explains");
    for (size_t i = 0; i < json_array_size(effects); i++)
        g_ptr_array_add(finding->effects, finding_from_json(json_array_get(effects, i)));
    return finding;
}

Severity severity_from_name(const char *name)
{
    return same(name, "pass") || same(name, "info") ? SEVERITY_INFO
           : same(name, "warn")                     ? SEVERITY_WARN
           : same(name, "fail")                     ? SEVERITY_FAIL
                                                    : SEVERITY_UNKNOWN;
}

const char *severity_name(Severity severity)
{
    static const char *const names[] = {"info", "warn", "unknown", "fail"};
    return names[severity];
}

const char *verdict_name(Severity severity)
{
    return severity == SEVERITY_INFO ? "pass" : severity_name(severity);
}

int verdict_exit_code(Severity severity)
{
    static const int codes[] = {0, 1, 3, 2};
    return codes[severity];
}
