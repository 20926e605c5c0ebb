#!/usr/bin/env bats

load helpers

@test "notify passes with several finders, and its delays grow with the poll interval" {
    run -0 mpidiag run --probes notify --ranks-per-node 4 --bind none --duration 1 --out "$OUT"
    is_healthy
    summary_has '.steps[0].metrics | (.delays | length == 12) and .delay_ms_4000us_x1 > 2 * .delay_ms_250us_x1'
    summary_has 'any(.findings[]; .code == "no-background-progress" and .advice != "")'
}

@test "notify catches a rank that learns another winner" {
    run -2 with_fault FAULT=other-winner FAULT_CALL=Ibcast FAULT_AT=13 FAULT_RANK=2 \
        mpidiag run --probes notify --ranks-per-node 3 --bind none --duration 0.1 --out "$OUT"
    only_problem corruption '.ranks == [2] and .evidence.iteration == 13 and (.summary | test("another winner"))'
}

@test "a rank that stops polling is a hang" {
    run -2 with_fault FAULT=hang FAULT_CALL=Ibcast FAULT_AT=5 FAULT_RANK=1 \
        mpidiag run --probes notify --stall 1 --out "$OUT"
    only_problem hang '.ranks == [1] and .evidence.iteration == 5'
}
