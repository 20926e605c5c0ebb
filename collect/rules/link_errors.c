#include "collect/phrases.h"
#include "collect/rules/rules.h"

/* Healthy TCP sends a few segments again, when an acknowledgement is merely late. */
enum { MIN_RETRANSMITS = 40, MIN_TRICKLE_RETRANSMITS = 5 };

/* The count that shows a loss, or NULL. Plain sockets say nothing of an MPI that uses no TCP.
 * Their count is of both directions, of which one may be lossy. */
static const Loss *loss_of(const Pair *pair, double share)
{
    const Loss *mpi = &pair->mpi_loss;
    const Loss *sockets = &pair->socket_loss;
    if (pair->tcp && mpi->retransmits >= MIN_RETRANSMITS &&
        (double)mpi->retransmits > share * (double)mpi->segments)
        return mpi;
    return (pair->tcp || pair->mpi != REACH_ALL) &&
                   sockets->retransmits >= MIN_TRICKLE_RETRANSMITS &&
                   (double)sockets->retransmits > share * (double)sockets->segments / 2
               ? sockets
               : NULL;
}

/* A few retransmits neither accuse a pair nor speak for its nodes. */
static PairVerdict test_loss(const Pair *pair, const void *share)
{
    if (loss_of(pair, *(const double *)share))
        return PAIR_BAD;
    return (pair->tcp || pair->socket_loss.segments) && pair->socket_loss.retransmits < 2
               ? PAIR_GOOD
               : PAIR_UNKNOWN;
}

static void report_loss(Judge *judge, const Culprit *culprit, double share)
{
    gint64 segments = 0;
    gint64 retransmits = 0;
    gint64 again = 0;
    int retests = 0;
    FOR_EACH (const Pair, pair, culprit->pairs) {
        segments += loss_of(pair, share)->segments;
        retransmits += loss_of(pair, share)->retransmits;
        again += pair->mpi_loss.retransmits_on_retest + pair->socket_loss.retransmits_on_retest;
        retests += pair->passed_retests;
    }
    Finding *finding = judge_add_culprit(judge, "link-errors", SEVERITY_WARN, culprit);
    finding->probe = run_planned(judge->run, "links") ? "links" : "node";
    finding->summary =
        say("Packets are lost %s: TCP sent %s%% of its segments again.", say_culprit(culprit),
            say_number(100.0 * (double)retransmits / (double)MAX(segments, 1)));
    finding->advice = "read the error and drop counters of the switch ports, and reseat or replace "
                      "the cable.";
    set_int(finding->evidence, "segments", segments);
    set_int(finding->evidence, "retransmits", retransmits);
    const Pair *first = culprit->pairs->pdata[0];
    g_autoptr(GPtrArray) ends = g_ptr_array_new();
    hostlist_add(ends, first->a->host);
    hostlist_add(ends, first->b->host);
    if (!retests)
        judge_wish(judge, loss_of(first, share) == &first->mpi_loss ? "links" : "node", ends, NULL);
    else if (again < MIN_TRICKLE_RETRANSMITS / 2)
        finding->retest = RETEST_INTERMITTENT;
    else
        finding->retest = culprit->kind == CULPRIT_NODE ? RETEST_ISOLATED : RETEST_CONFIRMED;
}

static void list_risen(GPtrArray *risen, const Node *node, const char *group, gint64 least)
{
    const json_t *adapters = json_object_get(node->after, group);
    for (size_t i = 0; i < json_array_size(adapters); i++) {
        const json_t *after = json_array_get(adapters, i);
        const json_t *before = node_adapter(node->before, group, field_text(after, "name"));
        /* An Ethernet port that carried no test traffic is not MPI's. */
        if (same(group, "interfaces") &&
            field_number(after, "sent_bytes") - field_number(before, "sent_bytes") <
                EXERCISED_BYTES)
            continue;
        const char *name = NULL;
        json_t *value = NULL;
        json_object_foreach (json_object_get(before, "errors"), name, value) {
            double rise =
                field_number(json_object_get(after, "errors"), name) - json_number_value(value);
            const char *text = say("%s of %s by %.0f", name, field_text(after, "name"), rise);
            if (rise >= (double)least && !g_ptr_array_find(risen, text, NULL))
                g_ptr_array_add(risen, (gpointer)text);
        }
    }
}

static void check_counters(Judge *judge, const Node *node)
{
    gint64 least = field_int(judge->run->settings, "thresholds.port_errors");
    g_autoptr(GPtrArray) risen = g_ptr_array_new();
    list_risen(risen, node, "ports", least);
    list_risen(risen, node, "interfaces", least);
    if (!risen->len)
        return;
    Finding *finding = judge_add(judge, "link-errors", SEVERITY_WARN, NULL);
    finding->probe = "node";
    finding_suspect(finding, node->host, -1);
    finding->summary =
        say("Error counters of %s rose during the run: %s.", node->host, say_list(risen, 0));
    finding->advice = "reseat or replace the cable, and read the counters of the switch port.";
    json_object_set_new(finding->evidence, "counters", text_array(risen));
}

static double risen_by(const Node *node, const char *key)
{
    return node->before && node->after
               ? field_number(node->after, key) - field_number(node->before, key)
               : 0;
}

/* Without the links probe, only each node's total is known, and every sender to a lossy node has
 * a high one. So nobody is singled out. */
static void check_totals(Judge *judge, double share)
{
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    FOR_EACH (const Node, node, judge->cluster->nodes)
        if (risen_by(node, "tcp_retransmits") >
            MAX(5 * MIN_RETRANSMITS, share * risen_by(node, "tcp_segments")))
            hostlist_add(hosts, node->host);
    if (!hosts->len)
        return;
    Finding *finding = judge_add(judge, "link-errors", SEVERITY_WARN, NULL);
    finding->probe = "node";
    finding->summary = say("%s sent more than %g%% of their TCP segments again during the run.",
                           say_hosts(hosts), 100 * share);
    finding->advice =
        say("find the link: %s", say_probe_command(judge->run, "links", judge->run->hosts));
}

void rule_link_errors(Judge *judge)
{
    double share = field_number(judge->run->settings, "thresholds.retransmit_share");
    g_autoptr(GPtrArray) culprits = culprits_find(judge->cluster, test_loss, &share);
    for (guint i = 0; i < MIN(culprits->len, MAX_CULPRITS); i++)
        report_loss(judge, culprits->pdata[i], share);
    FOR_EACH (const Node, node, judge->cluster->nodes)
        check_counters(judge, node);
    if (!culprits->len && !run_planned(judge->run, "links") && judge->cluster->nodes->len > 1)
        check_totals(judge, share);
}
