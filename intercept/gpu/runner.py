"""Starts a workload's ranks under an installed tree, and reads what they and the daemon wrote."""

import contextlib
import csv
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Callable

HERE: Path = Path(__file__).resolve().parent
DEFAULT_TREE: Path = HERE.parent.parent / "target" / "megatrace"
PATIENCE_SECONDS: float = 180
# Below those that the kernel hands out, which another job could get before rank 0 has started.
PORTS: Iterator[int] = iter(range(20_000 + os.getpid() % 100 * 100, 32_768))


class Failure(Exception):
    """A check did not hold."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise Failure(message)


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


class Run:
    """One job in a directory of its own. The job starts its own daemon, as it would for a user."""

    def __init__(self, tree: Path, directory: Path, ranks: int = 4, door: str = "preload") -> None:
        self.tree, self.directory, self.ranks = tree, directory, ranks
        self.logs = directory / "logs"
        self.processes: list[subprocess.Popen[bytes]] = []
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir(parents=True)
        self.queues = Path(tempfile.mkdtemp(prefix="megatrace-check-", dir="/dev/shm"))
        library = tree / "lib" / ("libncclprof.so" if door == "everything" else "libmegatrace.so")
        self.environment = {"MEGATRACE_QUEUE_DIR": str(self.queues), "MEGATRACE_LOG_LEVEL": "WARN"}
        if door != "untraced":
            variable = "NCCL_PROFILER_PLUGIN" if door == "plugin" else "LD_PRELOAD"
            self.environment[variable] = str(library)

    def __enter__(self) -> "Run":
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.processes:
            process.kill()
        if (self.queues / "daemon.log").exists():
            shutil.copy(self.queues / "daemon.log", self.directory)
        shutil.rmtree(self.queues, ignore_errors=True)

    def start(self, script: str, *arguments: str, torchrun: bool = False, **variables: str) -> None:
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

    def said(self, kind: str, rank: int | None = None) -> list[dict[str, Any]]:
        """What the ranks have said so far. A read can end inside a line that is being written."""
        *lines, _ = (self.directory / "out.txt").read_text(errors="replace").split("\n")
        records = [json.loads(line) for line in lines if line.startswith('{"kind"')]
        return [r for r in records if r["kind"] == kind and rank in (None, r["rank"])]

    def lines(self, rank: int) -> list[dict[str, str]]:
        """A rank's log, each line as its names and values."""
        lines = (self.logs / f"rank_{rank}.log").read_text().splitlines()
        words = [line[line.index("Fun ") :].split() for line in lines]
        return [dict(zip(line[::2], line[1::2])) for line in words]

    def megatrace(self, *arguments: str) -> str:
        command = [str(self.tree / "bin" / "megatrace"), *arguments, str(self.logs)]
        result = subprocess.run(
            command, cwd=self.directory, capture_output=True, text=True, check=False
        )
        require(result.returncode in (0, 1), f"megatrace {arguments[0]}: {result.stderr}")
        return result.stdout

    def operations(self, rank: int) -> list[dict[str, str]]:
        self.megatrace("export", "--format", "csv", "-o", "operations.csv")
        with open(self.directory / "operations.csv", newline="", encoding="utf-8") as table:
            return [row for row in csv.DictReader(table) if row["rank"] == str(rank)]

    def verdict(self, name: str) -> dict[str, Any]:
        text = self.megatrace("diagnose", "--json", "--stall-after", "4s")
        (self.directory / f"{name}.json").write_text(text)
        return dict(json.loads(text))
