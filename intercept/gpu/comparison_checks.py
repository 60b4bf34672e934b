"""Judges the jobs of comparison.py: `megatrace compare` must find what was planted."""

import json

from recording import Recording, require


def finds(before: Recording, host: Recording, gpu: Recording) -> str:
    earlier = str(before.directory.resolve() / "logs")
    said: list[str] = []
    for cause, after in (("host", host), ("gpu", gpu)):
        found = json.loads(after.megatrace("compare", "--json", earlier))
        ratio = found["step_ratio"] or 0
        require(1.06 <= ratio <= 1.15, f"planted on the {cause}, the steps' ratio is {ratio}")
        require(found["cause"] == cause, f"planted on the {cause}, but: {found['change']}")
        said.append(f"{cause} {ratio:.3f}")
    return ", ".join(said)
