#include "probes/sampler/discover.h"

#include "common/allowlist.h"
#include "probes/sampler/maps.h"
#include "probes/sampler/output.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_ENVIRONMENT = 2 << 20, MAX_DEPTH = 64, LISTPIDS_MS = 2000, MAX_STEP_DIGITS = 9 };

typedef struct {
    Process *items;
    size_t count;
} Processes;

/* Of the process that was read last. */
static char environment[MAX_ENVIRONMENT];
static size_t environment_length;

static int64_t resident_bytes;

static bool read_environment(pid_t pid)
{
    int fd = open(path_of("/proc/%d/environ", pid), O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, environment, sizeof environment - 1);
    if (fd >= 0)
        close(fd);
    environment_length = length > 0 ? (size_t)length : 0;
    environment[environment_length] = '\0';
    return length >= 0;
}

static const char *variable(const char *name)
{
    size_t length = strlen(name);
    for (const char *at = environment; at < environment + environment_length; at += strlen(at) + 1)
        if (strncmp(at, name, length) == 0 && at[length] == '=')
            return at + length + 1;
    return "";
}

static int number(const char *name)
{
    return (int)strtol(variable(name), NULL, 10);
}

/* The batch, extern and interactive steps have words or numbers near 2^32 for ids. */
static bool is_task_step(const char *step)
{
    return *step && strlen(step) <= MAX_STEP_DIGITS && !step[strspn(step, "0123456789")];
}

static int count_items(const char *list)
{
    int count = *list != '\0';
    for (; *list; list++)
        count += *list == ',';
    return count;
}

/* mpirun's ranks also inherit SLURM's variables, which then describe its daemons. */
static void identify(Process *process)
{
    const char *step = variable("SLURM_STEP_ID");
    const char *world = is_task_step(step) ? step : "";
    if (*variable("OMPI_COMM_WORLD_RANK")) {
        process->rank = number("OMPI_COMM_WORLD_RANK");
        process->size = number("OMPI_COMM_WORLD_SIZE");
        process->local_size = number("OMPI_COMM_WORLD_LOCAL_SIZE");
        snprintf(process->world, sizeof process->world, "mpirun %.80s", variable("PMIX_NAMESPACE"));
    } else if (*variable("PMI_RANK") && (*variable("MPI_LOCALNRANKS") || !*world)) {
        process->rank = number("PMI_RANK");
        process->size = number("PMI_SIZE");
        process->local_size = number("MPI_LOCALNRANKS");
        snprintf(process->world, sizeof process->world, "mpiexec %.9s", world);
    } else if (*world && *variable("SLURM_PROCID")) {
        process->rank = number("SLURM_PROCID");
        process->size = number("SLURM_STEP_NUM_TASKS");
        process->local_size = count_items(variable("SLURM_GTIDS"));
        snprintf(process->world, sizeof process->world, "step %.9s", world);
    }
}

/* Nodes that are containers can see each other's processes, and a rank in a container has a host
 * name of its own. */
static bool is_on_this_node(pid_t pid)
{
    char ours[64];
    char theirs[64];
    if (strcmp(read_link("/proc/self/ns/uts", ours, sizeof ours),
               read_link(path_of("/proc/%d/ns/uts", pid), theirs, sizeof theirs)) == 0)
        return true;
    /* Hydra hands its ranks the batch host's name, so the one that SLURM started is asked. */
    bool here = false;
    for (int depth = 0; depth < MAX_DEPTH && read_environment(pid) && *variable("SLURMD_NODENAME");
         depth++, pid = stat_of(pid, 0).parent)
        here = strcmp(variable("SLURMD_NODENAME"), output_host()) == 0;
    return here;
}

static bool is_ours(pid_t pid, const Stat *stat)
{
    char status[4096];
    read_text(path_of("/proc/%d/status", pid), status, sizeof status);
    return stat->state && stat->state != 'Z' && strcmp(stat->name, "mpidiag-sampler") != 0 &&
           *status && number_after(status, "Uid:") == getuid();
}

static void add(Processes *list, const Process *process)
{
    list->items = grown(list->items, list->count, sizeof *process);
    list->items[list->count++] = *process;
}

static Process *find(const Processes *list, pid_t pid)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].pid == pid)
            return &list->items[i];
    return NULL;
}

static void scan(const char *job, Processes *members, Processes *closed)
{
    DIR *all = opendir("/proc");
    for (struct dirent *entry; all && (entry = readdir(all));) {
        Process process = {.pid = (pid_t)strtol(entry->d_name, NULL, 10), .rank = -1};
        if (process.pid <= 0)
            continue;
        process.stat = stat_of(process.pid, 0);
        if (!is_ours(process.pid, &process.stat))
            continue;
        process.closed = !read_environment(process.pid);
        if (process.closed)
            add(closed, &process);
        if (strcmp(variable("SLURM_JOB_ID"), job) != 0 && strcmp(variable("SLURM_JOBID"), job) != 0)
            continue;
        identify(&process);
        if (is_on_this_node(process.pid)) {
            process.has_mpi = maps_hold_mpi(process.pid);
            add(members, &process);
        }
    }
    if (all)
        closedir(all);
}

