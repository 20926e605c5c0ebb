#!/usr/bin/python3
"""Takes evidence away from copies of stored runs, and fails if that makes a node or a run pass."""

import argparse
import json
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def list_passes(mpidiag: Path, run: Path) -> set[str]:
    answer = subprocess.run([mpidiag, "report", run, "--format", "json"], capture_output=True)
    summary = json.loads(answer.stdout or "{}")
    passes = {node["host"] for node in summary.get("nodes", []) if node["status"] == "pass"}
    return passes | ({"the run"} if summary.get("verdict") == "pass" else set())


def spoil(run: Path, dice: random.Random) -> str:
    """Returns what it did."""
    steps = sorted(run.glob("steps/*"))
    logs = sorted(run.glob("steps/*/*.jsonl"))
    how = dice.choice(["lose a step", "lose the last steps", "lose a log", "cut a log", "lose a line"])
    if not logs:
        return "nothing"
    victim = dice.choice(steps if "step" in how else logs)
    if how == "lose a step":
        shutil.rmtree(victim)
    elif how == "lose the last steps":
        for step in steps[steps.index(victim) :]:
            shutil.rmtree(step)
    elif how == "lose a log":
        victim.unlink()
    elif how == "cut a log":
        victim.write_bytes(victim.read_bytes()[: dice.randint(0, victim.stat().st_size)])
    else:
        lines = victim.read_bytes().splitlines(keepends=True)
        lost = dice.randrange(len(lines) or 1)
        victim.write_bytes(b"".join(lines[:lost] + lines[lost + 1 :]))
    return f"{how}: {victim.relative_to(run)}"


def find_new_passes(mpidiag: Path, run: Path, seed: int) -> str:
    """Says what passes only in a spoilt copy of the run; "" if nothing does."""
    with tempfile.TemporaryDirectory(prefix="mpidiag-spoil-") as scratch:
        copy = Path(scratch) / "run"
        shutil.copytree(run, copy)
        how = spoil(copy, random.Random(f"{seed} {run.name}"))
        new = list_passes(mpidiag, copy) - list_passes(mpidiag, run)
    return f"{how} passes {', '.join(sorted(new)[:8])}" if new else ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mpidiag", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=3, help="how many for each run")
    parser.add_argument("runs", type=Path, nargs="+")
    arguments = parser.parse_args()
    broken = 0
    for run in arguments.runs:
        for seed in range(arguments.seeds):
            if news := find_new_passes(arguments.mpidiag, run, seed):
                print(f"{run.name}, seed {seed}: {news}")
                broken += 1
    print(f"{broken} of {len(arguments.runs) * arguments.seeds} spoilt runs had a new pass")
    return 1 if broken else 0


if __name__ == "__main__":
    sys.exit(main())
