/* The standing outputs of nightly passes, from the ledger and the last night's document. */
#pragma once

#include "report/document.h"

void overview_html(GString *out, const json_t *ledger, const Document *night);
void overview_prometheus(GString *out, const json_t *ledger, const Document *night);

/* Whether the node's last test is too old to stand for it, at the time of this night. */
bool overview_is_stale(const json_t *node, const Document *night);
