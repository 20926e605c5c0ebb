#!/usr/bin/python3
"""Makes a large run out of a real small one, by giving its ranks' logs to many ranks."""
import argparse
import json
import random
import re
import shutil
from pathlib import Path

ROUNDS = 8


def partner(nodes, round_number, node):
    """As in common/schedule.c."""
    circle = nodes - 1 + nodes % 2
    turn = round_number * circle // (2 * ROUNDS if 2 * ROUNDS < circle else min(ROUNDS, circle))
    if node == circle:
        return turn
    other = (2 * turn - node) % circle
    return other if other != node else None if nodes % 2 else nodes - 1


def grow(step, options):
    each = 1 if step["probe"] == "node" else options.ranks_per_node
    step.update(nodes=options.nodes, ranks_per_node=each, ranks=options.nodes * each,
                hosts=f"node[{1:05}-{options.nodes:05}]", bind="none", cpus_per_task=0, cpus_per_node=1)


def template_of(path):
    """The log with fields to fill in, less the records that name peers."""
    text = "".join(line for line in path.open() if not re.match(r'\{"rec":"(pair|socket)"', line))
    text = text.replace("%", "%%")
    text = re.sub(r'"(rank|world_rank)":\d+', r'"\1":%(rank)d', text)
    text = re.sub(r'"world_size":\d+', '"world_size":%(ranks)d', text)
    text = re.sub(r'"(host|slurm_node)":"[^"]*"', r'"\1":"%(host)s"', text)
    text = re.sub(r'"address":"[^"]*"', '"address":"%(address)s"', text)
    text = re.sub(r'"SLURM_TOPOLOGY_ADDR":"[^"]*"', '"SLURM_TOPOLOGY_ADDR":"top.leaf%(leaf)d.%(host)s"', text)
    numbers = iter(range(1 << 30))
    return re.sub(r'"seq":\d+', lambda _: f'"seq":{next(numbers)}', text)


def pair_records(log, step, rank, options):
    """Simulated: 10% noise around one speed, and half of it for the slow node."""
    node, place = divmod(rank, step["ranks_per_node"])
    record = json.loads(log.splitlines()[-1])
    peers = [partner(options.nodes, turn, node) for turn in range(min(ROUNDS, options.nodes - 1))]
    for peer in [] if place else (peer for peer in peers if peer is not None):
        speed = random.gauss(1, 0.1) * (0.5 if options.slow_node in (node + 1, peer + 1) else 1)
        record.update(rec="pair", seq=record["seq"] + 1, peer=peer * step["ranks_per_node"],
                      latency_us=round(1.5 / speed, 3), mb_per_s=round(12000 * speed, 1))
        yield json.dumps(record, separators=(",", ":")) + "\n"


def multiply_step(source, target, step, options):
    shutil.copytree(source, target, ignore=shutil.ignore_patterns("*.jsonl"))
    templates = [template_of(source / f"rank-{rank}.jsonl") for rank in range(step["ranks"])]
    culprit = None
    if options.culprit and step["probe"] != "node":
        culprit = templates.pop(options.culprit[0])
    grow(step, options)
    (target / "step.json").write_text(json.dumps(step))
    for rank in range(step["ranks"]):
        node = rank // step["ranks_per_node"]
        template = culprit if culprit and rank == options.culprit[1] else templates[rank % len(templates)]
        log = template % dict(rank=rank, ranks=step["ranks"], host=f"node{node + 1:05}", leaf=node // 32,
                              address=f"10.{node >> 16}.{node >> 8 & 255}.{node & 255}")
        if step["probe"] == "links":
            log += "".join(pair_records(log, step, rank, options))
        name = f"node-node{node + 1:05}" if options.log_per_node else f"rank-{rank}"
        with open(target / f"{name}.jsonl", "a") as file:
            file.write(log)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("--nodes", type=int, required=True)
    parser.add_argument("--ranks-per-node", type=int, default=1)
    parser.add_argument("--log-per-node", action="store_true")
    parser.add_argument("--slow-node", type=int)
    parser.add_argument("--culprit", type=int, nargs=2, metavar=("FROM", "TO"),
                        help="only rank TO gets the log of rank FROM")
    options = parser.parse_args()
    random.seed(1)
    shutil.copytree(options.source, options.target,
                    ignore=shutil.ignore_patterns("steps", "summary.json", "report.*"))
    end = json.loads((options.source / "end.json").read_text())
    end.pop("last_step", None)  # only the planned steps are copied
    (options.target / "end.json").write_text(json.dumps(end))
    plan = json.loads((options.source / "plan.json").read_text())
    for step in plan["steps"]:
        name = f"steps/{step['id']:03}-{step['probe']}"
        begun = json.loads((options.source / name / "step.json").read_text())
        multiply_step(options.source / name, options.target / name, begun, options)
        grow(step, options)
    plan.update(hosts=plan["steps"][0]["hosts"], kinds={})
    (options.target / "plan.json").write_text(json.dumps(plan))


main()
