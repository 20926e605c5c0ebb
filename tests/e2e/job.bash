# shellcheck shell=bash
# For tests of "mpidiag job": a file's tests share one lab, and each stages a job in it.

load "${BASH_SOURCE[0]%/*}/lab"

LAB_DIR=/tmp/mpidiag-job-$(cksum <<<"$BATS_FILE_TMPDIR" | cut -d" " -f1)
OUT=$LAB_DIR/home/run
export STAGED=$LAB_DIR/opt/staged
export INJECT=$LAB_DIR/opt/inject.so

setup_file() {
    lab_up 2
    lab run mkfifo pipe
}

teardown_file() {
    lab down
    rm -rf "$LAB_DIR"
}

teardown() {
    lab run scancel --quiet --full --signal=KILL --state=running
    lab run scancel --quiet --partition=debug
    eventually queue_is_empty
    rm -f "$LAB_DIR/home/stop"
    for node in n1 n2; do lab on $node rm -f /tmp/prolog || true; done
}

# queue OPTION...: sets JOB.
queue() { JOB=$(lab run sbatch --parsable "$@"); }

printed() { grep -q "$1" "$LAB_DIR/home/slurm-$JOB.out"; }

# stage COMMAND...: runs it on two nodes of two ranks, until it is ready. Under srun and load,
# Open MPI 4 sometimes crashes as it starts, and is then started again.
stage() {
    local _
    for _ in 1 2 3 4 5; do
        queue -N2 --ntasks-per-node=2 --wrap "$*"
        eventually is_ready_or_over
        printed ready && return
    done
    cat "$LAB_DIR/home/slurm-$JOB.out" && false
}

is_ready_or_over() { printed ready || queue_is_empty; }

# ask OPTION...: about $JOB, into $OUT. The summary has the verdict.
ask() {
    rm -rf "$OUT"
    lab run mpidiag job "$JOB" --out "$OUT" "$@" >/dev/null || [ -e "$OUT/summary.json" ]
}

# first_is CODE HOSTS RANKS [TEXT...]: the lists as JSON, and texts that its summary holds.
first_is() {
    local text
    summary_has ".findings[0] | .code == \"$1\" and .hosts == $2 and .ranks == $3" || return
    for text in "${@:4}"; do
        summary_has ".findings[0].summary | contains(\"$text\")" || return
    done
}

# line_of WORD [FILE]: "staged.c:26", for the line with that word in its comment.
line_of() {
    local file=${2:-staged.c}
    echo "$file:$(grep -nE "(/\\*|!) $1" "$ROOT/tests/programs/$file" | cut -d: -f1)"
}

state_is() { [ "$(lab run squeue -h -t all -j "$JOB" -o %T)" = "$1" ]; }

ends_well() {
    touch "$LAB_DIR/home/stop"
    eventually state_is COMPLETED || { lab root squeue -t all && lab root ps -eo stat,wchan:20,args && tail "$LAB_DIR"/home/*.out && false; }
    printed '^0 wrong$'
}
