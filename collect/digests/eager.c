#include "collect/digest.h"
#include "collect/phrases.h"
#include "common/fields.h"
#include "common/hostlist.h"
#include "common/statistics.h"
#include "common/words.h"

#include <math.h>

/* A library's setting counts its headers too, so it lies a little above the payload. */
enum { MAX_HEADER_BYTES = 256 };

typedef struct {
    const char *name; /* in records, and the stem of the metrics */
    const char *words;
} Path;

static const Path paths[] = {{"intra", "within a node"}, {"inter", "between nodes"}};

static const char *metric(const Path *path, const char *rest)
{
    return say("%s_node_%s", path->name, rest);
}

static bool is_result(const json_t *record, const char *name, const Path *path)
{
    return field_is(record, "rec", name) && field_is(record, "path", path->name);
}

/* The limit in bytes, with INFINITY for none found. */
static double limit_of(const json_t *record)
{
    double bytes = field_number(record, "bytes");
    return bytes >= field_number(record, "searched") ? INFINITY : bytes;
}

static bool is_limit(const json_t *record, const Path *path, const char *variant)
{
    return is_result(record, "limit", path) && field_is(record, "variant", variant) &&
           field_flag(record, "settled");
}

/* The smallest among the nodes, since that is the one a program has to live with. */
static const json_t *smallest_limit(const StepLog *step, const Path *path, const char *variant)
{
    const json_t *smallest = NULL;
    FOR_EACH (const json_t, record, step->results)
        if (is_limit(record, path, variant) && (!smallest || limit_of(record) < limit_of(smallest)))
            smallest = record;
    return smallest;
}

static void set_limit(const StepLog *step, const Path *path, const char *variant, const char *stem)
{
    const json_t *record = smallest_limit(step, path, variant);
    const char *key = metric(path, say("%sbytes", stem));
    bool has_pair = same(path->name, "intra") ? step->ranks_per_node > 1 : step->nodes > 1;
    const char *status = !has_pair                 ? "no-pair"
                         : !record                 ? "not-measured"
                         : isinf(limit_of(record)) ? "no-limit"
                         : limit_of(record) < 0    ? "synchronous"
                                                   : "measured";
    json_object_set_new(step->metrics, key, json_null());
    set_text(step->metrics, metric(path, say("%sstatus", stem)), status);
    if (same(status, "measured"))
        set_int(step->metrics, key, field_int(record, "bytes"));
    else if (record)
        set_text(step->metrics, say("%s_note", key),
                 same(status, "no-limit") ? "no limit" : "always waits");
    if (record)
        set_int(step->metrics, "searched_bytes", field_int(record, "searched"));
}

static bool names_shared_memory(const char *name)
{
    return g_regex_match_simple("vader|_sm_|shm|smp|posix", name, G_REGEX_CASELESS, 0);
}

/* MPI_T also lists settings that have no effect, so only one that matches what was measured is
 * named. */
static void name_setting(const StepLog *step, const Path *path, const json_t *limit)
{
    const char *best = NULL;
    double best_value = 0;
    double best_miss = INFINITY;
    bool ucx = false;
    FOR_EACH (const json_t, record, step->results) {
        if (!field_is(record, "rec", "cvars") ||
            field_int(record, "rank") != field_int(limit, "rank"))
            continue;
        /* Open MPI loads UCX to ask it, and drops the settings of the layers that it turns down. */
        const char *library = step_rank(step, limit, "rank")->library;
        ucx = field_flag(record, "ucx") && library &&
              (!strstr(library, "Open MPI") ||
               json_object_get(json_object_get(record, "values"), "pml_ucx_priority"));
        const char *name = NULL;
        json_t *value = NULL;
        json_object_foreach (json_object_get(record, "values"), name, value) {
            double miss = json_number_value(value) - limit_of(limit);
            if (miss < 0 || miss > MAX_HEADER_BYTES || strstr(name, "rndv_eager") ||
                strstr(name, "_self_") || strstr(name, "priority"))
                continue;
            miss += names_shared_memory(name) != same(path->name, "intra") ? 1000 : 0;
            miss += strstr(name, "_tcp_") ? 0 : 0.5;
            if (miss < best_miss) {
                best = name;
                best_value = json_number_value(value);
                best_miss = miss;
            }
        }
    }
    set_text(step->metrics, metric(path, "setting"), best ? best : ucx ? "UCX_RNDV_THRESH" : NULL);
    json_object_set_new(step->metrics, metric(path, "configured"),
                        best ? json_integer((json_int_t)best_value) : json_null());
}

