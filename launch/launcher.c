#include "launch/launcher.h"

#include "common/fields.h"
#include "common/hostlist.h"
#include "common/words.h"
#include "launch/argv.h"
#include "launch/child.h"
#include "launch/install.h"

#include <signal.h>
#include <unistd.h>

typedef struct {
    const char *name; /* ours and srun's */
    const char *mpirun;
    const char *intel;
} Binding;

static const Binding bindings[] = {
    {"none", "none", NULL},          {"cores", "core", "core"}, {"threads", "hwthread", "1"},
    {"sockets", "socket", "socket"}, {"ldoms", "numa", "numa"},
};

static const Binding *binding_of(const Step *step)
{
    const Binding *binding = bindings;
    while (!same(binding->name, step->bind))
        binding++;
    return binding;
}

const char *launcher_mpirun(const json_t *settings)
{
    if (settings && !field_is(settings, "launch.mpirun", "auto"))
        return intern(field_text(settings, "launch.mpirun"));
    g_autofree char *text = NULL;
    if (!g_file_get_contents(install_path(INSTALL_PROBES, "mpirun.txt"), &text, NULL, NULL))
        return "mpirun";
    return intern(g_strstrip(text));
}

static void identify_mpirun(Launcher *launcher)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *version =
        child_ask((const char *[]){launcher->program, "--version", NULL}, NULL, 20, NULL, &error);
    launcher->kind = LAUNCHER_HYDRA;
    if (!version)
        launcher->problem = intern(error->message);
    else if (g_regex_match_simple("Open ?(MPI|RTE)|PRRTE", version, 0, 0))
        launcher->kind = LAUNCHER_OPEN_MPI;
    else if (strstr(version, "Intel(R) MPI"))
        launcher->kind = LAUNCHER_INTEL;
}

bool launcher_choose(Launcher *launcher, const json_t *settings, const Allocation *allocation,
                     GError **error)
{
    *launcher = (Launcher){.kind = LAUNCHER_SRUN, .program = "srun", .in_job = allocation->job};
    if (field_is(settings, "launch.launcher", "srun") && !allocation->job)
        return FAIL(error, "--launcher srun needs a SLURM job: use \"mpidiag submit\", or salloc");
    if (allocation->job && !field_is(settings, "launch.launcher", "mpirun")) {
        const char *type = field_text(settings, "launch.mpi");
        launcher->mpi_type = intern(same(type, "auto") ? g_getenv("SLURM_MPI_TYPE") : type);
        return true;
    }
    launcher->program = launcher_mpirun(settings);
    identify_mpirun(launcher);
    return true;
}

Launcher launcher_for(const Launcher *chosen, const Step *step)
{
    if (!step->probe->without_mpi)
        return *chosen;
    return chosen->in_job ? (Launcher){LAUNCHER_SRUN, "srun", "none", true, NULL}
                          : (Launcher){.kind = LAUNCHER_NONE, .program = "no launcher"};
}

static void add_srun(GPtrArray *argv, const Launcher *launcher, const Step *step)
{
    g_autofree char *hosts = hostlist_compress(step->hosts);
    if (launcher->mpi_type)
        argv_add(argv, "--mpi=%s", launcher->mpi_type);
    argv_add(argv, "--nodes=%d", step->nodes);
    argv_add(argv, "--ntasks=%d", step_ranks(step));
    argv_add(argv, "--ntasks-per-node=%d", step->ranks_per_node);
    /* With a CPU count the step holds only those CPUs, and SLURM binds even under "none". */
    if (step->cpus_per_task)
        argv_add(argv, "--cpus-per-task=%d", step->cpus_per_task);
    if (step->oversubscribed)
        argv_add(argv, "--overcommit");
    argv_add(argv, "--cpu-bind=%s", step->bind);
    argv_add(argv, "--nodelist=%s", hosts);
    argv_add_all(argv, (const char *[]){"--distribution=block", "--overlap", "--export=ALL", NULL});
    /* All of the job's memory, whatever a step that is still being ended holds of it. */
    argv_add(argv, "--mem=0");
    argv_add(argv, "--kill-on-bad-exit=%d", !step->probe->without_mpi);
}

/* The cores or hardware threads for each rank; 0 under the other bindings. */
static int units_per_rank(const Step *step)
{
    if (same(step->bind, "cores"))
        return step->cpus_per_task / step->threads_per_core;
    return same(step->bind, "threads") ? step->cpus_per_task : 0;
}

static void add_open_mpi(GPtrArray *argv, const Step *step)
{
    int units = units_per_rank(step);
    if (geteuid() == 0)
        argv_add(argv, "--allow-run-as-root");
    if (same(step->bind, "threads"))
        argv_add(argv, "--use-hwthread-cpus");
    argv_add(argv, "--map-by");
    /* By node, Open MPI 5 would put all ranks on the first socket. The slots set their number. */
    if (same(step->bind, "sockets") || same(step->bind, "ldoms"))
        argv_add(argv, "%s:OVERSUBSCRIBE", binding_of(step)->mpirun);
    else
        argv_add(argv, "ppr:%d:node%s:OVERSUBSCRIBE", step->ranks_per_node,
                 units > 1 ? say(":PE=%d", units) : "");
    argv_add_all(argv, (const char *[]){"--bind-to", binding_of(step)->mpirun, NULL});
}

