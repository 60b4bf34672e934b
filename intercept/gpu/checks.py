"""What must hold on a real GPU. Each check returns a line that says what it saw."""

import json
import statistics
import time
from collections import Counter
from pathlib import Path
from typing import Callable

from runner import Run, require, wait_until

Check = Callable[[Path, Path], str]

HANG_SECONDS: int = 12
FAST_FLUSH: str = "500"
LOGGED_AS: dict[str, str] = {
    "reduce_scatter": "ReduceScatter",
    "all_reduce": "AllReduce",
    "gather": "AllGather",
    "broadcast": "Broadcast",
}


def complete(
    tree: Path, directory: Path, workload: str, door: str, ranks: int = 4, **variables: str
) -> Run:
    with Run(tree, directory, ranks, door) as run:
        run.start("workloads.py", workload, torchrun=workload == "ddp", **variables)
        run.finish()
        return run


def calls(run: Run, rank: int, *names: str) -> list[tuple[str, ...]]:
    return [tuple(line[name] for name in names) for line in run.lines(rank)]


def losses(run: Run) -> list[tuple[int, int, str]]:
    return sorted((said["rank"], said["step"], said["bits"]) for said in run.said("loss"))


def require_whole_logs(run: Run) -> int:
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


def require_verdict(run: Run, name: str, *allowed: tuple[str, list[int]] | None) -> str:
    found = [(finding["kind"], finding["culprits"]) for finding in run.verdict(name)["findings"]]
    require(
        found in [[one] if one else [] for one in allowed], f"{name}: {found}, not {allowed[0]}"
    )
    return " ".join(f"{kind} {culprits}" for kind, culprits in found) or "no finding"


def ddp(tree: Path, directory: Path) -> str:
    untraced = complete(tree, directory / "untraced", "ddp", "untraced")
    counts = []
    for door in ("preload", "plugin"):
        run = complete(tree, directory / door, "ddp", door)
        require(
            losses(run) and losses(run) == losses(untraced), f"the losses differ under the {door}"
        )
        counts.append(require_whole_logs(run))
        require_verdict(run, "after", None)
    return f"losses equal; {counts} collectives through the preload and the plugin alone"


def fsdp(tree: Path, directory: Path) -> str:
    run = complete(
        tree,
        directory,
        "fsdp",
        "everything",
        MEGATRACE_DETAIL="network",
        NCCL_TRACER_DUMP_FILE_NAME="trace",
    )
    count = require_whole_logs(run)
    require((directory / "trace.rank_3.zst").stat().st_size, "there is no NDJSON")
    traced = Counter(
        line.split(":")[0] for line in (directory / "nccl_trace_0.txt").read_text().splitlines()
    )
    require(
        traced["ncclGetUniqueId"] and traced["ncclReduceScatter"], f"the call trace has {traced}"
    )
    return (
        f"{count} collectives, {sum(traced.values())} calls; {require_verdict(run, 'after', None)}"
    )


def through_ctypes(tree: Path, directory: Path) -> str:
    run = complete(tree, directory, "ctypes", "preload", ranks=2)
    for rank in range(run.ranks):
        made = [("AllReduce", str(said["count"])) for said in run.said("all-reduce", rank)]
        require(
            made and calls(run, rank, "Fun", "Data") == made,
            f"rank {rank} logged {run.lines(rank)}",
        )
    return f"{len(made)} calls that bypass the preload"


def graph(tree: Path, directory: Path) -> str:
    for door, detail in (("preload", "calls"), ("plugin", "gpu")):
        run = complete(tree, directory / door, "graph", door, ranks=2, MEGATRACE_DETAIL=detail)
        executions = 3 + run.said("replays", 0)[0]["total"]
        counts = [int(count) for (count,) in calls(run, 0, "opCount")]
        require(counts == list(range(executions)), f"the {door} logged {counts}")
    return f"{executions} executions, and no line for the capture"


def gpu_times(run: Run) -> list[tuple[int, float, float | None]]:
    """Rank 0's timed all-reduces: count, milliseconds by CUDA events, and ours if known."""
    timed = run.said("all-reduce", 0)
    rows = [row for row in run.operations(0) if row["operation"] == "AllReduce"]
    rows.sort(key=lambda row: int(row["op_count"]))
    return [
        (said["count"], said["ms"], float(row["gpu_us"]) / 1000 if row["gpu_us"] else None)
        for said, row in zip(timed, rows[-len(timed) :])
    ]


def gpu_time(tree: Path, directory: Path) -> str:
    run = complete(
        tree,
        directory,
        "large-all-reduce",
        "preload",
        ranks=2,
        MEGATRACE_DETAIL="gpu",
        WORKLOAD_STEPS="15",
    )
    ratios = [(ours or 0) / events for _, events, ours in gpu_times(run)]
    ratio = statistics.median(ratios)
    require(0.9 <= ratio <= 1.1, f"GPU time over CUDA events' is {ratios}")
    return (
        f"GPU time is {ratio:.3f} of CUDA events' (median; {min(ratios):.3f} to {max(ratios):.3f})"
    )


