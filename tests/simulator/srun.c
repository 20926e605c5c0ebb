/* Starts the tasks that can be started, and says of the rest what SLURM 22.05 says. */
#include "common/records.h"
#include "tests/simulator/chance.h"
#include "tests/simulator/commands.h"
#include "tests/simulator/ending.h"
#include "tests/simulator/network.h"
#include "tests/simulator/probes.h"

#include <stdio.h>
#include <unistd.h>

#define NO_CONNECTION "Communication connection failure"
#define LAUNCH_SECONDS 0.5
#define NO_BYTES "Zero Bytes were transmitted or received"

enum { LAUNCH_BYTES = 8192, EXIT_NO_LOG = 71, EXIT_NO_BYTES = 141, EXIT_NO_CONNECTION = 233 };

static struct {
    int exit_code;
    const char *failure; /* of the launch as a whole */
    bool aborted;
} launch;

static bool fail_to_reach(int node, const char *failure, int exit_code)
{
    printf("srun: error: Task launch for StepId=1.%d failed on node n%d: %s\n", step.id, node + 1,
           failure);
    launch.failure = failure;
    launch.exit_code = exit_code;
    launch.aborted = true;
    return false;
}

static bool reach(int node)
{
    if (cluster_node_is_dead(node) || network_obstacle(MANAGEMENT, cluster.batch_host, node, 8))
        return fail_to_reach(node, NO_CONNECTION, EXIT_NO_CONNECTION);
    if (!network_obstacle(MANAGEMENT, cluster.batch_host, node, LAUNCH_BYTES))
        return true;
    printf("srun: error: slurm_receive_msgs: [[n%d]:6818] failed: " NO_BYTES "\n", node + 1);
    return fail_to_reach(node, NO_BYTES, EXIT_NO_BYTES);
}

static bool exit_early(const Rank *first, int code)
{
    g_autofree char *text = g_strdup_printf("Exited with exit code %d", code);
    ending_report_node(first->number, text);
    launch.exit_code = MAX(launch.exit_code, code);
    return false;
}

static bool prepare_tmp(const Rank *first)
{
    int name = first->node + 1;
    if (!fault_met(READ_ONLY_TMP, first->node))
        return true;
    if (same(step_text("--mpi", "none"), "none")) {
        printf("slurmstepd-n%d: error: TMPDIR [/tmp] is not writeable\n"
               "slurmstepd-n%d: error: Setting TMPDIR to /tmp\n",
               name, name);
        return true;
    }
    /* PMIx cannot make its directory, and srun does not say where. */
    printf("srun: launch/slurm: launch_p_step_launch: StepId=1.%d aborted before step completely "
           "launched.\nsrun: Job step aborted: Waiting up to 7 seconds for job step to finish.\n",
           step.id);
    for (int i = 0; i < step.per_node; i++)
        printf("srun: error: task %d launch failed: Unspecified error\n", first->number + i);
    launch.aborted = true;
    launch.exit_code = MAX(launch.exit_code, 137);
    return false;
}

static bool start_node(const Rank *first)
{
    int name = first->node + 1;
    if (!reach(first->node) || !prepare_tmp(first))
        return false;
    if (fault_met(PROLOG, first->node)) {
        printf("slurmstepd-n%d: error: TaskProlog failed status=1\n", name);
        return exit_early(first, 1);
    }
    const char *dir = step_text("dir", NULL);
    if (!dir || !fault_met(NO_DIRECTORY, first->node))
        return true;
    for (int i = 0; i < step.per_node; i++)
        printf(LOG_TROUBLE "n%d: No such file or directory: %s/rank-%d.jsonl\n", name, dir,
               first->number + i);
    return exit_early(first, EXIT_NO_LOG);
}

/* An abort can catch a healthy node in its prolog, which then seems to have failed. */
static void interrupt_a_prolog(void)
{
    Rank *rank = &step.ranks[chance_below(step.size)];
    if (rank->state == UNSTARTED || !chance(0.5))
        return;
    rank->state = UNSTARTED;
    printf("slurmstepd-n%d: error: slurm task_prolog did not exit normally. reason: \n"
           "slurmstepd-n%d: error: TaskProlog failed status=1\n",
           rank->node + 1, rank->node + 1);
}

static void start_tasks(void)
{
    bool started = true;
    FOR_EACH_RANK (rank) {
        if (rank->number % step.per_node == 0)
            started = start_node(rank);
        rank->state = started ? RUNNING : UNSTARTED;
        step.doomed |= !started;
    }
    if (launch.failure)
        printf("srun: error: Application launch failed: %s\nsrun: Job step aborted\n",
               launch.failure);
    else if (launch.aborted)
        interrupt_a_prolog();
}

/* A new process has none of this step's state. */
static int go_on(void)
{
    g_autoptr(GPtrArray) argv = g_ptr_array_new();
    g_autofree char **words = step_next_words();
    g_ptr_array_add(argv, "srun");
    for (char **word = words; *word; word++)
        g_ptr_array_add(argv, *word);
    g_ptr_array_add(argv, NULL);
    puts(PULSE_NEXT);
    fflush(stdout);
    return execv("/proc/self/exe", (char **)argv->pdata);
}

/* For tests/faults/seeded.c. */
static void note_duration(void)
{
    const char *path = g_getenv("SIMULATED_CLOCK");
    FILE *file = path ? fopen(path, "ae") : NULL;
    if (!file)
        return;
    fprintf(file, "%f\n", LAUNCH_SECONDS + step.now);
    fclose(file);
}

static int run_probe(void)
{
    /* Now and then srun fails to end a step that it has aborted, and even exits with 0. */
    bool forgotten = launch.aborted && !launch.failure && chance(0.2);
    step.doomed &= !forgotten;
    bool killed = step.doomed && (launch.aborted || chance(0.6));
    bool world = false;
    FOR_EACH_RANK (rank)
        if (rank->state == RUNNING)
            rank_start(rank);
    if (same(step.probe, "node"))
        probe_node();
    else
        world = probe_with_mpi();
    ending_log(killed);
    step_write_log();
    note_duration();
    if (step.ranks->state != UNSTARTED)
        puts(PULSE_ALIVE);
    if (world && step.ranks->in_world)
        printf(PULSE_WORLD " %d\n", step.size);
    ending_pulse(killed);
    if (step.handed_over)
        return go_on();
    if (forgotten)
        return puts("srun: error: Timed out waiting for job step to complete") < 0;
    int code = ending_report(killed);
    return MAX(code, launch.exit_code);
}

int command_srun(char **words)
{
    if (same(*words, "--version"))
        return puts("slurm 22.05.8") < 0;
    if (same(*words, "--mpi=list"))
        return puts("MPI plugin types are...\n\tnone\n\tpmi2\n\tpmix") < 0;
    cluster_load();
    step_begin(words);
    cluster_rest_faults(step.id);
    start_tasks();
    if (!same(step.probe, "printenv"))
        return run_probe();
    FOR_EACH_RANK (rank)
        if (rank->state == RUNNING)
            printf("n%d\n", rank->node + 1);
    return launch.exit_code;
}
