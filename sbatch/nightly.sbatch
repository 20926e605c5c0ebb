#!/bin/bash
# A nightly pass as a small job of its own, for scrontab or plain sbatch. It queues the tests.
#   sbatch nightly.sbatch --state DIR [MPIDIAG NIGHTLY OPTIONS]
#SBATCH --job-name=mpidiag-pass
#SBATCH --ntasks=1
#SBATCH --time=5:00:00
#SBATCH --no-requeue

# begin site set-up
# Load the MPI that mpidiag was built with, for example:
# module load openmpi
# end site set-up

# SLURM runs a copy of this script, so it cannot find mpidiag by its own path.
mpidiag=${MPIDIAG:-'@BINDIR@/mpidiag'}
[ -x "$mpidiag" ] || mpidiag=mpidiag

exec "$mpidiag" nightly "$@"
