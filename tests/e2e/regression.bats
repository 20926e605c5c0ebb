#!/usr/bin/env bats
# What nightly makes of speeds.

load nightly

reasons() { lab run sinfo -h -N -t drain -o '%N %E' | cut -d, -f1 | xargs -d '\n'; }

# bats test_tags=slow
@test "a cluster that slows as a whole is one regression: told once, and so is its recovery" {
    lab_up 3
    configure 'notify = sh -c "cat >>told"' 'learning_nights = 2'
    for _ in 1 2; do run -0 nightly --probes links,eager; done
    start_load
    run -0 nightly --probes links,eager
    stop_load
    [ ! -e "$LAB_DIR/home/told" ]
    for node in n1 n2 n3; do throttle $node 1gbit; done
    run -1 nightly OMPI_MCA_btl_tcp_eager_limit=8192 --probes links,eager
    only_problem regression '.confirmed and .hosts == ["n1", "n2", "n3"] and .evidence.last_good != ""'
    [[ $output == *OMPI_MCA_btl_tcp_eager_limit*8192* && $output == *'65480 to 8136'* ]]
    [ "$(cat "$LAB_DIR/home/told")" = "$output" ]
    run -1 nightly OMPI_MCA_btl_tcp_eager_limit=8192 --probes links,eager
    [ -z "$output" ]
    for node in n1 n2 n3; do
        lab on $node tc qdisc del dev eth0 root
        lab root tc qdisc del dev v-$node root
    done
    run -0 nightly --probes links,eager
    [[ $output == *Recovered*'regression on n[1-3]'* ]]
}

@test "--drain drains just the slow node, spares another's drain, and stops at the cap" {
    lab_up 5
    configure 'max_drained = 2'
    throttle n3 1gbit
    lab root scontrol update node=n5 state=drain reason=fan
    [ -e "$LAB_DIR/rootless" ] || {
        run -1 nightly --probes links --drain
        [[ $output == *'n3 was not drained'*'scontrol update nodename=n3 state=drain'* ]]
    }
    run -1 lab root mpidiag nightly --state by-root --config conf --probes links --drain
    [ "$(reasons)" = "n3 mpidiag: slow-node n5 fan" ]
    run -1 lab root env LD_PRELOAD="$INJECT" FAULT=no-cma FAULT_HOST=n1,n2 mpidiag nightly --state by-root --config conf --probes node --drain
    [[ $output == *'cap of 2'* ]]
    [ "$(lab run sinfo -h -N -t drain -o %E | grep -c mpidiag)" = 2 ]
}
