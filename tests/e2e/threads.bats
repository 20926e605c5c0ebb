#!/usr/bin/env bats

load helpers

@test "threads catches a library that only claims MPI_THREAD_MULTIPLE" {
    [ "$(nproc)" -gt 1 ] || skip "threads cannot race on one CPU"
    run -2 with_fault FAULT=lie mpidiag run --probes threads --stall 2 --out "$OUT"
    summary_has '.findings[0].code | IN("corruption", "crash", "hang")'
}

@test "an honest library passes, with its rate against one thread" {
    run -0 mpidiag run --probes threads --out "$OUT"
    is_healthy
    summary_has ".steps[0].metrics | .rate_ratio > 0 and .parallel == ($(nproc) > 1)
        and all(.scenarios[]; .operations_per_s > 0)"
}

@test "on one core it passes too, and says that threads never ran in parallel" {
    run -0 taskset -c 0 mpidiag run --probes threads --ranks-per-node 1,2 --stall 2 --duration 0.5 --out "$OUT"
    is_healthy
    summary_has 'all(.steps[]; .metrics.parallel == false) and any(.not_checked[]; test("never ran in parallel"))'
}

@test "a level that is not granted is thread-level" {
    run -2 with_fault FAULT=refuse mpidiag run --probes threads --out "$OUT"
    only_problem thread-level '.evidence.granted == "MPI_THREAD_FUNNELED"'
}

@test "a hung thread is named" {
    run -2 with_fault FAULT=hang FAULT_CALL=Bsend FAULT_AT=5 FAULT_RANK=1 \
        mpidiag run --probes threads --stall 1 --duration 0.3 --out "$OUT"
    only_problem hang '.ranks == [1] and .evidence.thread == "send" and .evidence.call == "MPI_Bsend"'
}

@test "a damaged message in a thread is corruption" {
    run -2 with_fault FAULT=flip FAULT_CALL=Recv FAULT_AT=7 FAULT_RANK=1 \
        mpidiag run --probes threads --duration 0.3 --out "$OUT"
    only_problem corruption '.ranks == [1] and .evidence.iteration == 7'
}
