/* INI files as people save them. */
#pragma once

#include "common/base.h"

/* Fails, with words that name the cause, for what is no such file or is larger than 1 MiB. */
GKeyFile *ini_load(const char *path, GError **error);

/* Of a key that exists, without the quotes that people put around it and the comment after it. */
char *ini_value(GKeyFile *file, const char *section, const char *key);
