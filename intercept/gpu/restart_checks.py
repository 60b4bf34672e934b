"""Judges the job of restarts.py: megatrace runs must show both deaths, and their host."""

import json

from recording import Recording, require

# Ranks that share a GPU with other jobs may be slow.
SLOW: tuple[str, ...] = ("straggler", "pause", "rotating-pause", "slow-link", "slowdown")


def dies_twice(run: Recording) -> str:
    listed = json.loads(run.megatrace("runs", "--json"))
    found = [
        [(one["kind"], one["culprits"]) for one in each["findings"] if one["kind"] not in SLOW]
        for each in listed["runs"]
    ]
    death = [("dead-rank", [2])]
    require(found == [[], death, death], f"{found}, not two deaths of rank 2 and a healthy run")
    require([each["runs"] for each in listed["suspects"]] == [2], f"{listed['suspects']}")
    return f"two deaths of rank 2; --exclude={listed['exclude']}"
