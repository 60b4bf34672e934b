"""Describes the checks' jobs, and gives each its turn on the GPU."""

import contextlib
import shutil
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import queues
from recording import require
from runner import Run, wait_until

# Long enough for --stall-after and a flush.
HANG_SECONDS: int = 8


@dataclass(frozen=True)
class Job:
    workload: str
    variables: dict[str, str] = field(default_factory=dict)
    ending: Literal["succeeds", "fails", "hangs"] = "succeeds"
    # Other jobs' turns on the GPU would look like slowdowns in this one.
    alone: bool = False
    ranks: int = 4
    door: str = "preload"
    torchrun: bool = False


class Gpu:
    """Lets a few jobs run at once, or one alone."""

    def __init__(self, places: int) -> None:
        self.places = places
        self.free = threading.Semaphore(places)
        self.next = threading.Lock()

    @contextlib.contextmanager
    def turn(self, alone: bool) -> Iterator[None]:
        needed = self.places if alone else 1
        with self.next:
            for _ in range(needed):
                self.free.acquire()
        try:
            yield
        finally:
            self.free.release(needed)


def await_all(run: Run, kind: str) -> None:
    """Waits until every rank has said it. A rank that ends without having done so never will."""

    def all_said() -> bool:
        ended = [process.returncode for process in run.processes if process.poll() is not None]
        said = len(run.said(kind))
        require(said == run.ranks or len(ended) <= said, f"a rank ended with {ended}; see err.txt")
        require(said == run.ranks or not (ended and run.torchrun), "torchrun ended; see err.txt")
        return said == run.ranks

    wait_until(kind, all_said)


def play(job: Job, run: Run) -> None:
    (run.directory / "go").touch()
    if job.ending == "succeeds":
        await_all(run, "done")
        return
    await_all(run, "planted")
    if job.ending == "hangs":
        time.sleep(HANG_SECONDS)
        # A file that the daemon is about to rename may vanish under the copy.
        with contextlib.suppress(shutil.Error):
            shutil.copytree(run.logs, run.directory / "during", symlinks=True)
        run.kill()


def record(job: Job, tree: Path, directory: Path, nccl: Path | None, gpu: Gpu) -> None:
    command = job.workload.split() if ".py" in job.workload else ["workloads.py", job.workload]
    with Run(tree, directory, job.ranks, job.door, nccl) as run:
        holder = queues.Holder(run.queues)
        try:
            run.start(
                *command,
                torchrun=job.torchrun,
                WORKLOAD_AWAIT="go",
                WORKLOAD_HANG_SECONDS="60",
                WORKLOAD_DEADLINE_SECONDS="60",
                **job.variables,
            )
            await_all(run, "ready")
            with gpu.turn(job.alone):
                began = time.monotonic()
                play(job, run)
                print(f"ran  {directory} in {time.monotonic() - began:.0f} s", flush=True)
            run.finish(job.ending == "succeeds")
        finally:
            run.kill()
            holder.save(directory)
