#!/bin/bash
# An hour of checked broadcasts. For a longer soak, raise both --time and --duration.
#   sbatch [SBATCH OPTIONS] soak.sbatch [MPIDIAG RUN OPTIONS]
#SBATCH --job-name=mpidiag-soak
#SBATCH --nodes=4
#SBATCH --time=70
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
exec "$mpidiag" run --probes bcast --duration 1h "$@"
