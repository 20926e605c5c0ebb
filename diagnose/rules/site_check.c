/* One of the site's own checks failed, or a figure that it printed is out of line. */
#include "common/statistics.h"
#include "diagnose/engine/tuning.h"
#include "diagnose/engine/verdict.h"
#include "diagnose/rules/rules.h"

#include <math.h>

enum { SHOWN_LINES = 3, SHOWN_LINE_LENGTH = 200 };

static void ask_again(Diagnosis *diagnosis, const char *check, const GPtrArray *nodes)
{
    GPtrArray *usable = g_ptr_array_new();
    FOR_EACH (Node, node, nodes)
        if (!node->lost && !standing_of(diagnosis, node)->cannot_run)
            g_ptr_array_add(usable, node);
    diagnosis_ask(diagnosis,
                  (Experiment){&probe_kinds[PROBE_SITE], usable, .argument = say("only=%s", check)},
                  1);
}

/* A node is drained only where another of its kind came through: the check may not suit them. */
static Finding *add_finding(Diagnosis *diagnosis, const char *check, GPtrArray *nodes,
                            Severity severity, Retested retested, bool own_fault)
{
    const Run *run = diagnosis->run;
    const Node *first = nodes->pdata[0];
    guint tried = 0;
    bool has_good_peer = false;
    FOR_EACH (const Node, node, run->cluster->nodes) {
        const SiteCheck *result = node_check(node, check);
        tried += result != NULL;
        has_good_peer |= result && result->grade == CHECK_PASSED && node->kind == first->kind &&
                         !nodes_contain(nodes, node);
    }
    Finding *finding = diagnosis_add(diagnosis, CODE_SITE_CHECK, severity,
                                     run_step(run, node_check(first, check)->step));
    if (nodes->len == tried && tried > 1) {
        finding->place.kind = PLACE_EVERYWHERE;
        finding_detail(
            finding,
            "That is every node that it ran on, so look at the check and at what they share.");
    } else {
        finding_locate_nodes(finding, nodes);
    }
    finding->check = check;
    put_text(finding->evidence, "check", check);
    finding->advice = say(
        "run the command of [check %s] on %s by hand; to repeat it here: %s", check, first->host,
        say_probe_command(run, "site",
                          finding->hosts->len ? finding->hosts
                                              : run_step(run, finding->step)->hosts));
    finding_conclude(finding, retested, own_fault && has_good_peer);
    return finding;
}

static void cite_last_lines(Finding *finding, const Node *node, const char *output)
{
    g_auto(GStrv) lines = g_strsplit_set(output, "\r\n", -1);
    g_autoptr(GString) text = g_string_new(NULL);
    int shown = 0;
    for (guint i = g_strv_length(lines); i-- > 0 && shown < SHOWN_LINES;) {
        if (!*g_strstrip(lines[i]))
            continue;
        g_autofree char *line =
            g_utf8_substring(lines[i], 0, MIN(g_utf8_strlen(lines[i], -1), SHOWN_LINE_LENGTH));
        g_string_prepend(text, say("%s%s", line, shown++ ? " | " : ""));
    }
    if (shown)
        finding_detail(finding, "Its last words on %s: %s", node->host, text->str);
    put_text(finding->evidence, "output", output);
}

static bool went_alike(const SiteCheck *a, const SiteCheck *b)
{
    return a->grade == b->grade && a->grade_on_retest == b->grade_on_retest &&
           a->could_not_start == b->could_not_start;
}

/* One finding for all nodes on which the check went as on this one. */
static void report_result(Diagnosis *diagnosis, const SiteCheck *like)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    FOR_EACH (Node, node, diagnosis->run->cluster->nodes) {
        const SiteCheck *check = node_check(node, like->name);
        if (check && went_alike(check, like))
            g_ptr_array_add(nodes, node);
    }
    bool failed = like->grade == CHECK_FAILED;
    Retested retested = {like->grade_on_retest >= like->grade, like->grade_on_retest, false};
    Finding *finding =
        add_finding(diagnosis, like->name, nodes, failed ? SEVERITY_FAIL : SEVERITY_WARN, retested,
                    failed && !like->could_not_start);
    const Node *first = nodes->pdata[0];
    finding->summary =
        say("The site's check \"%s\" %s on %s: it %s%s.", like->name, failed ? "failed" : "warned",
            say_nodes(nodes), like->ending, nodes->len > 1 ? say(" on %s", first->host) : "");
    cite_last_lines(finding, first, like->output);
    if (like->could_not_start)
        finding_detail(finding,
                       "If it is not meant for them, set nodes, partitions or features in "
                       "[check %s].",
                       like->name);
    if (!like->grade_on_retest && finding->hosts->len)
        ask_again(diagnosis, like->name, nodes);
}

/* One metric, among the nodes of one kind. */
typedef struct {
    const char *kind;
    const SiteMetric *sample;
    double usual;
    bool is_count; /* so that any shortfall is one */
    bool most_print_it;
} Peers;

typedef enum { SHORT_NOT, SHORT_MISSING, SHORT_OF_PEERS, SHORT_OF_HISTORY, SHORTFALLS } Shortfall;

