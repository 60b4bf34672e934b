"""Runs Megatrace against PyTorch, JAX and real NCCL on one GPU, with the tree's own daemon."""

import argparse
import fnmatch
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jobs
import queues
from checks import CHECKS
from recording import Failure, Recording
from runner import DEFAULT_TREE

PROBLEMS = (Failure, OSError, ValueError, LookupError, subprocess.SubprocessError)
# Jobs that import their frameworks while others have the GPU.
STARTED_AHEAD: int = 3
OWN: str = "own"


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="gpu-check", description=__doc__, epilog="checks: " + " ".join(CHECKS)
    )
    add = parser.add_argument
    add("patterns", nargs="*", default=["*"], help="the checks, such as 'ddp' or 'own/*-stall'")
    add("--tree", type=Path, default=DEFAULT_TREE, help="the installed tree")
    add("--out", type=Path, default=DEFAULT_TREE.parent / "gpu-check", help="for the recordings")
    add(
        "--nccl",
        type=Path,
        action="append",
        default=[],
        metavar="LIBRARY",
        help=f"also check on this libnccl.so.2, under its folder's name; PyTorch's is '{OWN}'",
    )
    add("--jobs", type=int, default=4, help="how many jobs may share the GPU")
    add("--within", type=float, default=3600, metavar="SECONDS", help="start no job after this")
    add(
        "--from",
        dest="kept",
        type=Path,
        metavar="DIR",
        help="run nothing: judge logs written anew from the queues of an earlier --out",
    )
    options = parser.parse_args()
    options.tree, options.out = options.tree.resolve(), options.out.resolve()
    if not (options.tree / "lib" / "libmegatrace.so").exists():
        parser.error(f"{options.tree} has no library; build it with: mvn -DskipTests package")
    if options.kept and options.kept.resolve() == options.out:
        parser.error("--out must differ from --from, whose recordings it would replace")
    for library in options.nccl:
        if not library.is_file():
            parser.error(f"--nccl: there is no file {library}")
    options.nccl = {OWN: None} | {
        path.absolute().parent.name: path.absolute() for path in options.nccl
    }
    if options.kept:
        names = sorted(str(path.relative_to(options.kept)) for path in options.kept.glob("*/*"))
    else:
        names = [f"{nccl}/{check}" for check in CHECKS for nccl in options.nccl]
    # In the patterns' order, so that --within leaves out the last.
    options.checks = list(
        dict.fromkeys(
            Path(name)
            for pattern in options.patterns
            for name in fnmatch.filter(names, pattern if "/" in pattern else f"*/{pattern}")
            if Path(name).name in CHECKS
        )
    )
    if not options.checks:
        parser.error(f"no check matches {' '.join(options.patterns)}")
    return options


def record_all(options: argparse.Namespace) -> None:
    gpu = jobs.Gpu(options.jobs)
    deadline = time.monotonic() + options.within

    def record(check: Path, name: str, job: jobs.Job) -> None:
        directory = options.out / check / name
        try:
            if time.monotonic() > deadline:
                raise Failure("there was no time to run it")
            jobs.record(job, options.tree, directory, options.nccl[check.parent.name], gpu)
        except PROBLEMS as error:
            directory.mkdir(parents=True, exist_ok=True)
            (directory / "failed.txt").write_text(f"{name}: {error}")

    wanted = [(check, *job) for check in options.checks for job in CHECKS[check.name].jobs.items()]
    with ThreadPoolExecutor(options.jobs + STARTED_AHEAD) as pool:
        list(pool.map(lambda each: record(*each), sorted(wanted, key=lambda each: each[2].alone)))


def write_again(tree: Path, kept: Path, directory: Path) -> None:
    directory.mkdir(parents=True)
    for text in kept.glob("*.txt"):
        shutil.copy(text, directory)
    if (kept / "queues.zip").exists():
        queues.drain(tree, kept / "queues.zip", directory)


def judge(options: argparse.Namespace, name: Path) -> bool:
    check = CHECKS[name.name]
    try:
        recordings = []
        for part, job in check.jobs.items():
            directory = options.out / name / part
            if options.kept:
                write_again(options.tree, options.kept / name / part, directory)
            if (directory / "failed.txt").exists():
                raise Failure((directory / "failed.txt").read_text())
            recordings.append(Recording(options.tree, directory, job.ranks))
        passed, outcome = True, check.judge(*recordings)
    except PROBLEMS as error:
        passed, outcome = False, f"{type(error).__name__}: {error}"[:400]
    print(f"{'ok  ' if passed else 'FAIL'} {name!s:28} {outcome}", flush=True)
    return passed


def main() -> int:
    options = read_options()
    for check in options.checks:
        shutil.rmtree(options.out / check, ignore_errors=True)
    if not options.kept:
        record_all(options)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda check: judge(options, check), options.checks))
    print(f"{results.count(True)} passed, {results.count(False)} failed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
