#include "common/fields.h"
#include "report/format.h"

void render_json(GString *out, const Document *document, const RenderOptions *options)
{
    (void)options;
    g_autoptr(json_t) summary = document_to_json(document);
    append_json(out, summary);
}