static double median_latency(const StepLog *step, const Path *path, double bytes)
{
    g_autoptr(GArray) values = values_new();
    FOR_EACH (const json_t, record, step->results) {
        const json_t *points =
            is_result(record, "latency", path) ? json_object_get(record, "points") : NULL;
        for (size_t i = 0; i < json_array_size(points); i++) {
            const json_t *point = json_array_get(points, i);
            double microseconds = json_number_value(json_array_get(point, 1));
            if (json_number_value(json_array_get(point, 0)) == bytes)
                g_array_append_val(values, microseconds);
        }
    }
    return values_median(values);
}

static void set_curve(const StepLog *step, const Path *path, double limit)
{
    g_autoptr(GArray) sizes = values_new();
    g_array_append_vals(sizes, (double[]){8, 64, 512, 4096, 32768, 262144, limit, limit + 1}, 8);
    values_median(sizes);
    for (guint i = 0; i < sizes->len; i++) {
        double bytes = g_array_index(sizes, double, i);
        double latency = median_latency(step, path, bytes);
        if (bytes > 0 && latency > 0)
            json_array_append_new(child_array(step->metrics, metric(path, "curve")),
                                  json_pack("{sf sf}", "bytes", bytes, "us", latency));
    }
}

static void set_outstanding(const StepLog *step, const Path *path)
{
    const json_t *fewest = NULL;
    FOR_EACH (const json_t, record, step->results)
        if (is_result(record, "outstanding", path) &&
            (!fewest || field_flag(record, "blocked") > field_flag(fewest, "blocked") ||
             (field_flag(record, "blocked") == field_flag(fewest, "blocked") &&
              field_int(record, "sends") < field_int(fewest, "sends"))))
            fewest = record;
    if (fewest) {
        set_int(step->metrics, metric(path, "outstanding_sends"), field_int(fewest, "sends"));
        set_flag(step->metrics, metric(path, "outstanding_blocks"), field_flag(fewest, "blocked"));
    }
}

static void measure(StepLog *step)
{
    for (const Path *path = paths; path < paths + G_N_ELEMENTS(paths); path++) {
        set_limit(step, path, "send", "");
        const json_t *limit = smallest_limit(step, path, "send");
        if (!limit)
            continue;
        set_limit(step, path, "isend", "isend_");
        set_limit(step, path, "send_outside", "outside_");
        set_limit(step, path, "isend_outside", "isend_outside_");
        name_setting(step, path, limit);
        set_number(step->metrics, metric(path, "latency_us"), median_latency(step, path, 8));
        set_number(step->metrics, metric(path, "at_limit_us"),
                   median_latency(step, path, limit_of(limit)));
        set_number(step->metrics, metric(path, "above_limit_us"),
                   median_latency(step, path, limit_of(limit) + 1));
        set_curve(step, path, limit_of(limit));
        set_outstanding(step, path);
    }
}

static const char *say_limit(const json_t *metrics, const Path *path, const char *stem)
{
    const char *status = field_text(metrics, metric(path, say("%sstatus", stem)));
    if (same(status, "no-limit"))
        return say("no limit up to %s", say_bytes(field_number(metrics, "searched_bytes")));
    if (same(status, "measured"))
        return say("%d bytes", field_int_or(metrics, metric(path, say("%sbytes", stem)), 0));
    return same(status, "synchronous") ? "nothing" : "not measured";
}

static const char *say_setting(const json_t *metrics, const Path *path)
{
    const char *name = field_text(metrics, metric(path, "setting"));
    const json_t *value = json_object_get(metrics, metric(path, "configured"));
    if (!*name)
        return "";
    return json_is_integer(value) ? say("; %s is %.0f", name, json_number_value(value))
                                  : say("; see %s", name);
}

