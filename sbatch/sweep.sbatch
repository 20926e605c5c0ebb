#!/bin/bash
# Every probe across node counts, ranks per node and CPU bindings.
#   sbatch [SBATCH OPTIONS] sweep.sbatch [MPIDIAG RUN OPTIONS]
#SBATCH --job-name=mpidiag-sweep
#SBATCH --nodes=4
#SBATCH --time=60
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
exec "$mpidiag" run \
    --nodes 1,2,all \
    --ranks-per-node 1,2 \
    --bind none,cores \
    "$@"
