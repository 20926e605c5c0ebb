#!/usr/bin/env bats
# shellcheck disable=SC2016
# mpidiag keeps secrets, and leaves alone what is not its own.

load lab

HOME_DIR=$LAB_DIR/home

# A made-up secret, from a seed. All begin alike, so that one search finds any.
secret() { printf 'zq%s' "$(md5sum <<<"${SEED:-1} $1" | cut -c1-14)"; }

# keeps_secrets RUN: none is in a file that others can read, nor in the default bundle, but for the
# lines that bundle shows.
keeps_secrets() {
    [ -z "$(find "$HOME_DIR/$1" -type f -perm /077 -exec grep -la 'zq[0-9a-f]\{14\}' {} +)" ]
    run -0 lab run mpidiag bundle "$1" --output sent.tar.gz
    [ "$(stat -c %a "$HOME_DIR/sent.tar.gz")" = 600 ]
    for found in $(tar xOf "$HOME_DIR/sent.tar.gz" | grep -ao 'zq[0-9a-f]\{14\}' | sort -u); do
        [[ $found == "$(secret quoted)" && $output == *"$found"* ]] || { echo "leaked: $found" && false; }
    done
}

@test "secrets in a job's environment, script and output stay out of runs and bundles" {
    lab_up 2
    cat >"$HOME_DIR/job" <<END
#!/bin/bash
#SBATCH -N2 --output=private.out --comment=$(secret comment)
chmod 600 private.out
DB_PASSWORD='$(secret named)'
true -u me:$(secret curl) -p$(secret mysql) login $(secret login)
export OMPI_MCA_copied=\$SITE_TOKEN
mkfifo pipe-\$DB_PASSWORD
mpirun $LAB_DIR/opt/staged read 1 pipe-\$DB_PASSWORD $(secret argument) &
until [ -e stop ]; do sleep 0.1; done
kill \$!
echo "sent \$DB_PASSWORD, token=$(secret token), $(secret quoted): Segmentation fault (core dumped)"
echo "connected with $(secret unquoted)"
exit 1
END
    job=$(lab run env SITE_TOKEN="$(secret environment)" sbatch --parsable job)
    eventually grep -q ready "$HOME_DIR/private.out"
    run lab run mpidiag job "$job" --duration 1 --out running
    grep -q 'blocked on' "$HOME_DIR/running/report.txt"
    keeps_secrets running
    lab run mpidiag bundle running --script --output whole.tar.gz
    tar xOf "$HOME_DIR/whole.tar.gz" --wildcards '*/job-script.txt' | grep -q 'until .* stop'

    touch "$HOME_DIR/stop"
    eventually queue_is_empty
    run -2 lab run mpidiag job "$job" --out finished
    [[ $output == *"$(secret quoted)"* ]]
    keeps_secrets finished
    run -2 lab run mpidiag report finished --output copy.txt
    [ "$(stat -c %a "$HOME_DIR/copy.txt")" = 600 ]
}

@test "secrets in the configuration, the template and a command line stay out of runs and bundles" {
    lab_up 2
    printf '%s\n' '# begin site set-up' "echo login $(secret setup)" '# end site set-up' >"$HOME_DIR/site.sbatch"
    cat >"$HOME_DIR/conf" <<END
[submit]
template = ./site.sbatch
[nightly]
notify = true https://hooks.example/$(secret notify)
[check passes]
command = echo login $(secret passes)
[check fails]
command = sh -c 'echo "refused: \$2 \$SITE_TOKEN"; exit 2' - --password $(secret fails)
END
    settings=(SITE_TOKEN="$(secret environment)" OMPI_MCA_copied="$(secret environment)")
    options=(--config conf --probes 'node,links,site' --ranks-per-node 1)
    run -2 submit "${settings[@]}" "${options[@]}" -- --export="ALL,A=$(secret export)"
    [[ $output == *refused* ]]
    keeps_secrets run
    run -1 grep -r zq "$OUT" --exclude=job.out
    run -2 lab run env "${settings[@]}" mpidiag nightly --state nights "${options[@]}"
    run lab run env "${settings[@]}" mpidiag certify 'n[1-2]' --state certified "${options[@]}"
    [ -z "$(find "$HOME_DIR"/{nights,certified} -type f -perm /077 -exec grep -la 'zq[0-9a-f]\{14\}' {} +)" ]

    run -2 lab run mpidiag strict --stall 0.3 --out checked -- mpirun -n 2 -x "A=$(secret x)" "$LAB_DIR/opt/patterns" receive_first "$(secret argument)"
    keeps_secrets checked
}

