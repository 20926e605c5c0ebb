#!/usr/bin/env bats
# From symptom to cause: a quick part of the fault matrix, and what it does not look at.

load lab

setup() { export V=n3 W=n2; }

only() { OPTIONS+=(--probes "$1"); }

@test "a healthy lab is quiet beside two busy loops, and its nodes and links are described" {
    lab_up 4
    start_load
    run -0 submit --probes node,links
    is_healthy
    summary_has '(.links | length == 6) and all(.links[]; .out_mb_per_s > 0 and .back_mb_per_s > 0 and .latency_us > 0)
        and .steps[1].metrics.largest_bytes == 67108864 and [.nodes[].switch] == ["s1", "s1", "s2", "s2"]
        and all(.nodes[]; .status == "pass" and .facts["MTU of eth0"] == "1500" and (.facts["MPI build"] | length == 40))'
}

@test "the hang at the thousandth broadcast gives one finding: the dead link" {
    lab_up 3
    only node,links,bcast
    finds thousandth_broadcast
    only_problem dead-link '.confirmed and any(.explains[]; .code == "hang" and .evidence.iteration == 1000)'
    summary_has '[.links[] | select(.out_mb_per_s > 0)] | length == 2'
}

@test "a switch port with a small MTU is named, though nothing can be started behind it" {
    lab_up 4
    only node,links
    finds small_mtu_on_switch
    only_problem size-blackhole
}

@test "two faults at once on eight nodes are both named, and confirmed" {
    lab_up 8
    V=n7 fault_slow_adapter
    V=n2 fault_flipped_bit
    only node,links,bcast
    run_suite
    summary_has '[.findings[] | select(.severity != "info") | [.code, .hosts, .retest]]
        == [["corruption", ["n2"], "isolated"], ["slow-node", ["n7"], "isolated"]]'
}

@test "one slow route is a link, not a node" {
    lab_up 4
    only links
    finds slow_route
}

@test "lost packets are laid at the node that loses them" {
    lab_up 4
    only node
    finds packet_loss
}

@test "faults of a node's set-up are named without MPI" {
    for fault in small_shm no_cma wrong_clock low_memlock other_limit other_mpi_build docker_bridge; do
        lab_up 4
        only node
        finds $fault
        lab down
    done
}

@test "RDMA ports: rising counters, TCP beside them, and ports that carried nothing" {
    lab_up 2
    give_rdma_port n1
    only node,links,bcast
    V=n2 finds port_errors
    summary_has '.findings[0].evidence.counters == ["symbol_error of mlx5_0:1 by 200"]
        and any(.findings[]; .code == "slow-transport" and .hosts == ["n1", "n2"])
        and any(.not_checked[]; test("no test traffic: mlx5_0:1"))
        and .nodes[0].facts["firmware of mlx5_0:1"] == "20.31.1014"'
}

@test "wrong bindings and TCP within a node are named" {
    for fault in one_core binding_ignored cpus_not_passed_on tcp_within_node; do
        lab_up 3
        only node,links,eager
        finds $fault
        only_problem "$CODE"
        lab down
    done
}

@test "a node that gives its tasks little CPU is slow-node" {
    lab_up 3
    run -1 submit LD_PRELOAD="$INJECT" FAULT=starve FAULT_HOST=n3 FAULT_PROBE=mpidiag-node --probes node
    only_problem slow-node '.hosts == ["n3"] and .evidence.cpu_share < 0.25'
}

@test "a hang that names nobody is narrowed by halving" {
    lab_up 4
    filter n4 'ip saddr 10.77.0.3 drop'
    run -2 submit --probes notify --ranks-per-node 1 --stall 1 --duration 0.1
    only_problem hang '.confirmed and (.hosts - ["n3", "n4"] == []) and .hosts != []'
}

@test "a fault that goes away stays in the report, as intermittent" {
    lab_up 2
    submit --probes bcast --stall 2 --duration 3 &
    eventually has_logged 3 sample
    lab on n2 kill -KILL "$(pid_of_rank 3)"
    wait $! || [ $? = 2 ]
    only_problem rank-lost '.retest == "intermittent" and .ranks == [3]'
}

@test "a node that is a little late to leave MPI_Init gets no message before" {
    lab_up 2
    run -0 submit LD_PRELOAD="$INJECT" FAULT=late FAULT_HOST=n1 --probes eager --ranks-per-node 1
}

@test "a muted finding stays visible, and only for its hosts" {
    lab_up 3
    fault_small_shm
    printf '[findings]\nmute = cma-denied, shm-low:n[3-4]\n' >"$LAB_DIR/home/conf"
    run -0 submit --probes node --config conf
    [[ $output == *'Muted shm-low'* ]]
    summary_has '.findings[0] | .muted and .muted_severity == "warn" and .hosts == ["n3"]'
    V=n2 fault_small_shm
    OUT=$OUT-2 run -1 submit --probes node --config conf
}

@test "above a node count links samples, and says what share it measured" {
    lab_up 6
    printf '[limits]\nall_pairs_up_to = 4\nsampled_rounds = 2\nretest_time = 0\n' >"$LAB_DIR/home/conf"
    run -0 submit --probes links --nodes 6 --ranks-per-node 1 --config conf
    summary_has '.steps[0].metrics.pairs == 6 and any(.not_checked[]; test("40% were measured"))'
}
