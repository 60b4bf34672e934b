"""Starts a workload's ranks under an installed tree."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Callable

from recording import Failure, Recording, require

HERE: Path = Path(__file__).resolve().parent
DEFAULT_TREE: Path = HERE.parent.parent / "target" / "megatrace"
PATIENCE_SECONDS: float = 120
# Below those that the kernel hands out, which another job could get before rank 0 has started.
PORTS: Iterator[int] = iter(range(20_000 + os.getpid() % 100 * 100, 32_768))


def wait_until(what: str, condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        require(time.monotonic() < deadline, f"timed out waiting for {what}")
        time.sleep(0.1)


def free_port() -> int:
    for port in PORTS:
        with socket.socket() as listener, contextlib.suppress(OSError):
            listener.bind(("127.0.0.1", port))
            return port
    raise Failure("no port is free")


class Run(Recording):
    """One job in a directory of its own. The job starts its own daemon, as it would for a user."""

    def __init__(
        self,
        tree: Path,
        directory: Path,
        ranks: int = 4,
        door: str = "preload",
        nccl: Path | None = None,
    ) -> None:
        super().__init__(tree, directory, ranks)
        self.torchrun = False
        self.processes: list[subprocess.Popen[bytes]] = []
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir(parents=True)
        self.queues = Path(tempfile.mkdtemp(prefix="megatrace-check-", dir="/dev/shm"))
        library = tree / "lib" / ("libncclprof.so" if door == "everything" else "libmegatrace.so")
        preloads = [library] if door in ("preload", "everything") else []
        self.environment = {
            "LD_PRELOAD": " ".join(str(each) for each in (*preloads, nccl) if each),
            "MEGATRACE_QUEUE_DIR": str(self.queues),
            "PYTHONPATH": f"{tree / 'lib' / 'python'}:{os.environ.get('PYTHONPATH', '')}",
        }
        if door == "plugin":
            self.environment["NCCL_PROFILER_PLUGIN"] = str(library)

    def __enter__(self) -> "Run":
        return self

    def kill(self) -> None:
        for process in self.processes:
            # torchrun must have the time to end its ranks.
            process.send_signal(signal.SIGTERM if self.torchrun else signal.SIGKILL)

    def __exit__(self, *_: object) -> None:
        self.kill()
        if (self.queues / "daemon.log").exists():
            shutil.copy(self.queues / "daemon.log", self.directory)
        shutil.rmtree(self.queues, ignore_errors=True)

    def start(self, script: str, *arguments: str, torchrun: bool = False, **variables: str) -> None:
        self.torchrun = torchrun
        port = str(free_port())
        shared = {**os.environ, **self.environment, **variables}
        command = [str(HERE / script), *arguments]
        if torchrun:
            launcher = ["-m", "torch.distributed.run", f"--nproc-per-node={self.ranks}"]
            self.spawn(
                [*launcher, "--master-addr=127.0.0.1", f"--master-port={port}", *command], shared
            )
            return
        shared.update(MASTER_ADDR="127.0.0.1", MASTER_PORT=port, WORLD_SIZE=str(self.ranks))
        for rank in range(self.ranks):
            self.spawn(command, {**shared, "RANK": str(rank)})

    def spawn(self, arguments: list[str], environment: dict[str, str]) -> None:
        with (
            open(self.directory / "out.txt", "ab") as out,
            open(self.directory / "err.txt", "ab") as err,
        ):
            self.processes.append(
                subprocess.Popen(
                    [sys.executable, *arguments],
                    cwd=self.directory,
                    env=environment,
                    stdout=out,
                    stderr=err,
                )
            )

    def finish(self, succeeds: bool = True) -> None:
        """Waits for the ranks, and for the daemon to drain and remove their queues."""
        statuses = [process.wait(PATIENCE_SECONDS) for process in self.processes]
        require(not succeeds or not any(statuses), f"the ranks ended with {statuses}")
        wait_until("the daemon", lambda: not list(self.queues.glob("q-*")))
