# shellcheck shell=bash
# For tests on the lab: each gets a new cluster, with mpidiag installed and on its PATH.

load "${BASH_SOURCE[0]%/*}/helpers"

export LAB_DIR=/tmp/mpidiag-test-$$
OUT=$LAB_DIR/home/run
export INJECT=$LAB_DIR/opt/inject.so

lab() { "$ROOT/tests/lab/lab.sh" "$@" 3>&-; }

lab_up() {
    lab up "$1"
    make -s -C "$ROOT" -o all install BUILD="$BUILD" PREFIX="$LAB_DIR/opt"
    cp "$BUILD"/tests/faults/*.so "$BUILD"/tests/programs/* "$LAB_DIR/opt"
}

teardown() {
    stop_load
    lab down
    rm -rf "$LAB_DIR"
}

# submit [NAME=VALUE...] OPTION...: a sweep into $OUT, waited for.
submit() {
    local settings=()
    while [[ ${1:-} == [A-Z]*=* ]]; do
        settings+=("$1")
        shift
    done
    lab run env "${settings[@]}" mpidiag submit --wait --out "$OUT" "$@"
}

# filter NODE RULE: an nftables rule on what the node receives.
filter() {
    lab on "$1" nft "add table ip lab; add chain ip lab input { type filter hook input priority 0; }; add rule ip lab input $2"
}

queue_is_empty() { [ -z "$(lab run squeue -h)" ]; }
