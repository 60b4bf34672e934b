"""Keeps a job's raw queues, so that a later daemon can write the logs again without a GPU.

docs/contributing/queue.md has the layout of `control`.
"""

import contextlib
import os
import subprocess
import tempfile
import threading
import zipfile
from pathlib import Path
from typing import BinaryIO

TEXT: int = 4096
RELEASED: range = range(1664 + 44, 1664 + 16 * 128, 128)
# Stands for the job's directory in a kept queue.
NOWHERE: bytes = b"/job"


def moved(control: bytes, old: bytes, new: bytes) -> bytes:
    """The file as it was before a daemon read it, for another directory and an unnamed host."""
    text = control[TEXT : control.index(b"\0\0", TEXT)]
    entries = text.replace(b"=" + old, b"=" + new).split(b"\0")
    text = b"\0".join(b"host=node" if e.startswith(b"host=") else e for e in entries).ljust(
        len(text), b"\0"
    )
    changed = bytearray(control)
    changed[TEXT : TEXT + len(text)] = text
    for at in RELEASED:
        changed[at : at + 4] = bytes(4)
    return bytes(changed)


class Holder:
    """Holds each file open once it appears, since the daemon deletes what it has read."""

    def __init__(self, queues: Path) -> None:
        self.queues = queues
        self.files: dict[Path, BinaryIO] = {}
        self.stopped = threading.Event()
        self.thread = threading.Thread(target=self.hold, daemon=True)
        self.thread.start()

    def hold(self) -> None:
        while not self.stopped.wait(0.05):
            with contextlib.suppress(FileNotFoundError):
                for pattern in ("q-*/control", "q-*/lane-*/*.cq4", "q-*/lane-*/*.cq4t"):
                    for path in set(self.queues.glob(pattern)) - self.files.keys():
                        self.files[path] = path.open("rb")

    def save(self, directory: Path) -> None:
        self.stopped.set()
        self.thread.join()
        with zipfile.ZipFile(directory / "queues.zip", "w", zipfile.ZIP_DEFLATED) as kept:
            for path, file in sorted(self.files.items()):
                with file:
                    data = file.read()
                if path.name == "control":
                    data = moved(data, bytes(directory), NOWHERE)
                kept.writestr(str(path.relative_to(self.queues)), data)


def drain(tree: Path, kept: Path, directory: Path) -> None:
    """Has the tree's daemon write the logs of the kept queues into the directory."""
    with tempfile.TemporaryDirectory() as queues, zipfile.ZipFile(kept) as files:
        files.extractall(queues)
        for control in Path(queues).glob("q-*/control"):
            control.write_bytes(moved(control.read_bytes(), NOWHERE, bytes(directory)))
        if os.listdir(queues):
            daemon = [str(tree / "bin" / "megatrace-daemon"), "--once", "--queue-dir", queues]
            subprocess.run(daemon, check=True, capture_output=True)
