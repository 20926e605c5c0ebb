/* Which fault a test asked for, and whether this process is meant. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static inline const char *fault_setting(const char *name, const char *fallback)
{
    const char *value = getenv(name);
    return value ? value : fallback;
}

static inline bool fault_is(const char *name)
{
    static const char *_Atomic fault;
    if (!fault)
        fault = fault_setting("FAULT", "");
    return strcmp(fault, name) == 0;
}

static inline bool fault_applies(void)
{
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    const char *rank = fault_setting("OMPI_COMM_WORLD_RANK",
                                     fault_setting("PMI_RANK", fault_setting("SLURM_PROCID", "0")));
    return strcmp(fault_setting("FAULT_RANK", rank), rank) == 0 &&
           strcmp(fault_setting("FAULT_HOST", host), host) == 0 &&
           strstr(program_invocation_short_name, fault_setting("FAULT_PROBE", ""));
}
