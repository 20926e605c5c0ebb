#!/bin/bash
# Every probe once, on all nodes of the job.
#   sbatch [SBATCH OPTIONS] quick.sbatch [MPIDIAG RUN OPTIONS]
#SBATCH --job-name=mpidiag-quick
#SBATCH --nodes=2
#SBATCH --time=10
#SBATCH --exclusive
#SBATCH --no-requeue
#SBATCH --no-kill

# begin site set-up
# Load the MPI that mpidiag was built with, for example:
# module load openmpi
# end site set-up

# SLURM runs a copy of this script, so it cannot find mpidiag by its own path.
mpidiag=${MPIDIAG:-'@BINDIR@/mpidiag'}
[ -x "$mpidiag" ] || mpidiag=mpidiag

# exec, so that mpidiag itself hears scancel and can still write its report.
exec "$mpidiag" run "$@"
