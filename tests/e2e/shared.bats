#!/usr/bin/env bats
# Probes share a launch for as long as they pass.

load helpers

teardown() { nothing_runs; }

PROBES=(--probes 'links,eager,bcast,notify,attrs' --duration 0.2 --stall 1 --config "$NO_RETESTS")

# For each step in turn, the number of the launch that ran its rank 0.
launches() {
    local logs
    mapfile -t logs < <(jq -r 'select(.kind != "control") | input_filename | sub("step.json$"; "rank-0.jsonl")' "$OUT"/steps/*/step.json)
    jq -cs 'map(select(.rec == "start").pid) | . as $all | map(. as $pid | $all | index($pid))' "${logs[@]}"
}

@test "probes that pass run in the same processes, each with its own step, unless that is turned off" {
    run -0 mpidiag run "${PROBES[@]}" --out "$OUT"
    [ "$(launches)" = '[0,0,0,0,0]' ]
    is_healthy
    summary_has '[.steps[] | [.probe, .status]] == (["links", "eager", "bcast", "notify", "attrs"] | map([., "pass"]))'
    OUT=$OUT-apart
    printf '[launch]\nshare = false\n' >"$BATS_TEST_TMPDIR/conf"
    run -0 mpidiag run --probes links,eager --config "$BATS_TEST_TMPDIR/conf" --out "$OUT"
    [ "$(launches)" = '[0,1]' ]
}

@test "a crash is laid to the step that it met, and the steps after it get a launch each" {
    run -2 with_fault FAULT=segv FAULT_RANK=1 FAULT_AT=300 FAULT_PROBE=bcast mpidiag run "${PROBES[@]}" --out "$OUT"
    only_problem crash '.ranks == [1] and .evidence.iteration == 300'
    summary_has '[.steps[].status] == ["pass", "pass", "fail", "pass", "pass"]'
    [ "$(launches)" = '[0,0,0,3,4]' ]
}

@test "no probe goes on in processes that have seen wrong data" {
    run -2 with_fault FAULT=flip FAULT_RANK=1 FAULT_AT=300 FAULT_PROBE=bcast mpidiag run "${PROBES[@]}" --out "$OUT"
    only_problem corruption
    [ "$(launches)" = '[0,0,0,3,3]' ]
}

@test "a rank that dies as a step begins fails that step, and not the one before" {
    # Rank 0 hears of no next step: rank 1 dies in the meeting that comes first.
    run -2 with_fault FAULT=segv FAULT_RANK=1 FAULT_CALL=Send FAULT_PROBE=bcast mpidiag run "${PROBES[@]}" --out "$OUT"
    only_problem crash '.ranks == [1] and .evidence.phase == "take-over"'
    summary_has '[.steps[].status] == ["pass", "pass", "fail", "pass", "pass"]'
}

@test "a driver that is killed leaves the steps that passed, and blames nobody for the rest" {
    mpidiag run --probes eager,bcast,notify --duration 30 --out "$OUT" 3>&- &
    eventually has_logged 1 sample
    kill -KILL $!
    eventually nothing_runs
    run -3 mpidiag report "$OUT" --format json
    jq -e '.steps[0].status == "pass" and .steps[2].status != "pass" and [.findings[] | select(.severity != "info").code] == ["incomplete"]' <<<"$output"
    [ -z "$(ls "$OUT/steps/003-notify")" ]
}