static void state_limit(Judge *judge, const StepLog *step, const Path *path)
{
    const json_t *metrics = step->metrics;
    const char *status = field_text(metrics, metric(path, "status"));
    Finding *finding = judge_add(judge, "eager-limit", SEVERITY_INFO, step);
    if (same(status, "no-limit"))
        finding->summary =
            say("Sends %s have %s, so programs that rely on buffering will not fail here.",
                path->words, say_limit(metrics, path, ""));
    else if (same(status, "synchronous"))
        finding->summary =
            say("Two ranks that both send first will deadlock here at any size (%s).", path->words);
    else
        finding->summary =
            say("Two ranks that both send more than %s first will deadlock here (%s%s).",
                say_limit(metrics, path, ""), path->words, say_setting(metrics, path));
    finding_detail(finding,
                   "For MPI_Isend: %s. With the receiver outside MPI: %s, and for MPI_Isend %s.",
                   say_limit(metrics, path, "isend_"), say_limit(metrics, path, "outside_"),
                   say_limit(metrics, path, "isend_outside_"));
    const char *above = metric(path, "above_limit_us");
    if (field_number(metrics, above) > 0)
        finding_detail(finding, "Latency is %s us at the limit and %s us one byte above.",
                       say_number(field_number(metrics, metric(path, "at_limit_us"))),
                       say_number(field_number(metrics, above)));
    if (json_object_get(metrics, metric(path, "outstanding_sends")))
        finding_detail(finding, "%s %d small sends can be outstanding.",
                       field_flag(metrics, metric(path, "outstanding_blocks")) ? "Only"
                                                                               : "At least",
                       field_int_or(metrics, metric(path, "outstanding_sends"), 0));
    set_text(finding->evidence, "path", path->words);
    json_object_set(finding->evidence, "bytes", json_object_get(metrics, metric(path, "bytes")));
}

static GPtrArray *senders_with(const StepLog *step, const Path *path, double limit, bool equal)
{
    GPtrArray *hosts = g_ptr_array_new();
    FOR_EACH (const json_t, record, step->results)
        if (is_limit(record, path, "send") && (limit_of(record) == limit) == equal)
            hostlist_add(hosts, step_rank(step, record, "rank")->host);
    return hosts;
}

static void compare_nodes(Judge *judge, const StepLog *step, const Path *path)
{
    g_autoptr(GArray) limits = values_new();
    FOR_EACH (const json_t, record, step->results) {
        double limit = limit_of(record);
        if (is_limit(record, path, "send"))
            g_array_append_val(limits, limit);
    }
    if (limits->len < 2)
        return;
    values_median(limits);
    double usual = g_array_index(limits, double, limits->len / 2);
    g_autoptr(GPtrArray) most = senders_with(step, path, usual, true);
    g_autoptr(GPtrArray) odd = senders_with(step, path, usual, false);
    if (!odd->len)
        return;
    Finding *finding = judge_add(judge, "node-drift", SEVERITY_WARN, step);
    double other = g_array_index(limits, double,
                                 g_array_index(limits, double, 0) == usual ? limits->len - 1 : 0);
    finding->summary =
        say("Nodes disagree on the eager limit %s: %s on %s, but %s on %s.", path->words,
            isinf(usual) ? "none" : say("%.0f bytes", usual), say_hosts(most),
            isinf(other) ? "none" : say("%.0f bytes", other), say_hosts(odd));
    finding->advice =
        "compare the MPI library's configuration files and environment on these nodes.";
    for (guint i = 0; odd->len < most->len && i < odd->len; i++)
        finding_suspect(finding, odd->pdata[i], -1);
    FOR_EACH (const json_t, record, step->results)
        if (is_limit(record, path, "send"))
            set_number(child_object(finding->evidence, "bytes"),
                       step_rank(step, record, "rank")->host, limit_of(record));
}

static void conclude(Judge *judge, const GPtrArray *steps)
{
    for (const Path *path = paths; path < paths + G_N_ELEMENTS(paths); path++) {
        const StepLog *tightest = NULL;
        bool had_pair = false;
        FOR_EACH (const StepLog, step, steps) {
            const json_t *limit = smallest_limit(step, path, "send");
            had_pair |= !field_is(step->metrics, metric(path, "status"), "no-pair");
            if (limit &&
                (!tightest || limit_of(limit) < limit_of(smallest_limit(tightest, path, "send"))))
                tightest = step;
            compare_nodes(judge, step, path);
        }
        if (tightest)
            state_limit(judge, tightest, path);
        else
            judge_not_checked(
                judge, "eager",
                say("The eager limit %s: %s.", path->words,
                    had_pair ? "no search came to an end" : "no step had such a pair of ranks"));
    }
}

static const Column columns[] = {
    {"in node", "intra_node_bytes", "B", SENSE_EXACT, 0},
    {"Isend", "intra_node_isend_bytes", "B", SENSE_EXACT, 0},
    {"outside", "intra_node_outside_bytes", "B", SENSE_EXACT, 0},
    {"between", "inter_node_bytes", "B", SENSE_EXACT, 0},
    {"Isend", "inter_node_isend_bytes", "B", SENSE_EXACT, 0},
    {"outside", "inter_node_outside_bytes", "B", SENSE_EXACT, 0},
    {0},
};

const Digest eager_digest = {"eager", columns, measure, .conclude = conclude};
