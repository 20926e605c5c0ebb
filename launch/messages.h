/* Messages of launchers and libraries whose cause is known. */
#pragma once

#include "common/fields.h"
#include "model/message.h"

/* Messages are Entry, in the order in which they are tried. */
typedef struct {
    Message message;
    GRegex *match;
    GRegex *needs; /* this and the next two may be NULL */
    GRegex *before;
    GRegex *after;
} Entry;

/* The site's messages.ini, then the shipped entries that it does not replace. */
GPtrArray *messages_load_installed(GError **error);

/* The same from these files; `site` may be NULL. */
GPtrArray *messages_load(const char *shipped, const char *site, GError **error);

/* Match: the lines that hold a message, in order. They point into `messages`. */
GArray *messages_scan(const GPtrArray *messages, const char *text, size_t length);

/* For each message in a step's output that adds to what its ranks log: its name, first line, count,
 * cause, fix and code. */
json_t *messages_match(const GPtrArray *messages, const char *text, size_t length);
