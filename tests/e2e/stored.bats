#!/usr/bin/env bats
# What users have stored, whole and damaged. It needs neither MPI nor SLURM.
# shellcheck disable=SC2016

load helpers

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    for fixture in run state; do tar -xf "$ROOT/tests/fixtures/format-1/$fixture.tar.gz"; done
    LOG=$(echo run/steps/*-bcast/rank-1.jsonl)
}

findings() { mpidiag report "$1" --format json | jq -c '[.verdict, (.findings[] | select(.severity != "info") | [.code, .hosts])]'; }

# limited COMMAND...: within 256 MiB, which the sanitizers' shadow memory would not fit into.
limited() { if [ -n "${SANITIZED:-}" ]; then "$@"; else prlimit --as=$((256 << 20)) "$@"; fi; }

@test "a run of format 1 opens, in every format" {
    for format in text markdown html junit prometheus json; do run -0 mpidiag report run --format $format; done
    jq -e '(.steps | length == 7) and .steps[2].metrics.inter_node_bytes == 65480 and (.links | length == 1)' <<<"$output"
    run -0 mpidiag bundle run --redact --output again.tar.gz
}

@test "runs of job, strict and the library's probes, and a certificate, of format 1 open whole" {
    essence='[.verdict, (.findings[] | [.code, .severity, .hosts, .ranks, .summary])]'
    for fixture in job-running job-finished strict library certify; do
        tar -xf "$ROOT/tests/fixtures/format-1/$fixture.tar.gz"
        for format in text markdown html junit prometheus json; do
            run mpidiag report $fixture --format $format
            [[ $status == [12] ]]
        done
        # What a stored finding said still stands.
        jq -e --argjson now "$(jq "$essence" <<<"$output")" \
            "$essence"' - $now | map(select(.[0] != "not-checked")) == []' $fixture/summary.json
        [ $fixture = certify ] || mpidiag bundle $fixture --redact --output $fixture.tar.gz
    done
}

@test "a bundle of format 1 opens" {
    mkdir bundle && tar -xf "$ROOT/tests/fixtures/format-1/bundle.tar.gz" -C bundle
    [ "$(findings bundle)" = '["fail",["dead-link",["host2","host3"]]]' ]
    run -0 mpidiag diff run bundle
}

@test "a bundle holds a good run beside the bad one, under the same stand-ins" {
    cp -a run bad
    sed -i '5d' "bad/${LOG#run/}"
    jq '.hosts += ",zebra7"' run/plan.json >plan && mv plan run/plan.json
    run -3 mpidiag bundle run --good bad --output both.tar.gz
    [[ $output == *swapped* && ! -e both.tar.gz ]]
    mpidiag bundle bad --good run --redact --output both.tar.gz
    mkdir both && tar xf both.tar.gz -C both --strip-components=1 && cd both
    sha256sum --quiet -c SHA256SUMS
    run -1 grep -rwE 'n1|n2|zebra7' .
    [ "$(findings .)$(findings good)" = '["unknown",["log-damaged",[]]]["pass"]' ]
    mpidiag diff good . | cmp - diff.txt
    grep -qx '    worse: 1 finding new.*' ticket.md
    grep -qx ' *hosts: host\[1-2,4\] -> host\[1-2\]' ticket.md
}

@test "a bundle holds the outline of the job's script, and all or none of it on request" {
    printf '%s\n' '#!/bin/bash' '#SBATCH -A narwhal --partition=quokka,okapi' 'export API_TOKEN=hunter2' 'srun app' >run/job.sbatch
    mpidiag bundle run --output outline.tar.gz
    [ "$(tar xOf outline.tar.gz --wildcards '*/job.sbatch' | tail -n 2)" = $'#SBATCH -A narwhal --partition=quokka,okapi\nsrun app' ]
    mpidiag bundle run --script --redact --output with.tar.gz
    diff <(tar xOf with.tar.gz --wildcards '*/job.sbatch' | sed 's/[0-9]//g') - <<'END'
#!/bin/bash
#SBATCH -A account --partition=partition,partition
export API_TOKEN=***
srun app
END
    mpidiag bundle run --no-script --output without.tar.gz
    run -1 zgrep -a 'job.sbatch' without.tar.gz
}

@test "a state directory of format 1 opens, from its ledger and from its nights alone" {
    [ "$(findings state/latest)" = '["warn",["regression",["n1","n2"]]]' ]
    run -0 mpidiag report state/nights/000001-*/run-001
    cp -a state rebuilt && rm rebuilt/ledger.json
    for dir in state rebuilt; do
        PATH=$BUILD/bin run -3 mpidiag nightly --state $dir
        jq -e '.nodes.n1 | .marks == "pppw." and (.baselines[].compute_mops | length == 3)' $dir/ledger.json
        [ "$(findings $dir/latest)" = '["unknown",["incomplete",[]],["regression",["n1","n2"]]]' ]
    done
}

