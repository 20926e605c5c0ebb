#include "common/fields.h"
#include "common/hostlist.h"
#include "common/value_read.h"
#include "common/words.h"
#include "report/grid.h"
#include "report/html/page.h"

enum { MAX_VALUES = 8 };

static const char *shape_of(const json_t *step)
{
    int nodes = field_int_or(step, "nodes", 0);
    return say("%d node%s × %d, bind %s", nodes, plural(nodes),
               field_int_or(step, "ranks_per_node", 0), field_text(step, "bind"));
}

static void write_shape_row(GString *out, const Document *document, const char *shape)
{
    html(out, "<tr><th>%s</th>", shape);
    for (guint probe = 0; probe < document->tables->len; probe++) {
        html(out, "<td>");
        for (size_t i = 0; i < json_array_size(document->steps); i++) {
            const json_t *step = json_array_get(document->steps, i);
            if (!field_is(step, "probe", g_array_index(document->tables, Table, probe).probe) ||
                shape_of(step) != shape)
                continue;
            html(out, "<a href=\"#step-%d\" style=\"text-decoration:none\">",
                 field_int_or(step, "id", 0));
            html_status(out, field_text(step, "status"));
            html(out, "</a>");
        }
        html(out, "</td>");
    }
    html(out, "</tr>\n");
}

static void write_figures(GString *out, const Document *document, const Table *table)
{
    g_autoptr(GPtrArray) rows = grid_build(document, table, json_array_size(document->steps) < 40);
    html(out, "<table>");
    FOR_EACH (const GPtrArray, row, rows) {
        html(out, "<tr>");
        for (guint i = 0; i < row->len; i++)
            html(out, row == rows->pdata[0] ? "<th>%s</th>" : "<td class=\"n\">%s</td>",
                 (char *)row->pdata[i]);
        html(out, "</tr>\n");
    }
    html(out, "</table>\n");
}

void html_sweep(GString *out, const Document *document)
{
    html(out, "<h2 id=\"sweep\">The sweep</h2>\n<table><tr><th>Nodes × ranks each</th>");
    for (guint i = 0; i < document->tables->len; i++)
        html(out, "<th>%s</th>", g_array_index(document->tables, Table, i).probe);
    html(out, "</tr>\n");
    g_autoptr(GHashTable) shapes = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < json_array_size(document->steps); i++) {
        const char *shape = shape_of(json_array_get(document->steps, i));
        if (g_hash_table_add(shapes, (gpointer)shape))
            write_shape_row(out, document, shape);
    }
    html(out, "</table>\n<h3>Figures by probe</h3>\n");
    for (guint i = 0; i < document->tables->len; i++)
        write_figures(out, document, &g_array_index(document->tables, Table, i));
}

static void write_fact(GString *out, const char *fact, json_t *values)
{
    html(out, "<tr><th>%s</th><td>", fact);
    const char *value = NULL;
    json_t *names = NULL;
    int shown = 0;
    json_object_foreach (values, value, names) {
        g_autoptr(GPtrArray) hosts = interned_texts(names);
        g_autofree char *where = hostlist_describe(hosts);
        if (json_object_size(values) == 1)
            html(out, "%s", value);
        else if (shown++ < MAX_VALUES)
            html(out, "<b>%s</b> on %s<br>", value, where);
    }
    html(out, "%s</td></tr>\n",
         shown > MAX_VALUES ? say("and %d more values", shown - MAX_VALUES) : "");
}

void html_node_differences(GString *out, const Document *document)
{
    g_autoptr(json_t) facts = json_object();
    FOR_EACH (const NodeVerdict, node, document->result->nodes)
        FOR_EACH_MEMBER (fact, node->facts)
            set_flag(facts, fact->key, true);
    if (!json_object_size(facts))
        return;
    g_autoptr(GString) differing = g_string_new(NULL);
    g_autoptr(GString) alike = g_string_new(NULL);
    const char *fact = NULL;
    json_t *unused = NULL;
    json_object_foreach (facts, fact, unused) {
        g_autoptr(json_t) values = document_hosts_by_value(document, fact);
        write_fact(json_object_size(values) > 1 ? differing : alike, fact, values);
    }
    html(out, "<h2 id=\"nodes\">The nodes</h2>\n<h3>How they differ</h3>\n");
    g_string_append_printf(
        out, differing->len ? "<table>%s</table>\n" : "<p>In nothing that was compared.%s</p>\n",
        differing->str);
    g_string_append_printf(out, "<h3>What they share</h3>\n<table>%s</table>\n", alike->str);
}
