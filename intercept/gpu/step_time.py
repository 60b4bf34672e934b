"""Times a DDP training step untraced and at each detail, in interleaved rounds."""

import argparse
import random
import resource
import statistics
import tempfile
from pathlib import Path

from runner import DEFAULT_TREE, Run

SETTINGS: list[str] = ["untraced", "calls", "gpu", "network", "all"]
# Student's t at 95%, by degrees of freedom.
T_95: list[float] = [0, 12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26]


def measure(tree: Path, setting: str, steps: int) -> tuple[float, float]:
    """The mean step in milliseconds, and the processor seconds that a rank used in all."""
    with tempfile.TemporaryDirectory() as scratch:
        with Run(
            tree, Path(scratch) / "run", 2, "untraced" if setting == "untraced" else "preload"
        ) as run:
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            run.start(
                "workloads.py",
                "timed-step",
                MEGATRACE_DETAIL=setting,
                NCCL_MEGATRACE_SENSTIME="500",
                WORKLOAD_STEPS=str(steps),
            )
            run.finish()
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            if setting != "untraced" and "ring is full" in (run.directory / "err.txt").read_text():
                print(f"operations were dropped at {setting}")
            seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
            return statistics.fmean(said["ms"] for said in run.said("step", 0)), seconds / run.ranks


def interval(values: list[float]) -> str:
    t = T_95[min(len(values), len(T_95)) - 1]
    return (
        f"{statistics.fmean(values):8.3f} ± {t * statistics.stdev(values) / len(values) ** 0.5:.3f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tree", type=Path, default=DEFAULT_TREE)
    parser.add_argument("--rounds", type=int, default=5, choices=range(2, 101), metavar="2..100")
    parser.add_argument("--steps", type=int, default=120)
    options = parser.parse_args()
    results: dict[str, list[tuple[float, float]]] = {setting: [] for setting in SETTINGS}
    for _ in range(options.rounds):
        for setting in random.sample(SETTINGS, len(SETTINGS)):
            results[setting].append(measure(options.tree.resolve(), setting, options.steps))
            print(setting, *results[setting][-1], flush=True)
    print(f"Means of {options.rounds} runs ± 95%: step in ms, over the untraced step, CPU seconds")
    for setting, runs in results.items():
        ratios = [step / base for (step, _), (base, _) in zip(runs, results["untraced"])]
        print(
            f"{setting:9}",
            *(interval(values) for values in ([r[0] for r in runs], ratios, [r[1] for r in runs])),
        )


if __name__ == "__main__":
    main()
