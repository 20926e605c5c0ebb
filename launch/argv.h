/* Building a command: a GPtrArray of strings that it owns. */
#pragma once

#include "common/base.h"

/* A command of these words, ended by NULL. */
GPtrArray *argv_new(const char *word, ...) G_GNUC_NULL_TERMINATED;

void argv_add(GPtrArray *argv, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* `words` may be NULL. */
void argv_add_all(GPtrArray *argv, const char *const *words);

/* The words as a NULL-terminated array, valid until the command changes. */
const char *const *argv_words(GPtrArray *argv);

/* The command as one would type it. */
char *argv_to_shell(const GPtrArray *argv);
