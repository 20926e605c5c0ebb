#include "report/explanation.h"

#include "common/fields.h"
#include "common/words.h"
#include "report/result_json.h"
#include "report/text.h"

static void explain_as_text(GString *out, const GPtrArray *findings)
{
    FOR_EACH (const Finding, finding, findings) {
        const char *heading = finding->summary;
        if (finding->cause) {
            bool coded =
                finding->code != CODE_KNOWN_MESSAGE && !same(finding->name, finding->cause);
            const char *where = finding_where(finding);
            heading = say("%s%s%s%s", finding->cause, coded ? say(" (%s)", finding->name) : "",
                          *where ? "  " : "", where);
        }
        g_autofree char *safe = text_printable(heading);
        g_string_append_printf(out, "%s%s\n", out->len ? "\n" : "", safe);
        if (finding->cause)
            text_paragraph(out, finding->summary);
        FOR_EACH (const char, detail, finding->details)
            text_paragraph(out, detail);
        if (*finding->advice)
            text_paragraph(out, say("Try: %s", finding->advice));
    }
}

/* Output alone never shows that a job was healthy, so the verdict is never a pass. */
static void explain_as_json(GString *out, const GPtrArray *findings)
{
    bool failed = ((const Finding *)findings->pdata[0])->cause;
    g_autoptr(json_t) json = json_pack("{si ss s[] s[]}", "format", 1, "verdict",
                                       failed ? "fail" : "unknown", "findings", "notes");
    FOR_EACH (const Finding, finding, findings)
        json_array_append_new(child_array(json, finding->cause ? "findings" : "notes"),
                              finding_to_json(finding));
    append_json(out, json);
}

Explainer *explanation_format(const char *name, GError **error)
{
    if (!g_ascii_strcasecmp(name, "text"))
        return explain_as_text;
    if (!g_ascii_strcasecmp(name, "json"))
        return explain_as_json;
    g_set_error(error, MPIDIAG_ERROR, 0, "unknown format \"%s\"; explain has text and json", name);
    return NULL;
}