static void add_hydra(GPtrArray *argv, const Step *step)
{
    int units = units_per_rank(step);
    /* Without this, one rank's death gets the others killed before they can say where they are. */
    argv_add(argv, "-disable-auto-cleanup");
    argv_add(argv, "-bind-to");
    argv_add(argv, "%s%s", binding_of(step)->mpirun, units > 1 ? say(":%d", units) : "");
}

static void add_intel(GPtrArray *argv, const Step *step)
{
    const char *domain = binding_of(step)->intel;
    if (units_per_rank(step) > 1)
        domain = say("%d:compact", step->cpus_per_task);
    argv_add_all(argv, domain ? (const char *[]){"-genv", "I_MPI_PIN_DOMAIN", domain, NULL}
                              : (const char *[]){"-genv", "I_MPI_PIN", "0", NULL});
    argv_add_all(argv, (const char *[]){"-genv", "I_MPI_JOB_RESPECT_PROCESS_PLACEMENT", "0", "-ppn",
                                        say("%d", step->ranks_per_node), NULL});
}

GPtrArray *launcher_command(const Launcher *launcher, const Step *step, const char *host_file)
{
    if (launcher->kind == LAUNCHER_NONE)
        return argv_new(NULL, NULL);
    GPtrArray *argv = argv_new(launcher->program, NULL);
    if (launcher->kind == LAUNCHER_SRUN) {
        add_srun(argv, launcher, step);
        return argv;
    }
    if (launcher->kind == LAUNCHER_OPEN_MPI)
        add_open_mpi(argv, step);
    else if (launcher->kind == LAUNCHER_HYDRA)
        add_hydra(argv, step);
    else
        add_intel(argv, step);
    if (launcher->in_job)
        argv_add_all(argv,
                     (const char *[]){launcher->kind == LAUNCHER_OPEN_MPI ? "--hostfile" : "-f",
                                      host_file, NULL});
    argv_add_all(argv, (const char *[]){"-n", say("%d", step_ranks(step)), NULL});
    return argv;
}

char *launcher_host_file(const Launcher *launcher, const Step *step, const Allocation *allocation)
{
    if (!launcher->in_job || (launcher->kind == LAUNCHER_SRUN && !step->probe->without_mpi))
        return NULL;
    GString *text = g_string_new(NULL);
    FOR_EACH (const char, host, step->hosts) {
        const char *address = g_hash_table_lookup(allocation->addresses, host);
        if (step->probe->without_mpi)
            g_string_append_printf(text, "%s %s\n", host, address ? address : host);
        else
            g_string_append_printf(text, "%s%s%d\n", host,
                                   launcher->kind == LAUNCHER_OPEN_MPI ? " slots=" : ":",
                                   step->ranks_per_node);
    }
    return g_string_free(text, FALSE);
}

char **launcher_environment(const Launcher *launcher, const Step *step)
{
    static const char inherited[] =
        "^(SLURM_(CPU_BIND.*|MEM_BIND.*|MEM_PER_.*|NTASKS.*|NPROCS|[CG]PUS_PER_TASK|TRES_PER_TASK|"
        "DISTRIBUTION|EXACT|LABELIO|STDOUTMODE|STDERRMODE|HOSTFILE|PROCID)|"
        "SRUN_(CPUS_PER_TASK|OUTPUT|ERROR)|PMI_(RANK|SIZE|FD)|"
        "PMIX_(RANK|NAMESPACE|SERVER_URI.*)|OMPI_COMM_WORLD_.*)$";
    g_autoptr(GRegex) unwanted = g_regex_new(inherited, 0, 0, NULL);
    g_auto(GStrv) names = g_listenv();
    char **env = g_get_environ();
    for (char **name = names; *name; name++)
        if (g_regex_match(unwanted, *name, 0, NULL))
            env = g_environ_unsetenv(env, *name);
    /* mpirun takes the job's task count for its slots, and would think the nodes oversubscribed. */
    if (launcher->in_job && launcher->kind != LAUNCHER_SRUN)
        env = g_environ_setenv(env, "SLURM_TASKS_PER_NODE", g_getenv("SLURM_JOB_CPUS_PER_NODE"),
                               TRUE);
    /* Without direct connections, SLURM's PMIx looks a step's nodes up by their place in the job's
     * list, and so hangs every step that does not start at the job's first node. */
    g_autofree char *hosts = hostlist_compress(step->hosts);
    if (launcher->kind == LAUNCHER_SRUN && g_getenv("SLURM_PMIX_DIRECT_CONN"))
        env = g_environ_setenv(env, "SLURM_JOB_NODELIST", hosts, TRUE);
    return env;
}

int launcher_warning_signal(const Launcher *launcher)
{
    /* srun answers SIGTERM by killing its tasks outright, but passes SIGUSR1 on. */
    return launcher->kind == LAUNCHER_SRUN ? SIGUSR1 : SIGTERM;
}

const char *launcher_title(const Launcher *launcher)
{
    g_autofree char *name = g_path_get_basename(launcher->program);
    return launcher->mpi_type ? say("%s --mpi=%s", name, launcher->mpi_type) : say("%s", name);
}
