"""Reads what a job and its daemon left in the job's directory."""

import csv
import json
import subprocess
from pathlib import Path
from typing import Any

STALL_AFTER: str = "4s"


class Failure(Exception):
    """A check did not hold."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise Failure(message)


class Recording:
    def __init__(self, tree: Path, directory: Path, ranks: int) -> None:
        self.tree, self.directory, self.ranks = tree, directory, ranks
        self.logs = directory / "logs"

    def said(self, kind: str, rank: int | None = None) -> list[dict[str, Any]]:
        """What the ranks have said so far. A read can end inside a line that is being written."""
        *lines, _ = (self.directory / "out.txt").read_text(errors="replace").split("\n")
        records = [json.loads(line[line.index('{"kind"') :]) for line in lines if '{"kind"' in line]
        return [r for r in records if r["kind"] == kind and rank in (None, r["rank"])]

    def lines(self, rank: int) -> list[dict[str, str]]:
        """A rank's log, each line as its names and values."""
        lines = (self.logs / f"rank_{rank}.log").read_text().splitlines()
        words = [line[line.index("Fun ") :].split() for line in lines]
        return [dict(zip(line[::2], line[1::2])) for line in words]

    def megatrace(self, *arguments: str, logs: str = "logs") -> str:
        command = [str(self.tree / "bin" / "megatrace"), *arguments, logs]
        result = subprocess.run(
            command, cwd=self.directory, capture_output=True, text=True, check=False
        )
        require(result.returncode in (0, 1), f"megatrace {arguments[0]}: {result.stderr}")
        return result.stdout

    def operations(self, rank: int) -> list[dict[str, str]]:
        self.megatrace("export", "--format", "csv", "-o", "operations.csv")
        with open(self.directory / "operations.csv", newline="", encoding="utf-8") as table:
            return [row for row in csv.DictReader(table) if row["rank"] == str(rank)]

    def verdict(self, logs: str = "logs") -> dict[str, Any]:
        text = self.megatrace("diagnose", "--json", "--stall-after", STALL_AFTER, logs=logs)
        (self.directory / f"{logs}.json").write_text(text)
        return dict(json.loads(text))
