/* Prometheus's text format. */
#pragma once

#include "common/base.h"

/* Begins the gauge mpidiag_NAME. */
void prometheus_gauge(GString *out, const char *name, const char *help);

/* A label's value with its quotes. Interned. */
const char *prometheus_quote(const char *text);
