"""Judges the jobs of stuck.py: the verdict must have the right line of that file."""

from pathlib import Path
from typing import Callable

from recording import Recording, require

SOURCE: list[str] = Path(__file__).with_name("stuck.py").read_text().splitlines()


def line(comment: str) -> str:
    """The place of the line that ends in this comment, as a verdict writes it."""
    (number,) = [n for n, text in enumerate(SOURCE, 1) if text.endswith(f"# {comment}")]
    return f"(stuck.py:{number})"


def says(culprit: int, *parts: str) -> Callable[[Recording], str]:
    def judge(run: Recording) -> str:
        found = run.verdict()["findings"]
        require([each["culprits"] for each in found] == [[culprit]], f"{found}, not rank {culprit}")
        text = " ".join([found[0]["summary"], *found[0]["evidence"]])
        require(all(part in text for part in parts), f"{parts} are not all in: {text}")
        return str(found[0]["summary"])

    return judge


JUDGES: dict[str, Callable[[Recording], str]] = {
    "loader": says(2, "__getitem__ " + line("stuck in the data set"), "a worker process"),
    "save": says(0, line("saving alone"), "busy writing"),
    "gloo": says(3, line("stuck in the data set"), line("waiting outside NCCL")),
    "store": says(1, line("not setting the key"), "outside NCCL"),
    "illegal_address": says(1, "700"),
}
