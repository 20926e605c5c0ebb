#include "common/fields.h"
#include "common/records.h"
#include "report/format.h"

static int append_bytes(const char *bytes, size_t count, void *out)
{
    g_string_append_len(out, bytes, (gssize)count);
    return 0;
}

void render_json(GString *out, const Document *document, const RenderOptions *options)
{
    (void)options;
    g_autoptr(json_t) summary = json_pack(
        "{si ss sO s[] s[] sO sO sO}", "format", MPIDIAG_FORMAT, "verdict",
        verdict_name(document->verdict), "run", document->run, "findings", "not_checked", "steps",
        document->steps, "trials", document->trials, "retests", document->retests);
    FOR_EACH (const Finding, finding, document->findings) {
        json_array_append_new(child_array(summary, "findings"), finding_to_json(finding));
        if (same(finding->code, CODE_NOT_CHECKED))
            json_array_append_new(child_array(summary, "not_checked"),
                                  text_value(finding->summary));
    }
    json_object_set(summary, "nodes", document->nodes);
    json_object_set(summary, "links", document->links);
    json_dump_callback(summary, append_bytes, out, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    g_string_append_c(out, '\n');
}
