"""What must hold of the recordings. Each judge returns a line that says what it saw."""

import json
import statistics
from collections import Counter
from typing import Callable

from recording import STALL_AFTER, Recording, require

NO_FINDING: str = "no finding"
LOGGED_AS: dict[str, str] = {
    "reduce_scatter": "ReduceScatter",
    "all_reduce": "AllReduce",
    "gather": "AllGather",
    "broadcast": "Broadcast",
}


def calls(run: Recording, rank: int, *names: str) -> list[tuple[str, ...]]:
    return [tuple(line[name] for name in names) for line in run.lines(rank)]


def losses(run: Recording) -> list[tuple[int, int, str]]:
    return sorted((said["rank"], said["step"], said["bits"]) for said in run.said("loss"))


def require_whole_logs(run: Recording) -> int:
    """The logs agree with each other, and with PyTorch's own flight recorder."""
    first = calls(run, 0, "Fun", "Data", "opCount", "groupHash")
    for rank in range(run.ranks):
        require(
            calls(run, rank, "Fun", "Data", "opCount", "groupHash") == first,
            f"rank {rank} differs from rank 0",
        )
        recorded = [
            (
                next((name for key, name in LOGGED_AS.items() if key in said["name"]), "AllReduce"),
                said["count"],
            )
            for said in run.said("collective", rank)
        ]
        logged = [
            (name, int(count) * (run.ranks if name == "ReduceScatter" else 1))
            for name, count, _, _ in first
        ]
        require(
            recorded and logged == recorded, f"rank {rank} logged {logged}, and PyTorch {recorded}"
        )
    require(
        [int(call[2]) for call in first] == list(range(len(first))), "opCount does not count from 0"
    )
    return len(first)


def findings(run: Recording, logs: str = "logs") -> str:
    found = [f"{each['kind']} {each['culprits']}" for each in run.verdict(logs)["findings"]]
    return "; ".join(found) or NO_FINDING


def require_verdict(run: Recording, wanted: str) -> str:
    found = findings(run)
    require(found == wanted, f"{found}, not {wanted}")
    return found


def finds(wanted: str) -> Callable[[Recording], str]:
    return lambda run: require_verdict(run, wanted)


def hang(wanted: str) -> Callable[[Recording], str]:
    def judge(run: Recording) -> str:
        for said in run.said("last-call"):
            last = calls(run, said["rank"], "Fun", "Data")[-1]
            require(last == (said["name"], str(said["count"])), f"the killed rank ends in {last}")
        require_verdict(run, wanted)
        if (run.directory / "during").exists():
            earlier = findings(run, "during")
            require(earlier == wanted, f"during the hang: {earlier}; afterwards: {wanted}")
        return f"{wanted} on NCCL {run.said('planted')[0]['nccl']}"

    return judge


def unchanged(untraced: Recording, run: Recording) -> str:
    require(losses(run) and losses(run) == losses(untraced), "the losses differ")
    require(run.lines(0), "nothing was logged")
    require_verdict(run, NO_FINDING)
    return (
        f"{NO_FINDING}, and {len(losses(run))} equal losses on NCCL {run.said('done')[0]['nccl']}"
    )


def sticky_error(run: Recording) -> str:
    found = run.verdict()["findings"]
    require([each["culprits"] for each in found] == [[1]], f"{findings(run)}, not rank 1")
    require("710" in " ".join(found[0]["evidence"]), "the evidence lacks CUDA's error 710")
    return f"{found[0]['kind']} [1], with CUDA's error"


def whole_logs(*runs: Recording) -> str:
    return f"{[require_whole_logs(run) for run in runs]} collectives, as PyTorch recorded them"


def every_output(run: Recording) -> str:
    count = require_whole_logs(run)
    require((run.directory / "trace.rank_3.zst").stat().st_size, "there is no NDJSON")
    lines = (run.directory / "nccl_trace_0.txt").read_text().splitlines()
    traced = Counter(line.split(":")[0] for line in lines)
    require(
        traced["ncclGetUniqueId"] and traced["ncclReduceScatter"], f"the call trace has {traced}"
    )
    return f"{count} collectives, {len(lines)} calls; {require_verdict(run, NO_FINDING)}"


