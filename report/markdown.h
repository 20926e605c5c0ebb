/* Pieces of the Markdown report that a ticket uses too. */
#pragma once

#include "report/document.h"

/* The text on one line, with no character that Markdown or HTML would act on. Interned. */
const char *markdown_text(const char *text);

void markdown_findings(GString *out, const Document *document);
void markdown_notes(GString *out, const Document *document, const char *title, bool gaps);
