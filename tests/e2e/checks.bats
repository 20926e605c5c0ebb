#!/usr/bin/env bats
# shellcheck disable=SC2016
# The site's own checks.

load lab

# check NAME SCRIPT [TIMEOUT]: the script is told its node as $1.
check() {
    printf '%s\n' "$2" >"$LAB_DIR/home/$1.sh"
    printf '[check %s]\ncommand = sh -c "sh %s $SLURMD_NODENAME"\ntimeout = %s\n' \
        "$1" "$LAB_DIR/home/$1.sh" "${3:-60}" >>"$LAB_DIR/home/conf"
}

@test "a check that fails, warns, hangs, floods or gives a low metric names its node" {
    lab_up 4
    check fails '[ $1 != n1 ] || { printf "ECC <b>error\033[31m\n"; exit 2; }'
    check warns '[ $1 != n2 ]'
    check hangs '[ $1 != n3 ] || { setsid sleep 7654 & sleep 7654; }' 4
    check floods '[ $1 != n4 ] || yes'
    check low 'echo metric steady 5e12; [ $1 = n2 ] && echo "metric rate 0" || echo "metric rate 20 MB/s"'
    check once '[ $1 != n4 ] || [ -e /tmp/once ] || { touch /tmp/once; exit 3; }'
    check noisy '[ $1 = n1 ] && mkdir /tmp/noisy && echo metric rate 1 || echo metric rate 20'
    run -2 submit --probes site --config conf --stall 2
    summary_has '[.findings[] | select(.severity != "info") | [.evidence.check, .code, .severity, .hosts, .retest, .drain]] | sort == [
        ["fails", "site-check", "fail", ["n1"], "confirmed", true],
        ["floods", "site-check", "fail", ["n4"], "confirmed", true],
        ["hangs", "site-check", "fail", ["n3"], "confirmed", true],
        ["low", "site-check", "warn", ["n2"], "confirmed", true],
        ["once", "site-check", "fail", ["n4"], "intermittent", false],
        ["warns", "site-check", "warn", ["n2"], "confirmed", false]]'
    summary_has '.nodes[0].figures["steady (check low)"] == 5e12'
    grep -q 'ECC &lt;b&gt;error' "$OUT/report.html"
    run -1 lab root pgrep -fx 'sleep 7654'
}

@test "a check that fails on every node names none, and the example of a mount tells one" {
    lab_up 2
    sed -n '/check scratch/,/timeout/{s/^#//;s,/scratch,/mnt,g;p}' "$ROOT/etc/examples/checks.conf" >"$LAB_DIR/home/conf"
    run -2 submit --probes site --config conf
    only_problem site-check '.hosts == [] and (.drain | not)'
    lab on n1 mount -t tmpfs tmpfs /mnt
    OUT=$OUT-2
    run -2 submit --probes site --config conf
    only_problem site-check '.hosts == ["n2"]'
}

@test "a check runs only where it applies, and one that cannot start drains nothing" {
    lab_up 3
    lab root scontrol create partition=gpu nodes='n[2-3]'
    lab root scontrol update nodename=n3 availablefeatures=a100,big activefeatures=a100,big
    printf '%s\n' '[check by-name]' 'command = false' 'nodes = n[1,9]' \
        '[check by-partition]' 'command = false' 'partitions = gpu, other' \
        '[check by-feature]' 'command = /no/dcgmi' 'Features = h100 A100' \
        '[check nowhere]' 'command = false' 'nodes = n1' 'partitions = gpu' >"$LAB_DIR/home/conf"
    run -2 submit --probes site --config conf
    summary_has '[.findings[] | select(.severity != "info") | [.evidence.check, .hosts, .drain]] | sort == [
        ["by-feature", ["n3"], false], ["by-name", ["n1"], false], ["by-partition", [], false]]'
    summary_has 'any(.findings[]; .summary | test("by-partition. warned on n.2-3"))'
    summary_has 'any(.not_checked[]; test("^1 of the site.s checks"))'
}

@test "a metric that is no number on one node is a finding, and checks that did not run are listed" {
    lab_up 3
    check gpus '[ $1 = n2 ] && echo metric count nan || echo metric count 4'
    run -1 submit --probes site --config conf
    only_problem site-check '.hosts == ["n2"]'
    OUT=$OUT-2
    run -0 submit --probes node --config conf
    summary_has 'any(.not_checked[]; test("site.s own checks"))'
}

@test "a metric is held to the node's own history" {
    OUT=$BATS_TEST_TMPDIR/run
    printf '[Check GPU]\r\ncommand = "echo metric rate 10" # a note\r\n' >"$BATS_TEST_TMPDIR/conf"
    run -0 mpidiag run --probes site --config "$BATS_TEST_TMPDIR/conf" --out "$OUT"
    jq '{nodes: {(.nodes[0].host): {"rate (check gpu)": {usual: 30, floor: 21}}}}' "$OUT/summary.json" >"$OUT.json"
    run -1 mpidiag run --probes site --config "$BATS_TEST_TMPDIR/conf" --baselines "$OUT.json" --out "$OUT-2"
    [[ $output == *'is 10 at best, where it used to be 30'* ]]
}

@test "a check that cannot be meant so is refused with its cause" {
    while IFS=@ read -r text message; do
        printf %b "$text" >"$BATS_TEST_TMPDIR/conf"
        run -3 mpidiag run --probes site --config "$BATS_TEST_TMPDIR/conf" --dry-run
        [[ $output == *"$message"* ]]
    done <<'END'
[sweep]\n@no [check NAME] section
[check]\ncommand = true\n@needs a name
[check a]\ntimeout = 1\n@needs a command
[check a]\ncomand = true\n@did you mean "command"
[check a]\ncommand = df | grep x\n@without a shell
[check a]\ncommand = true\ntimeout = soon\n@not a time
[check a]\ncommand = true\n[check  A]\ncommand = false\n@twice
END
}