@test "a log cut at any byte is never a pass" {
    cp "$LOG" whole
    size=$(stat -c %s whole)
    for length in 0 1 $(seq 7 $((size / 40)) $((size - 3))) $((size - 2)) $(head -n -1 whole | wc -c); do
        head -c "$length" whole >"$LOG"
        run mpidiag report run
        [[ $status == [23] ]]
    done
}

@test "a lost, padded, foreign or newer line is named, and the rest is used" {
    cp "$LOG" whole
    for edit in '5d' '5s/$/\x00\x00/' '5s/"run":"/&x/' '1s/"format":1/"format":2/' '5s/"rank":1/"rank":99/' '5s/^/[[[[[[[[[[[[/'; do
        sed "$edit" whole >"$LOG"
        run -3 mpidiag report run
        [[ $output == *log-damaged*65480* ]]
        [ "$edit" = 5d ] || [[ $(tr -s ' \n' ' ' <<<"$output") == *"rank-1.jsonl, line ${edit:0:1}"* ]]
    done
}

@test "logs that were copied twice, or came through Windows, read as the originals" {
    mpidiag report run --format json >before
    cp "$LOG" "${LOG%.jsonl} (copy).jsonl"
    sed -i 's/$/\r/; 1s/^/\xef\xbb\xbf/' run/*.json run/steps/*/*.{json,jsonl,xml}
    sed -i 'G' run/steps/*/*.jsonl
    mpidiag report run --format json | diff - before
}

@test "many logs read the same on one CPU and on all, by rank and by node" {
    "$ROOT/tests/scale/multiply.py" run by-rank --nodes 2 --ranks-per-node 300
    "$ROOT/tests/scale/multiply.py" run by-node --nodes 2 --ranks-per-node 300 --log-per-node
    diff <(mpidiag report by-rank --format json | jq .steps) <(mpidiag report by-node --format json | jq .steps)
    sed -i '5s/^/x/' by-rank/steps/*-bcast/rank-*7.jsonl
    run -3 mpidiag report by-rank --format json
    [[ $output == *'in 60 places, first in steps/004-bcast/rank-7.jsonl, line 5'* ]]
    one_cpu=$(taskset -pc $$ | grep -oP ': \K\d+')
    [ "$(taskset -c "$one_cpu" mpidiag report by-rank --format json)" = "$output" ]
}

@test "an empty or cut plan gives a report, as a missing one does" {
    cp run/plan.json plan
    echo '{"format": 1, "job": "7", "state": "TIMEOUT"}' >run/job.json
    rm run/plan.json
    run -3 mpidiag report run --format json
    missing=$output
    : >run/plan.json
    run -3 mpidiag report run --format json
    [ "$output" = "$missing" ]
    rm run/job.json
    run -3 mpidiag report run
    [[ $output == UNKNOWN*'plan was never written'* ]]
    head -c 100 plan >run/plan.json
    [ "$(findings run | jq -c '[.[0], (.[1:] | map(.[0]) | sort)]')" = '["unknown",["incomplete","log-damaged"]]' ]
}

@test "--output writes through a link, and keeps a file's mode and other names" {
    mkdir real && echo old >real/file && chmod 600 real/file
    ln -s real/file link && ln -s real/new dangling
    mpidiag report run --output link
    mpidiag report run --output dangling
    [[ -L link && -L dangling && $(stat -c %a real/file) == 600 ]]
    grep -q ^PASS real/file
    cmp real/file real/new
    ln real/new twin
    mpidiag report run --format json --output twin
    jq -e '.verdict == "pass"' real/new
    [ "$(mpidiag report run --output /dev/fd/1 | head -c 4)" = PASS ]
    run -3 mpidiag report run --output nowhere/file
    [[ $output == *'cannot write to nowhere/file: No such file'* ]]

    chmod 640 real/file
    install -m 644 /dev/null link.mapping.json
    mpidiag bundle run --redact --output link
    [[ -L link && $(stat -c %a real/file link.mapping.json | xargs) == '600 600' ]]
    tar tf real/file | grep -q ticket.md
    [ "$(find real -type f | wc -l)" = 2 ]
}

@test "input past the limits is refused within 256 MiB" {
    cp run/plan.json plan
    for change in '.hosts = "n[1-99999999]"' '.steps[0].ranks_per_node = 9999999' '.steps = [range(10001) | {}]' \
        '.steps = [range(100) as $i | .steps[0] + {id: (100 + $i), nodes: 200000, hosts: "n[1-200000]"}]' \
        '.more = ("x" * 9000000)' '.format = 2'; do
        jq "$change" plan >run/plan.json
        run -3 limited mpidiag report run
        [[ $output == *plan.json* ]]
    done
    cp plan run/plan.json
    truncate -s 400M "$LOG"
    printf '%.0s[' $(seq 30000) >"${LOG%1.jsonl}deep.jsonl"
    run -3 limited mpidiag report run
    [[ $(tr -s ' \n' ' ' <<<"$output") == *'longer than the limit'* ]]
}