static bool has_passed(const Node *node, const Peers *peers)
{
    const SiteCheck *check = node_check(node, peers->sample->check);
    return node->kind == peers->kind && check && check->grade < CHECK_FAILED;
}

static Peers survey_peers(const Run *run, const char *kind, const SiteMetric *sample)
{
    Peers peers = {kind, sample, 0, false, false};
    g_autoptr(GArray) values = values_new();
    guint passed = 0;
    FOR_EACH (const Node, node, run->cluster->nodes) {
        passed += has_passed(node, &peers);
        if (node->kind == kind && node_metric(node, sample->title))
            values_add(values, node_metric(node, sample->title)->best);
    }
    peers.most_print_it = 2 * values->len >= passed;
    peers.usual = values_quantile(values, 0.5);
    double highest = values_quantile(values, 1);
    guint agreeing = 0;
    FOR_EACH_ITEM (const double, value, values)
        agreeing += *value == highest;
    guint odd = values->len - agreeing;
    if (agreeing == 1)
        peers.is_count = odd == 1 && highest == floor(highest) && highest <= LARGEST_COUNT_OF_TWO;
    else
        peers.is_count = odd == 1 || agreeing >= AGREEING_PER_ODD_ONE * odd ||
                         (highest == floor(highest) && highest <= LARGEST_COUNT_OF_TWO);
    if (peers.is_count)
        peers.usual = highest;
    return peers;
}

static Shortfall shortfall_of(const Run *run, const Node *node, const Peers *peers)
{
    const SiteMetric *metric = node_metric(node, peers->sample->title);
    if (node->kind != peers->kind)
        return SHORT_NOT;
    if (!metric)
        return has_passed(node, peers) && peers->most_print_it ? SHORT_MISSING : SHORT_NOT;
    double least = peers->is_count ? peers->usual : run->thresholds.slow_below * peers->usual;
    if (peers->usual > 0 && metric->best < least)
        return SHORT_OF_PEERS;
    return metric->history.floor > 0 && metric->best < metric->history.floor ? SHORT_OF_HISTORY
                                                                             : SHORT_NOT;
}

static void report_metric(Diagnosis *diagnosis, const Peers *peers, GPtrArray *nodes, Shortfall how)
{
    const char *title = peers->sample->title;
    const Node *first = nodes->pdata[0];
    const SiteMetric *metric = node_metric(first, title);
    Finding *finding = add_finding(diagnosis, peers->sample->check, nodes, SEVERITY_WARN,
                                   (Retested){.failed_again = true}, metric);
    finding->check = title;
    put_text(finding->evidence, "metric", title);
    if (!metric) {
        finding->summary = say("On %s, %s is missing or no number, where comparable nodes have %s.",
                               say_nodes(nodes), title, say_number(peers->usual));
        return;
    }
    double usual = how == SHORT_OF_PEERS ? peers->usual : metric->history.usual;
    finding->summary =
        say("On %s, %s is %s at best%s, where %s %s.", say_nodes(nodes), title,
            say_number(metric->best), nodes->len > 1 ? say(" on %s", first->host) : "",
            how == SHORT_OF_PEERS ? "comparable nodes have" : "it used to be", say_number(usual));
    put_number(finding->evidence, "value", metric->best);
    put_number(finding->evidence, "usual", usual);
}

static void weigh_metric(Diagnosis *diagnosis, const Peers *peers, Shortfall how)
{
    g_autoptr(GPtrArray) low = g_ptr_array_new();
    GPtrArray *untried = g_ptr_array_new();
    FOR_EACH (Node, node, diagnosis->run->cluster->nodes)
        if (shortfall_of(diagnosis->run, node, peers) == how)
            g_ptr_array_add(node_check(node, peers->sample->check)->grade_on_retest ? low : untried,
                            node);
    if (low->len)
        report_metric(diagnosis, peers, low, how);
    ask_again(diagnosis, peers->sample->check, untried);
    diagnosis_doubt(diagnosis,
                    (Doubt){PROBE_SITE, untried,
                            say("%s on %s looked %s", peers->sample->title, say_nodes(untried),
                                how == SHORT_MISSING ? "missing" : "low"),
                            .gross = true});
}

void rule_site_check(Diagnosis *diagnosis)
{
    g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
    FOR_EACH (const Node, node, diagnosis->run->cluster->nodes) {
        FOR_EACH_ITEM (const SiteCheck, check, node->checks)
            if (check->grade > CHECK_PASSED &&
                g_hash_table_add(done,
                                 (gpointer)say("%s %d %d %d", check->name, check->grade,
                                               check->grade_on_retest, check->could_not_start)))
                report_result(diagnosis, check);
        FOR_EACH_ITEM (const SiteMetric, metric, node->metrics) {
            if (!node_check(node, metric->check) ||
                !g_hash_table_add(done, (gpointer)say("%s %s", metric->title, node->kind)))
                continue;
            Peers peers = survey_peers(diagnosis->run, node->kind, metric);
            for (Shortfall how = SHORT_MISSING; how < SHORTFALLS; how++)
                weigh_metric(diagnosis, &peers, how);
        }
    }
}
