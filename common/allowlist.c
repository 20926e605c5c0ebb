#include "common/allowlist.h"

#include <fnmatch.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* SLURM's variables are named one by one: its prefix also covers tokens and free text. */
static const char *const allowed[] = {"OMPI_MCA_*",
                                      "PMIX_MCA_*",
                                      "PRTE_MCA_*",
                                      "MPIR_CVAR_*",
                                      "MPICH_*",
                                      "MV2_*",
                                      "MVP_*",
                                      "I_MPI_*",
                                      "UCX_*",
                                      "UCC_*",
                                      "FI_*",
                                      "PSM2_*",
                                      "PSM3_*",
                                      "HCOLL_*",
                                      "OMP_NUM_THREADS",
                                      "OMP_PROC_BIND",
                                      "OMP_PLACES",
                                      "LD_PRELOAD",
                                      "SLURM_JOB_ID",
                                      "SLURM_STEP_ID",
                                      "SLURM_MPI_TYPE",
                                      "SLURM_CPU_BIND_TYPE",
                                      "SLURM_CPUS_PER_TASK",
                                      "SLURM_CPUS_ON_NODE",
                                      "SLURM_DISTRIBUTION",
                                      "SLURM_HINT",
                                      "SLURM_MEM_PER_*",
                                      "SLURM_NETWORK",
                                      "SLURM_PMIX_DIRECT_CONN*",
                                      "SLURM_TOPOLOGY_ADDR",
                                      NULL};

static const char *const secret[] = {"*JWT*",
                                     "*TOKEN*",
                                     "*SECRET*",
                                     "*PASS*",
                                     "*PWD*",
                                     "*CRED*",
                                     "*AUTH*",
                                     "*KEY*",
                                     "*COOKIE*",
                                     "*PRIVATE*",
                                     "*LICENSE*",
                                     "*UUID*",
                                     "*precondition_transports*",
                                     "*env_list*",
                                     NULL};

/* The launcher's wiring, which differs in every step and holds its contact addresses. */
static const char *const wiring[] = {"OMPI_MCA_orte_*",
                                     "OMPI_MCA_ess*",
                                     "OMPI_MCA_initial_wdir",
                                     "OMPI_MCA_pmix",
                                     "OMPI_MCA_shmem_RUNTIME*",
                                     "OMPI_MCA_num_procs",
                                     "OMPI_MCA_cpu_type",
                                     "*_HOSTNAME",
                                     "I_MPI_INFO_*",
                                     "I_MPI_PIN_INFO",
                                     "I_MPI_PIN_MAPPING",
                                     NULL};

static bool matches_any(const char *const *patterns, const char *name, int flags)
{
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, name, flags) == 0)
            return true;
    return false;
}

bool allowlist_is_secret(const char *name)
{
    return matches_any(secret, name, FNM_CASEFOLD);
}

const char *allowlist_secret_in(const char *entry)
{
    /* Shorter values, such as "1" or "none", are settings. A path only says where a secret is. */
    enum { MIN_SECRET_BYTES = 7, MAX_NAME = 128 };
    const char *equals = strchr(entry, '=');
    if (!equals || strlen(equals + 1) < MIN_SECRET_BYTES || equals[1] == '/')
        return NULL;
    char name[MAX_NAME];
    snprintf(name, sizeof name, "%.*s", (int)(equals - entry), entry);
    return allowlist_is_secret(name) ? equals + 1 : NULL;
}

static bool repeats_a_secret(const char *value)
{
    for (char **entry = environ; *entry; entry++) {
        const char *equals = strchr(*entry, '=');
        if (equals && strstr(value, equals + 1) && allowlist_secret_in(*entry))
            return true;
    }
    return false;
}

bool allowlist_admits(const char *name, const char *value)
{
    bool password_in_url = fnmatch("*://*:*@*", value, 0) == 0;
    return matches_any(allowed, name, 0) && !allowlist_is_secret(name) &&
           !matches_any(wiring, name, FNM_CASEFOLD) && !password_in_url && !repeats_a_secret(value);
}