static char *list_pids(const char *job)
{
    static char text[1 << 18];
    int ends[2];
    pid_t child = 0;
    size_t length = 0;
    posix_spawn_file_actions_t actions;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return text;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    bool started =
        posix_spawnp(&child, "scontrol", &actions, NULL,
                     (char *[]){"scontrol", "listpids", (char *)job, NULL}, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    struct pollfd answer = {ends[0], POLLIN, 0};
    for (ssize_t count; started && poll(&answer, 1, LISTPIDS_MS) > 0 &&
                        (count = read(ends[0], text + length, sizeof text - 1 - length)) > 0;)
        length += (size_t)count;
    close(ends[0]);
    if (started && kill(child, SIGKILL) == 0)
        waitpid(child, NULL, 0);
    return text;
}

/* The environment of a process that is not dumpable cannot be read, but SLURM knows whose it is. */
static void adopt_closed(const char *job, Processes *members, const Processes *closed)
{
    enum { PID, JOB, STEP, LOCAL_ID, GLOBAL_ID, COLUMNS };
    char *rest = list_pids(job);
    for (char *line; (line = strsep(&rest, "\n"));) {
        char *words[COLUMNS];
        char *position = NULL;
        for (int i = 0; i < COLUMNS; i++)
            words[i] = strtok_r(i ? NULL : line, " ", &position);
        Process *process =
            words[GLOBAL_ID] ? find(closed, (pid_t)strtol(words[PID], NULL, 10)) : NULL;
        if (!process)
            continue;
        if (is_task_step(words[STEP]) && *words[GLOBAL_ID] != '-') {
            process->rank = (int)strtol(words[GLOBAL_ID], NULL, 10);
            snprintf(process->world, sizeof process->world, "step %.9s", words[STEP]);
        }
        add(members, process);
    }
}

static bool is_launcher(const Process *process)
{
    static const char *const names[] = {"srun",    "orted",    "prted",   "orterun",    "prterun",
                                        "mpirun*", "mpiexec*", "hydra_*", "slurmstepd", NULL};
    return matches_any(names, process->stat.name);
}

static bool descends_from(const Processes *list, const Process *process, const Process *ancestor)
{
    for (int depth = 0; process && depth < MAX_DEPTH; depth++)
        if ((process = find(list, process->stat.parent)) == ancestor)
            return true;
    return false;
}

/* Wrappers and helpers share a rank's variables. The rank is the first that loaded MPI, or else
 * the last in the line, such as the program under a shell. */
static bool does_the_work(const Processes *list, const Process *process)
{
    for (const Process *other = list->items; other < list->items + list->count; other++) {
        bool twin = other != process && process->rank >= 0 && other->rank == process->rank &&
                    strcmp(other->world, process->world) == 0;
        if (twin && other->has_mpi && (!process->has_mpi || descends_from(list, process, other)))
            return false;
        if (!process->has_mpi && other->stat.parent == process->pid)
            return false;
    }
    return !is_launcher(process);
}

static Process *rank_among(const Processes *list, const Process *process)
{
    for (Process *other = list->items; other < list->items + list->count; other++)
        if (other->rank >= 0 && other->rank == process->rank &&
            strcmp(other->world, process->world) == 0)
            return other;
    return NULL;
}

bool discover_is_secret(const char *text)
{
    for (const char *at = environment; at < environment + environment_length;
         at += strlen(at) + 1) {
        const char *equals = strchr(at, '=');
        if (equals && strstr(text, equals + 1) && allowlist_secret_in(at))
            return true;
    }
    return false;
}

void discover_settings(pid_t pid)
{
    read_environment(pid);
    for (const char *at = environment; at < environment + environment_length;
         at += strlen(at) + 1) {
        char name[128];
        size_t length = strcspn(at, "=");
        snprintf(name, sizeof name, "%.*s", (int)length, at);
        if (length >= sizeof name || !at[length] || !allowlist_admits(name, at + length + 1))
            continue;
        Record *record = output_begin(REC_SETTING);
        output_text(record, "name", name);
        output_text(record, "value", at + length + 1);
        output_end(record);
    }
}

int64_t discover_resident_bytes(void)
{
    return resident_bytes;
}

size_t discover(const char *job, Process **found)
{
    Processes members = {0};
    Processes closed = {0};
    Processes ranks = {0};
    Processes others = {0};
    scan(job, &members, &closed);
    if (closed.count)
        adopt_closed(job, &members, &closed);
    resident_bytes = 0;
    for (const Process *process = members.items; process < members.items + members.count;
         process++) {
        resident_bytes += process->stat.resident_bytes;
        if (!does_the_work(&members, process))
            continue;
        /* Of two in a pipeline, as in "app | tee", the busier one. */
        Process *twin = rank_among(&ranks, process);
        if (!twin)
            add(process->rank >= 0 || process->closed ? &ranks : &others, process);
        else if (process->stat.cpu_seconds > twin->stat.cpu_seconds)
            *twin = *process;
    }
    Processes chosen = ranks.count ? ranks : others;
    free(ranks.count ? others.items : ranks.items);
    free(members.items);
    free(closed.items);
    *found = chosen.items;
    return chosen.count;
}