def all_to_all(tree: Path, directory: Path) -> str:
    run = complete(tree, directory, "all-to-all", "preload", ranks=2, MEGATRACE_DETAIL="gpu")
    times = gpu_times(run)
    require(
        all(ours is None or ours <= 1.1 * events for _, events, ours in times),
        f"stale times: {times}",
    )
    require_verdict(run, "after", None)
    known = sum(ours is not None for _, _, ours in times)
    return f"{known} of {len(times)} GPU times known, none stale"


def hang(
    workload: str, detail: str, *allowed: tuple[str, list[int]] | None, script: str = "workloads.py"
) -> Check:
    def check(tree: Path, directory: Path) -> str:
        with Run(tree, directory) as run:
            run.start(
                script,
                workload,
                MEGATRACE_DETAIL=detail,
                NCCL_MEGATRACE_SENSTIME=FAST_FLUSH,
                NCCL_CTRAN_ENABLE_PERFTRACE="1",
                NCCL_CTRAN_PERFTRACE_DIR="perftrace",
                PYTHONPATH=str(tree / "lib" / "python"),
                WORKLOAD_HANG_SECONDS=str(HANG_SECONDS),
            )
            wait_until("the fault", lambda: len(run.said("planted")) == run.ranks)
            time.sleep(HANG_SECONDS - 4)
            run.verdict("during")
            for process in run.processes:
                process.kill()
            run.finish(succeeds=False)
            for said in run.said("last-call"):
                last = calls(run, said["rank"], "Fun", "Data")[-1]
                require(
                    last == (said["name"], str(said["count"])),
                    f"the killed rank's log ends in {last}",
                )
            if script == "annotated.py":
                require_views(run)
            verdict = require_verdict(run, "after", *allowed)
            during = json.loads((directory / "during.json").read_text())["findings"]
            earlier = " ".join(f"{finding['kind']} {finding['culprits']}" for finding in during)
            require(
                (earlier or "no finding") == verdict,
                f"during the hang: {earlier}; afterwards: {verdict}",
            )
            return verdict

    return check


def killed_under_torchrun(tree: Path, directory: Path) -> str:
    """torchrun ends the survivors within moments, so the first death must be told from theirs."""
    with Run(tree, directory) as run:
        run.start("workloads.py", "killed", torchrun=True)
        run.finish(succeeds=False)
        return require_verdict(run, "after", ("dead-rank", [2]))


def require_views(run: Run) -> None:
    run.megatrace("report", "-o", "report.html")
    run.megatrace("export", "--format", "chrome", "-o", "timeline.json")
    (run.directory / "top.txt").write_text(run.megatrace("top"))
    require(
        "dataloader" in (run.directory / "timeline.json").read_text(),
        "the timeline has no annotation",
    )
    require(
        "dataloader" in run.megatrace("diagnose", "--stall-after", "4s"),
        "the finding names no annotation",
    )
    files = list((run.directory / "perftrace").glob("ctran_trace_log.*.json"))
    require(
        len(files) == run.ranks and all(json.loads(file.read_text()) for file in files),
        f"PerfTrace wrote {files}",
    )


def ending(workload: str, detail: str, *allowed: tuple[str, list[int]] | None) -> Check:
    def check(tree: Path, directory: Path) -> str:
        return require_verdict(
            complete(tree, directory, workload, "preload", MEGATRACE_DETAIL=detail),
            "after",
            *allowed,
        )

    return check


# These may share the GPU with one another.
UNTIMED: dict[str, Check] = {
    "ddp": ddp,
    "fsdp": fsdp,
    "ctypes": through_ctypes,
    "graph": graph,
    "torchrun-killed": killed_under_torchrun,
    "annotated": hang("stall", "gpu", ("missing-call", [2]), script="annotated.py"),
}
# These need it to themselves.
TIMED: dict[str, Check] = {"gpu-time": gpu_time, "all-to-all": all_to_all}

# Workload, finding, culprits, and whether detail `calls` may see nothing.
HANGS: list[tuple[str, str, list[int], bool]] = [
    ("killed", "dead-rank", [2], False),
    ("missing-call", "missing-call", [2], False),
    ("graph-stall", "missing-call", [3], False),
    ("gpu-stall", "gpu-stall", [1], True),
    ("count-mismatch", "mismatch", [3], False),
    ("dtype-mismatch", "mismatch", [2], False),
    ("op-mismatch", "mismatch", [0], False),
    ("cross-order", "deadlock", [0, 1], True),
    ("p2p-deadlock", "deadlock", [0, 1], True),
    ("early-exit", "early-exit", [2], False),
    ("failed-call", "failed-call", [2], False),
    ("init-stall", "init-stall", [1], False),
]
for _detail in ("gpu", "calls"):
    for _workload, _kind, _culprits, _hidden in HANGS:
        _unseen = [None] if _hidden and _detail == "calls" else []
        UNTIMED[f"{_workload}-{_detail}"] = hang(_workload, _detail, (_kind, _culprits), *_unseen)
    TIMED[f"pipeline-{_detail}"] = ending("pipeline", _detail, None)
    TIMED[f"host-straggler-{_detail}"] = ending("host-straggler", _detail, ("straggler", [1]))
    TIMED[f"one-pause-{_detail}"] = ending("one-pause", _detail, ("pause", [2]))
    TIMED[f"rotating-pause-{_detail}"] = ending("rotating-pause", _detail, ("rotating-pause", []))
TIMED["gpu-straggler-gpu"] = ending("gpu-straggler", "gpu", ("straggler", [1]))
