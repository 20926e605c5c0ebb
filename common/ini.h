/* INI files as people save them. */
#pragma once

#include "common/base.h"

/* Fails, with words that name the cause, for what is no such file or is larger than 1 MiB. */
GKeyFile *ini_load(const char *path, GError **error);
