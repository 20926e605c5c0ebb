#include "report/certificate.h"

#include "common/fields.h"
#include "common/hostlist.h"
#include "common/value_read.h"
#include "common/words.h"
#include "report/html/page.h"
#include "report/text.h"

const NodeStatus certificate_statuses[] = {NODE_PASS, NODE_FAIL, NODE_UNTESTED};

static void append_lists(GString *out, const Document *document)
{
    for (size_t i = 0; i < G_N_ELEMENTS(certificate_statuses); i++) {
        g_autoptr(GPtrArray) hosts = result_hosts_with(document->result, certificate_statuses[i]);
        g_autofree char *list = hostlist_compress(hosts);
        g_autofree char *safe = text_printable(list);
        if (hosts->len)
            g_string_append_printf(out, "%s: %s\n", node_status_names[certificate_statuses[i]],
                                   safe);
    }
    g_auto(GStrv) lines = g_strsplit(field_text(document->run, "actions"), "\n", -1);
    for (char **line = lines; *line; line++) {
        g_autofree char *safe = text_printable(*line);
        g_string_append_printf(out, "%s%s", safe, line[1] ? "\n" : "");
    }
}

/* Why it has not passed, or else the speed at which it did. */
static const char *say_remark(const NodeVerdict *node)
{
    double speed = get_number(node->figures, "link_mb_per_s");
    return *node->why || speed <= 0 ? node->why : say("links at %s MB/s", say_number(speed));
}

void certificate_text(GString *out, const Document *document)
{
    int width = 0;
    FOR_EACH (const NodeVerdict, node, document->result->nodes)
        width = MAX(width, (int)strlen(node->host));
    g_string_append_c(out, '\n');
    FOR_EACH (const NodeVerdict, node, document->result->nodes) {
        g_autofree char *line = g_strdup_printf("%-*s  %-8s  %s", width, node->host,
                                                node_status_names[node->status], say_remark(node));
        g_autofree char *safe = text_printable(line);
        g_string_append_printf(out, "%s\n", g_strchomp(safe));
    }
    g_string_append_c(out, '\n');
    append_lists(out, document);
}

static void write_row(GString *out, const NodeVerdict *node)
{
    html(out, "<tr><th>%s</th><td>", node->host);
    html_status(out, node_status_names[node->status]);
    html(out, "</td><td>%s</td><td>", say_remark(node));
    if (*node->run)
        html(out, "<a href=\"./%s/report.html\">%s</a>", node->run, node->run);
    html(out, "</td></tr>\n");
}

void certificate_html(GString *out, const Document *document)
{
    g_autoptr(GString) lists = g_string_new(NULL);
    append_lists(lists, document);
    g_auto(GStrv) lines = g_strsplit(lists->str, "\n", -1);
    html(out, "<h2>Host lists and commands</h2>\n<pre>");
    for (char **line = lines; *line; line++)
        html(out, "%s\n", *line);
    html(out, "</pre>\n<h2>Each node</h2>\n<table>");
    for (int passed = 0; passed < 2; passed++)
        FOR_EACH (const NodeVerdict, node, document->result->nodes)
            if ((node->status == NODE_PASS) == passed)
                write_row(out, node);
    html(out, "</table>\n");
}
