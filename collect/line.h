/* Parses one line of a log. Reading these is most of a large report's time, and most of that went
 * into jansson's lexer and allocations. So lines as probes write them take a short way into an
 * arena, and all others go to jansson, whose word on them stands. */
#pragma once

#include "common/base.h"

/* NULL if it is not JSON. The value is borrowed until the next call; json_deep_copy keeps it. */
const json_t *line_parse(const char *text, size_t length);
