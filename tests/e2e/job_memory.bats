#!/usr/bin/env bats
# A site where SLURM kills a job that has more memory than it asked for.

export LAB_CONF=$'JobAcctGatherType=jobacct_gather/linux\nJobAcctGatherParams=OverMemoryKill\nJobAcctGatherFrequency=task=1'
load job

# hoard MIB: a job that holds so much of its 300 MiB.
hoard() {
    queue --mem=300 --wrap "exec /usr/bin/python3 -Sc '
import os, time
def resident(): return int(open(\"/proc/self/statm\").read().split()[1]) * 4096
kept = b\"x\" * (($1 << 20) - resident())
print(\"ready\", flush=True)
while not os.path.exists(\"stop\"): time.sleep(0.1)
print(\"0 wrong\")'"
    eventually printed ready
}

@test "no sampler is started in a job that has no room for it" {
    hoard 297
    ask --duration 2
    summary_has '[.findings[].code] | index("memory-limit")'
    summary_has 'any(.findings[] | .summary, .details[]; test("none was started"))'
    ends_well
}

@test "with little room the sampler takes no stacks, and with enough it does" {
    hoard 275
    ask --duration 2
    summary_has 'any(.findings[] | .summary, .details[]; test("too little memory left"))'
    ends_well
    rm "$LAB_DIR/home/stop"
    hoard 100
    ask --duration 2
    summary_has 'all(.findings[] | .summary, .details[]; test("no stacks") | not)'
    ends_well
}