@test "what format 1 stored of commands and scripts stays out of a bundle" {
    cd "$BATS_TEST_TMPDIR"
    tar -xf "$ROOT/tests/fixtures/format-1/certify.tar.gz"
    sed -i "s/\"metric\",/\"$(secret check)\",/; s/\"nightly.notify\": \"/&$(secret notify)/" certify/run-001/{plan.json,steps/*-site/step.json}
    echo "tool login $(secret script)" >>certify/run-001/job.sbatch
    [ "$(grep -rho 'zq[0-9a-f]*' certify | sort -u | wc -l)" = 3 ]
    mpidiag bundle certify/run-001 --output sent.tar.gz
    run -1 zgrep -a 'zq[0-9a-f]\{14\}' sent.tar.gz
}

@test "a directory that is neither empty nor ours is refused, and stays as it was" {
    lab_up 1
    lab run sh -c 'mkdir mine && for name in job.out job.conf index.html report.html summary.json lock; do echo mine >mine/$name; done'
    job=$(lab run sbatch --parsable --hold --wrap true)
    for command in 'run --out mine' 'submit --out mine' 'strict --out mine -- true' "job $job --out mine" \
        'nightly --state mine' 'certify n1 --state mine'; do
        # shellcheck disable=SC2086
        run -3 lab run mpidiag $command
        [[ $output == *empty* ]]
        [ "$(cat "$HOME_DIR"/mine/* | xargs)" = 'mine mine mine mine mine mine' ]
    done
    run -0 lab run sh -c 'mkdir state && mpidiag nightly --state state --probes node >state/pass.log'
}

@test "each option of a template's line counts, and its partition is the one that is tested" {
    LAB_CONF=$'PartitionName=gpu Nodes=n[2-3]' lab_up 3
    printf '%s\r\n' '#!/bin/bash' '#SBATCH -N 1 -p gpu --account=x -t 5  # ours' '# begin site set-up' '# end site set-up' >"$HOME_DIR/site.sbatch"
    printf '[submit]\ntemplate = ./site.sbatch\n' >"$HOME_DIR/conf"
    run -0 submit --config conf --probes node --nodes all
    summary_has '.run | .hosts == "n[2-3]" and .context.partition == "gpu" and .context.account == "x"'
}

@test "a second command leaves a live holder alone, also where no lock holds between hosts" {
    lab_up 1
    lab run mpidiag nightly --state state --probes bcast --duration 60 3>&- &
    eventually sh -c "ls $HOME_DIR/state/nights/*/run-001/plan.json"
    run -3 lab on n1 env LD_PRELOAD="$INJECT" FAULT=no-locks "$LAB_DIR/opt/bin/mpidiag" nightly --state "$HOME_DIR/state" --probes node
    [[ $output == *'still running'*'on ctl'* ]]
    [ "$(lab run squeue -h -o %T)" = RUNNING ]
}

@test "the fence of a killed certify is named by another certify and by nightly" {
    lab_up 3
    lab root scontrol update nodename=n3 state=drain reason=fan
    lab root mpidiag certify 'n[2-3]' --state first --release --probes bcast --duration 60 3>&- &
    eventually sh -c "ls $HOME_DIR/first/run-001/plan.json"
    lab root pkill -KILL -f '^mpidiag certify'
    lab root scancel -u root
    eventually queue_is_empty
    run -3 lab root mpidiag certify n3,n1 --state second --release --probes node --ranks-per-node 1
    [[ $output == *'n3'*'behind the fence mpidiag-certify-'* ]]
    run -1 lab root mpidiag nightly --state nights --probes node
    [[ $output == *"reservation mpidiag-certify-"*n3* ]]
}

@test "explain answers a log of huge host lists, and says so when memory runs out" {
    cd "$BATS_TEST_TMPDIR"
    for i in $(seq 20000); do echo "srun: error: a${i}x[1-199999]: tasks 0-4000,5000-9000: Segmentation fault"; done >lists.log
    run -0 prlimit --cpu=20 --as=$((512 << 20)) mpidiag explain --log lists.log
    [[ $output == *crash*'than can be listed'* ]]
    truncate -s 100M large.log
    run -3 prlimit --as=$((96 << 20)) mpidiag explain --log large.log
    [[ $output == *'out of memory'* ]]
}
