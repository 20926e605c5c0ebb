/* What a user's job did on each of its nodes while it was watched. */
#include "common/fields.h"
#include "common/value_read.h"
#include "report/html/page.h"

enum { MAX_ROWS = 64 };

void html_job_nodes(GString *out, const Document *document)
{
    static const char *const columns[][2] = {{"processes", "Processes"},
                                             {"busy_cpus", "CPUs in use"},
                                             {"private_mib", "Private memory, MiB"},
                                             {"io_mb_per_s", "Read and written, MB/s"},
                                             {"network_mb_per_s", "The node's network, MB/s"}};
    int rows = 0;
    FOR_EACH (const NodeVerdict, node, document->result->nodes) {
        if (!value_first(node->figures) || rows++ >= MAX_ROWS)
            continue;
        if (rows == 1)
            html(out, "<h2 id=\"nodes\">The nodes</h2>\n<table><tr><th>Node</th>");
        for (size_t c = 0; rows == 1 && c < G_N_ELEMENTS(columns); c++)
            html(out, "<th>%s</th>", columns[c][1]);
        html(out, "</tr>\n<tr><th>%s</th>", node->host);
        for (size_t c = 0; c < G_N_ELEMENTS(columns); c++)
            html(out, c ? "<td class=\"n\">%.2f</td>" : "<td class=\"n\">%.0f</td>",
                 get_number(node->figures, columns[c][0]));
    }
    if (rows)
        html(out, "</tr></table>\n");
    if (rows > MAX_ROWS)
        html(out, "<p>%d more nodes are in summary.json.</p>\n", rows - MAX_ROWS);
}