def through_ctypes(run: Recording) -> str:
    for rank in range(run.ranks):
        made = [("AllReduce", str(said["count"])) for said in run.said("all-reduce", rank)]
        require(
            made and calls(run, rank, "Fun", "Data") == made,
            f"rank {rank} logged {run.lines(rank)}",
        )
    return f"{len(made)} calls that bypass the preload"


def graph(*runs: Recording) -> str:
    for run in runs:
        executions = 3 + run.said("replays", 0)[0]["total"]
        counts = [int(count) for (count,) in calls(run, 0, "opCount")]
        require(counts == list(range(executions)), f"the {run.directory.name} logged {counts}")
    return f"{executions} executions, and no line for the capture"


def all_reduce_times(run: Recording) -> list[float | None]:
    """Rank 0's, in milliseconds."""
    rows = [row for row in run.operations(0) if row["operation"] == "AllReduce"]
    rows.sort(key=lambda row: int(row["op_count"]))
    return [float(row["gpu_us"]) / 1000 if row["gpu_us"] else None for row in rows]


def times_fit_steps(run: Recording, all_known_from: float = 23100) -> str:
    """An all-reduce of the later steps fits in its step. From that NCCL on, it must have a time."""
    ends = [said["time"] * 1000 for said in run.said("loss", 0)]
    longest = max(end - start for start, end in zip(ends, ends[1:]))
    times = all_reduce_times(run)
    times = times[len(times) // 2 :]
    known = [time for time in times if time is not None]
    require(all(time <= 1.1 * longest for time in known), f"{known} in steps of {longest:.0f} ms")
    require(
        run.said("done")[0]["nccl"] < all_known_from or known == times,
        f"times are missing: {times}",
    )
    require_verdict(run, NO_FINDING)
    median = statistics.median(known or [0])
    return f"{len(known)} of {len(times)} known, median {median:.1f} ms, in steps of {longest:.0f}"


def gpu_times(run: Recording) -> list[tuple[int, float, float | None]]:
    """Rank 0's timed all-reduces: count, milliseconds by CUDA events, and ours if known."""
    timed = run.said("all-reduce", 0)
    ours = all_reduce_times(run)[-len(timed) :]
    return [(said["count"], said["ms"], time) for said, time in zip(timed, ours)]


def gpu_time(run: Recording) -> str:
    ratios = [(ours or 0) / events for _, events, ours in gpu_times(run)]
    ratio = statistics.median(ratios)
    require(0.9 <= ratio <= 1.1, f"GPU time over CUDA events' is {ratios}")
    return (
        f"GPU time is {ratio:.3f} of CUDA events' (median; {min(ratios):.3f} to {max(ratios):.3f})"
    )


def all_to_all(run: Recording) -> str:
    times = gpu_times(run)
    require(
        all(ours is None or ours <= 1.1 * events for _, events, ours in times),
        f"stale times: {times}",
    )
    require_verdict(run, NO_FINDING)
    known = sum(ours is not None for _, _, ours in times)
    return f"{known} of {len(times)} GPU times known, none stale"


def annotated(run: Recording) -> str:
    run.megatrace("report", "-o", "report.html")
    run.megatrace("export", "--format", "chrome", "-o", "timeline.json")
    (run.directory / "top.txt").write_text(run.megatrace("top"))
    require(
        "dataloader" in (run.directory / "timeline.json").read_text(),
        "the timeline has no annotation",
    )
    require(
        "dataloader" in run.megatrace("diagnose", "--stall-after", STALL_AFTER),
        "the finding names no annotation",
    )
    files = list((run.directory / "perftrace").glob("ctran_trace_log.*.json"))
    require(
        len(files) == run.ranks and all(json.loads(file.read_text()) for file in files),
        f"PerfTrace wrote {files}",
    )
    return hang("missing-call [2]")(run)
