#include "collect/outcome.h"
#include "collect/phrases.h"
#include "collect/rules/rules.h"

void rule_launch_failed(Judge *judge, const StepLog *step)
{
    if (step->outcome != OUTCOME_LAUNCH_FAILED)
        return;
    Finding *finding = judge_add(judge, "launch-failed", SEVERITY_FAIL, step);
    int started = 0;
    FOR_EACH_RANK (rank, step)
        started += rank->started;
    const char *launcher = field_text(step->spec, "launcher");
    finding->summary = say("%s did not start under %s: %s.", say_step(step), launcher,
                           started ? "no rank got through MPI_Init" : "no rank began its log");
    set_int(finding->evidence, "ranks_started", started);
    cite_output(finding, step);
    if (!started)
        finding->advice = "check that the launcher works, and that mpidiag and its MPI library are "
                          "installed on every node.";
    else if (g_str_has_prefix(launcher, "srun"))
        finding->advice =
            "another type from \"srun --mpi=list\" as mpi in [launch], or --launcher mpirun.";
    else
        finding->advice = "check the MPI settings in the environment, and that this mpirun belongs "
                          "to the MPI that mpidiag was built with.";
}
