#!/usr/bin/python3
"""Runs mpidiag on simulated clusters with random faults, and scores its findings.

With --nodes it runs one cluster that is described by hand:

    score.py --nodes 500 --fault slow-adapter:7 --fault crash:20:probe=bcast --out DIR
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.dont_write_bytecode = True

import clusters  # noqa: E402
from clusters import KINDS, LARGEST, Cluster, Fault  # noqa: E402
from judge import GRADES, Outcome, judge  # noqa: E402
from spoil import find_new_passes  # noqa: E402

LEAST_EXACT = 0.98
MOST_ROUNDS = 12


def numbers(text: str) -> list[int]:
    ranges = [part.split("-") for part in text.replace(",", " ").split()]
    return [n for ends in ranges for n in range(int(ends[0]), int(ends[-1]) + 1)]


def parse_fault(text: str) -> Fault:
    kind, nodes, *settings = text.split(":")
    if kind not in KINDS:
        raise argparse.ArgumentTypeError(f"the kinds are {', '.join(KINDS)}")
    fault = Fault(kind, numbers(nodes), sum(KINDS[kind].sizes) / 2)
    types = {"size": float, "probe": str, "moment": int, "variant": int, "rests": float}
    for name, value in (setting.split("=") for setting in settings):
        if name not in types:
            raise argparse.ArgumentTypeError(f"the settings are {', '.join(types)}")
        setattr(fault, name, types[name](value))
    return fault


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("--build", type=Path, default=Path(__file__).parents[2] / "build")
    add("--mpidiag", type=Path, help="another command than the build's")
    add("--seeds", type=numbers, default="1-200", help="such as 1-20,75")
    add("--up-to", type=int, default=LARGEST, metavar="NODES", help="leave out larger clusters")
    add("--hard", action="store_true", help="with a clock, lost logs, and faint, doubled or rare faults")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    add("--keep", type=Path, metavar="DIR", help="for the runs that missed")
    add("--show", action="store_true", help="each seed's faults beside its findings")
    add = parser.add_argument_group("one cluster").add_argument
    add("--nodes", type=int)
    add("--fault", type=parse_fault, action="append", default=[], metavar="KIND:NODES[:NAME=VALUE]")
    add("--rails", type=int, default=0, help="of an RDMA fabric")
    add("--per-switch", type=int, default=16)
    add("--older", type=int, default=0, metavar="NODES", help="how many are of the older kind")
    add("--ranks-per-node", type=int, default=1)
    add("--out", type=Path, metavar="DIR", help="gets the description, and the run in DIR/run")
    add("options", nargs="*", help="for mpidiag run, after --")
    arguments = parser.parse_args()
    arguments.build = arguments.build.resolve()
    arguments.mpidiag = arguments.mpidiag or arguments.build / "bin/mpidiag"
    if not arguments.mpidiag.exists() or not (arguments.build / "tests/simulator/bin/srun").exists():
        parser.error("first run: make command simulator")
    if arguments.out and (not arguments.nodes or (arguments.out / "cluster").exists()):
        parser.error("--out needs --nodes, and a directory that holds no cluster yet")
    if any(not 1 <= n <= (arguments.nodes or 0) for fault in arguments.fault for n in fault.nodes):
        parser.error("a fault must be on nodes from 1 to --nodes")
    return arguments


def by_hand(arguments: argparse.Namespace) -> Cluster:
    return Cluster(
        arguments.nodes,
        per_switch=arguments.per_switch,
        newer_from=arguments.older,
        fabric=arguments.rails > 0,
        rails=arguments.rails,
        ranks_per_node=arguments.ranks_per_node,
        states_bandwidth=any(fault.kind == "all-slow" for fault in arguments.fault),
        faults=arguments.fault,
    )


def try_cluster(cluster: Cluster, arguments: argparse.Namespace) -> Outcome:
    memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with tempfile.TemporaryDirectory(prefix="mpidiag-score-", dir=memory) as scratch:
        out = arguments.out.resolve() if arguments.out else Path(scratch)
        began = time.monotonic()
        clusters.run(cluster, arguments.build, arguments.mpidiag, out, arguments.options)
        seconds = time.monotonic() - began
        summary = out / "run/summary.json"
        outcome = judge(cluster, json.loads(summary.read_text()) if summary.exists() else {})
        outcome.seconds = seconds
        if arguments.hard:
            outcome.new_passes = find_new_passes(arguments.mpidiag, out / "run", cluster.seed)
        if not outcome.has_summary:
            print(f"seed {cluster.seed} left no summary: {(out / 'output.txt').read_text()[-300:]}")
        unsafe = outcome.released or outcome.drained or outcome.new_passes
        missed = not arguments.hard and (outcome.is_miss() or outcome.rounds > MOST_ROUNDS)
        if arguments.keep and (unsafe or missed):
            kept = arguments.keep / f"seed-{cluster.seed}"
            shutil.rmtree(kept, ignore_errors=True)
            shutil.copytree(out, kept)
    return outcome


def show(outcome: Outcome) -> None:
    print(
        f"seed {outcome.cluster.seed}: {outcome.cluster}; {outcome.rounds} rounds, "
        f"{outcome.launches} launches, {outcome.not_passed} healthy not passed, {outcome.seconds:.1f} s"
    )
    if any(fault.kind == "firewall" for fault in outcome.cluster.faults):
        print("  the management network is firewalled")
    for fault, grade in outcome.grades:
        print(f"  {grade:14}{fault}")
    for finding in outcome.findings:
        nodes = [int(host[1:]) for host in finding["hosts"]]
        hosts = clusters.host_list(nodes)[:70] if nodes else "-"
        marks = "".join(f" ({mark})" for mark in ("confirmed", "drain") if finding.get(mark))
        print(f"  {'found':14}{finding['code']} {hosts} {finding.get('port', '')}{marks}: {finding['summary'][:110]}")
    sys.stdout.flush()


def print_grades(outcomes: list[Outcome]) -> None:
    rows: dict[str, Counter[str]] = {name: Counter() for name in [*KINDS, "total"]}
    for outcome in outcomes:
        for fault, grade in outcome.grades:
            rows[fault.kind][grade] += 1
            rows["total"][grade] += 1
    print(f"{'fault':18}" + "".join(f"  {grade:>6}" for grade in GRADES))
    for name, counts in rows.items():
        if counts:
            print(f"{name:18}" + "".join(f"  {counts[grade]:{max(6, len(grade))}}" for grade in GRADES))


def print_effort(title: str, outcomes: list[Outcome]) -> None:
    if outcomes:
        print(
            f"{title} ({len(outcomes)}): at most {max(o.rounds for o in outcomes)} retest rounds and "
            f"{max(o.launches for o in outcomes)} launches; "
            f"{sum(o.seconds for o in outcomes) / len(outcomes):.2f} s a run"
        )


def takes_too_long(outcome: Outcome) -> bool:
    return outcome.cluster.nodes == LARGEST and outcome.rounds > MOST_ROUNDS


def report(outcomes: list[Outcome]) -> bool:
    """Returns whether the score is good enough."""
    print_grades(outcomes)
    counted = [grade for outcome in outcomes for grade in outcome.counted()]
    exact = counted.count("exact") / len(counted) if counted else 1
    print(
        f"\nexact: {exact:.1%} of {len(counted)}, among them {counted.count('not exercised')} "
        "faults of nodes that the run never got to"
    )
    for title, name in (
        ("healthy nodes named", "named"),
        ("healthy nodes confirmed", "confirmed"),
        ("healthy nodes that would be drained", "drained"),
        ("false findings on clusters with no fault", "false_findings"),
        ("healthy nodes with a status other than pass", "not_passed"),
    ):
        print(f"{title}: {sum(getattr(outcome, name) for outcome in outcomes)}")
    print_effort("all clusters", outcomes)
    print_effort(f"{LARGEST:,} nodes", [o for o in outcomes if o.cluster.nodes == LARGEST])
    misses = [str(o.cluster.seed) for o in outcomes if o.is_miss() or takes_too_long(o)]
    print(f"seeds that missed: {','.join(misses) or 'none'}")
    return exact >= LEAST_EXACT and not any(
        o.confirmed or o.drained or takes_too_long(o) or not o.has_summary for o in outcomes
    )


def report_safety(outcomes: list[Outcome]) -> bool:
    """Slowness that is gone in a retest cannot be told from load, so it is counted apart."""
    wrongs = [f"seed {o.cluster.seed}: a healthy node would be drained" for o in outcomes if o.drained]
    wrongs += [f"seed {o.cluster.seed}: {o.new_passes}" for o in outcomes if o.new_passes]
    passing = 0
    for outcome in outcomes:
        for fault in outcome.released:
            if fault.rests and fault.kind in clusters.SLOWING:
                passing += 1
            else:
                wrongs.append(f"seed {outcome.cluster.seed}: passed in spite of {fault}")
    print(f"nodes that passed, since they were slow only at times: {passing}")
    print(f"wrong passes and drains: {len(wrongs)}", *wrongs, sep="\n  ")
    return not wrongs


def main() -> int:
    arguments = parse_arguments()
    draw = clusters.draw_hard if arguments.hard else clusters.draw
    if arguments.nodes:
        trials = [by_hand(arguments)]
    else:
        trials = [c for c in map(draw, arguments.seeds) if c.nodes <= arguments.up_to]
    outcomes = []
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for outcome in pool.map(lambda cluster: try_cluster(cluster, arguments), trials):
            outcomes.append(outcome)
            if arguments.show or len(trials) == 1:
                show(outcome)
    scored_well = report(outcomes)
    return 0 if report_safety(outcomes) and (scored_well or arguments.hard) else 1


if __name__ == "__main__":
    sys.exit(main())
