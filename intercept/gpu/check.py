"""Runs Megatrace against PyTorch and real NCCL on one GPU, with the tree's own daemon."""

import argparse
import fnmatch
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from checks import TIMED, UNTIMED
from runner import DEFAULT_TREE, Failure


def run_check(name: str, tree: Path, out: Path) -> bool:
    began = time.monotonic()
    try:
        passed, outcome = True, {**UNTIMED, **TIMED}[name](tree, out / name)
    except (Failure, OSError, ValueError, LookupError, subprocess.SubprocessError) as error:
        passed, outcome = False, f"{type(error).__name__}: {error}"[:600]
    print(
        f"{'ok  ' if passed else 'FAIL'} {name:22}{time.monotonic() - began:4.0f} s  {outcome}",
        flush=True,
    )
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="gpu-check", description=__doc__, epilog="checks: " + " ".join([*UNTIMED, *TIMED])
    )
    parser.add_argument(
        "patterns", nargs="*", default=["*"], help="the checks to run, such as 'ddp' or '*-gpu'"
    )
    parser.add_argument("--tree", type=Path, default=DEFAULT_TREE, help="the installed tree")
    parser.add_argument(
        "--out",
        type=Path,
        default=DEFAULT_TREE.parent / "gpu-check",
        help="where the recordings stay",
    )
    parser.add_argument("--jobs", type=int, default=3, help="untimed checks at once")
    options = parser.parse_args()
    tree, out = options.tree.resolve(), options.out.resolve()
    if not (tree / "lib" / "libmegatrace.so").exists():
        parser.error(f"{tree} has no library; build it with: mvn -DskipTests package")
    chosen = [
        name
        for name in (*UNTIMED, *TIMED)
        if any(fnmatch.fnmatch(name, p) for p in options.patterns)
    ]
    if not chosen:
        parser.error(f"no check matches {' '.join(options.patterns)}")
    with ThreadPoolExecutor(options.jobs) as pool:
        results = list(
            pool.map(lambda name: run_check(name, tree, out), [n for n in chosen if n in UNTIMED])
        )
    results += [run_check(name, tree, out) for name in chosen if name in TIMED]
    print(f"{results.count(True)} passed, {results.count(False)} failed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
