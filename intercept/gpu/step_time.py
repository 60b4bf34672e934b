"""Times a DDP training step untraced and at each detail, in interleaved rounds."""

import argparse
import json
import random
import statistics
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from recording import require
from runner import DEFAULT_TREE, Run, wait_until

SETTINGS: list[str] = ["untraced", "calls", "progress", "gpu", "network", "all"]
# Student's t at 95%, by degrees of freedom.
T_95: list[float] = [0, 12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26]
TURNS: int = 6


class Step(NamedTuple):
    """A job's mean step: its length, and the processor time of a rank's threads in it."""

    ms: float
    cpu_ms: float


def take_turn(run: Run, turn: int) -> None:
    (run.directory / f"turn-{turn}").touch()
    wait_until("a turn", lambda: len(run.said("turn")) == run.ranks * (turn + 1))


def mean_step(run: Run, setting: str) -> Step:
    run.finish()
    if setting != "untraced":
        lost = json.loads(run.megatrace("stats", "--json"))["lost_records"]
        require(not lost, f"{lost} records were lost at {setting}")
        require(len(run.lines(0)) >= len(run.said("step", 0)), f"{setting} logged too little")
    return Step(*(statistics.fmean(said[key] for said in run.said("step")) for key in Step._fields))


def measure(tree: Path, steps: int) -> dict[str, Step]:
    """Starts a job for each setting. They take turns, so all meet the same machine."""
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        runs: dict[str, Run] = {}
        for setting in SETTINGS:
            door = "untraced" if setting == "untraced" else "preload"
            runs[setting] = stack.enter_context(Run(tree, Path(scratch) / setting, 2, door))
            runs[setting].start(
                "workloads.py",
                "timed-step",
                MEGATRACE_DETAIL=setting,
                WORKLOAD_TURNS=str(TURNS),
                WORKLOAD_STEPS=str(max(1, steps // TURNS)),
                WORKLOAD_DEADLINE_SECONDS=str(120 + steps),
            )
        wait_until("the jobs", lambda: all(len(r.said("warm")) == r.ranks for r in runs.values()))
        for turn in range(TURNS):
            for setting in random.sample(SETTINGS, len(SETTINGS)):
                take_turn(runs[setting], turn)
        for run in runs.values():
            (run.directory / f"turn-{TURNS}").touch()
        return {setting: mean_step(run, setting) for setting, run in runs.items()}


def interval(values: list[float]) -> str:
    t = T_95[min(len(values), len(T_95)) - 1]
    return (
        f"{statistics.fmean(values):8.3f} ± {t * statistics.stdev(values) / len(values) ** 0.5:.3f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tree", type=Path, default=DEFAULT_TREE)
    parser.add_argument("--rounds", type=int, default=5, choices=range(2, 101), metavar="2..100")
    parser.add_argument("--steps", type=int, default=240)
    options = parser.parse_args()
    rounds: list[dict[str, Step]] = []
    for _ in range(options.rounds):
        rounds.append(measure(options.tree.resolve(), options.steps))
        print(*(f"{name} {step.ms:.3f}" for name, step in rounds[-1].items()), sep=", ", flush=True)
    print(f"Means of {options.rounds} rounds ± 95%: step in ms, over the untraced, a rank's cores")
    for setting in SETTINGS:
        print(
            f"{setting:9}",
            interval([each[setting].ms for each in rounds]),
            interval([each[setting].ms / each["untraced"].ms for each in rounds]),
            interval([each[setting].cpu_ms / each[setting].ms for each in rounds]),
        )


if __name__ == "__main__":
    main()
