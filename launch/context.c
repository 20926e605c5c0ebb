#include "launch/context.h"

#include "common/allowlist.h"
#include "common/fields.h"
#include "common/install.h"
#include "common/output.h"
#include "common/rundir.h"
#include "common/words.h"
#include "launch/child.h"
#include "launch/outline.h"
#include "launch/secrets.h"

#define CAPTURE_SECONDS 10.0

/* Named one by one, since the rest holds hosts, users and keys. */
#define SLURM_SETTINGS                                                                             \
    "^(SLURM_VERSION|Mpi(Default|Params)|PMIx(Direct\\w+|Timeout|CollFence|NetDevicesUCX|TlsUCX)|" \
    "TaskPlugin(Param)?|SelectType(Parameters)?|ProctrackType|Switch(Type|Parameters)|"            \
    "Topology(Plugin|Param)|LaunchParameters|PrologFlags|PropagateResourceLimits(Except)?|"        \
    "Constrain(Cores|Devices|RAMSpace)|JobContainerType|GresTypes|DefMemPer(CPU|Node)|"            \
    "SrunPortRange|(Message|TCP|UnkillableStep)Timeout|KillOnBadExit|KillWait) *= (?!\\(null\\))"

json_t *context_describe(void)
{
    static const char *const from_variables[][2] = {{"cluster", "SLURM_CLUSTER_NAME"},
                                                    {"partition", "SLURM_JOB_PARTITION"},
                                                    {"reservation", "SLURM_JOB_RESERVATION"},
                                                    {"qos", "SLURM_JOB_QOS"},
                                                    {"threads_per_core", "SLURM_THREADS_PER_CORE"},
                                                    {"account", "SLURM_JOB_ACCOUNT"},
                                                    {"submit_host", "SLURM_SUBMIT_HOST"},
                                                    {"home", "HOME"},
                                                    {"path", "PATH"},
                                                    {"ld_library_path", "LD_LIBRARY_PATH"},
                                                    {"modules", "LOADEDMODULES"}};
    json_t *context = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(from_variables); i++)
        set_text(context, from_variables[i][0], g_getenv(from_variables[i][1]));
    set_text(context, "user", g_get_user_name());
    set_text(context, "host", g_get_host_name());
    set_text(context, "program", install_path(INSTALL_COMMAND, NULL));
    json_t *settings = child_object(context, "environment");
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (allowlist_admits(*name, g_getenv(*name)))
            set_text(settings, *name, g_getenv(*name));
    secrets_hide_in_json(context);
    return context;
}

/* With a bare environment, since such tools print what they are given. */
static bool capture(const char *dir, const char *file, const char *const *argv)
{
    g_auto(GStrv) env = g_new0(char *, 1);
    for (const char *const *name =
             (const char *[]){"PATH", "LD_LIBRARY_PATH", "HOME", "OPAL_PREFIX", "I_MPI_ROOT", NULL};
         *name; name++)
        if (g_getenv(*name))
            env = g_environ_setenv(env, *name, g_getenv(*name), TRUE);
    g_autofree char *answer = child_ask(argv, env, CAPTURE_SECONDS, NULL, NULL);
    return answer && rundir_write(dir, say(RUNDIR_CONTEXT "/%s", file), answer, NULL);
}

static char *ask_scontrol(const char *const *argv)
{
    return child_ask(argv, NULL, CAPTURE_SECONDS, NULL, NULL);
}

static void capture_slurm_settings(const char *dir, const char *config)
{
    g_autoptr(GRegex) wanted = g_regex_new(SLURM_SETTINGS, G_REGEX_RAW, 0, NULL);
    g_auto(GStrv) lines = g_strsplit(config, "\n", -1);
    g_autoptr(GString) kept = g_string_new(NULL);
    for (char **line = lines; *line; line++)
        if (g_regex_match(wanted, *line, 0, NULL))
            g_string_append_printf(kept, "%s\n", *line);
    rundir_write(dir, RUNDIR_SLURM_SETTINGS, kept->str, NULL);
}

char *context_job_script(const char *job)
{
    g_autofree char *script =
        ask_scontrol((const char *[]){"scontrol", "write", "batch_script", job, "-", NULL});
    if (!script || !g_str_has_prefix(script, "#!"))
        return NULL;
    secrets_learn(script);
    return g_steal_pointer(&script);
}

void context_capture_job(const char *dir, const char *script)
{
    g_autofree char *config = ask_scontrol((const char *[]){"scontrol", "show", "config", NULL});
    if (!config)
        return;
    g_mkdir_with_parents(say("%s/" RUNDIR_CONTEXT, dir), 0777);
    capture_slurm_settings(dir, config);
    if (!script || rundir_has(dir, RUNDIR_SCRIPT))
        return;
    /* SLURM shows a script only to its owner and to operators. */
    g_autofree char *outline = outline_script(script);
    output_write_private(say("%s/" RUNDIR_CAPTURED_SCRIPT, dir), outline, strlen(outline), NULL);
}

void context_capture(const char *dir, const char *mpirun)
{
    g_mkdir_with_parents(say("%s/" RUNDIR_CONTEXT, dir), 0777);
    g_autofree char *found = g_find_program_in_path(mpirun);
    g_autofree char *bin = g_path_get_dirname(found ? found : "/usr/bin/mpirun");
    /* Debian keeps the tools of both families in one directory. */
    if (g_str_has_suffix(mpirun, ".mpich") ||
        !capture(dir, "ompi_info.txt", (const char *[]){say("%s/ompi_info", bin), "--all", NULL}))
        capture(dir, "mpichversion.txt", (const char *[]){say("%s/mpichversion", bin), NULL});
    capture(dir, "mpirun-version.txt", (const char *[]){mpirun, "--version", NULL});
    capture(dir, "slurm-version.txt", (const char *[]){"srun", "--version", NULL});
    capture(dir, "ip-address.txt", (const char *[]){"ip", "address", NULL});
    capture(dir, "ip-route.txt", (const char *[]){"ip", "route", NULL});
    capture(dir, "lstopo.txt",
            (const char *[]){"lstopo-no-graphics", "--no-io", "--of", "console", NULL});
    capture(dir, "lstopo.xml",
            (const char *[]){"lstopo-no-graphics", "--no-io", "--of", "xml", NULL});
    if (!g_getenv("SLURM_JOB_ID"))
        return;
    g_autofree char *script = context_job_script(g_getenv("SLURM_JOB_ID"));
    context_capture_job(dir, script);
}
