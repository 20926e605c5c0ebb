#!/bin/bash
# defects.sh BUILD: runs each defect of defects.txt, or those in DEFECTS, under its probe. It fails
# if fewer than nine in ten are a warning or a failure.
set -uo pipefail
ROOT=$(readlink -f "$(dirname "$0")/../..")
BUILD=$(readlink -f "$1")
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
printf '[limits]\nretest_time = %s\n[library]\nsearch_time = 0\n' "${RETEST_TIME:-120}" >"$scratch/conf"

tried=0
caught=0
while read -r probe name _; do
    [[ " ${DEFECTS:-$name} " == *" $name "* ]] || continue
    DEFECT=$name LD_PRELOAD=$BUILD/tests/faults/defects_$probe.so "$BUILD/bin/mpidiag" run --probes "$probe" \
        --duration 8 --stall 3 --config "$scratch/conf" --out "$scratch/$name" </dev/null >/dev/null 2>&1
    found=$(jq -r '[.findings[] | select(.severity == "warn" or .severity == "fail").code] | join(" ")' \
        "$scratch/$name/summary.json")
    tried=$((tried + 1))
    [ -z "$found" ] || caught=$((caught + 1))
    printf '%-8s %-28s %s\n' "$probe" "$name" "${found:-MISSED}"
done <"$ROOT/tests/faults/defects.txt"
echo "$caught of $tried defects were caught"
[ $((10 * caught)) -ge $((9 * tried)) ]
