"""The checks: for each, the jobs to run and what judges their recordings."""

import math
from dataclasses import replace
from functools import partial
from typing import Callable, NamedTuple

import comparison_checks
import judges
import restart_checks
import stuck_checks
from jobs import Job


class Check(NamedTuple):
    jobs: dict[str, Job]
    judge: Callable[..., str]  # takes the jobs' recordings, in their order


AT_GPU: dict[str, str] = {"MEGATRACE_DETAIL": "gpu"}
JAX: str = "with_jax.py"


def healthy(workload: str, ranks: int = 4, door: str = "preload", **variables: str) -> Check:
    job = Job(workload, variables, ranks=ranks, door=door)
    return Check(
        {"untraced": replace(job, door="untraced"), "job": replace(job, alone=True)},
        judges.unchanged,
    )


def hang(workload: str, finding: str, door: str = "preload", **variables: str) -> Check:
    return Check({"job": Job(workload, variables, "hangs", door=door)}, judges.hang(finding))


def stall(workload: str, door: str = "preload", **variables: str) -> Check:
    return hang(workload, "gpu-stall [1]", door, WORKLOAD_FAULT="stall", **variables)


def timed(workload: str, finding: str, **variables: str) -> Check:
    return Check({"job": Job(workload, variables, alone=True)}, judges.finds(finding))


def slow(workload: str) -> Check:
    return timed(workload, "straggler [1]", WORKLOAD_FAULT="slow", WORKLOAD_STEPS="30")


ANNOTATED: dict[str, str] = {
    "NCCL_CTRAN_ENABLE_PERFTRACE": "1",
    "NCCL_CTRAN_PERFTRACE_DIR": "perftrace",
    **AT_GPU,
}
EVERY_OUTPUT: dict[str, str] = {
    "MEGATRACE_DETAIL": "network",
    "NCCL_TRACER_DUMP_FILE_NAME": "trace",
}

CHECKS: dict[str, Check] = {
    # Real kinds of job, with nothing set.
    "ddp-stall": stall("ddp"),
    "fsdp-tp-stall": stall("fsdp-tp"),
    "1f1b-stall": stall("1f1b"),
    "experts-stall": stall("experts"),
    "jax-stall": stall(JAX),
    "graph-loop-stop": hang("graph-loop", "missing-call [1]", WORKLOAD_FAULT="stop"),
    "ddp-slow": slow("ddp"),
    "experts-slow": slow("experts"),
    "ddp": healthy("ddp", WORKLOAD_STEPS="30"),
    "fsdp-tp": healthy("fsdp-tp"),
    "1f1b": healthy("1f1b"),
    "experts": healthy("experts"),
    "jax": healthy(JAX),
    "graph-loop": healthy("graph-loop"),
    "compile": healthy("compile", 2),
    "trainer": healthy("trainer", 2),
    "lightning": healthy("lightning", 2),
    # What marks on a stream could harm, or miss.
    "hazards": healthy("hazards", 2),
    "reset": healthy("reset", 2),
    "plugin-hazards": healthy("hazards", 2, "plugin"),
    "plugin-reset": healthy("reset", 2, "plugin"),
    "non-blocking": healthy("ddp", 2, TORCH_NCCL_USE_COMM_NONBLOCKING="1"),
    "plugin-stall": stall("ddp", "plugin"),
    "non-blocking-stall": stall("ddp", TORCH_NCCL_USE_COMM_NONBLOCKING="1"),
    "assertion": Check({"job": Job("assertion", ending="hangs")}, judges.sticky_error),
    # NCCL's own reports of its kernels.
    # From 2.31 on, DDP's first broadcast voids them, unless that variable is set.
    "ddp-times": Check(
        {"job": Job("ddp", AT_GPU, alone=True)},
        partial(judges.times_fit_steps, all_known_from=math.inf),
    ),
    "ddp-exact-times": Check(
        {"job": Job("ddp", AT_GPU | {"NCCL_ALLGATHERV_ENABLE": "0"}, alone=True)},
        judges.times_fit_steps,
    ),
    "experts-times": Check({"job": Job("experts", AT_GPU, alone=True)}, judges.times_fit_steps),
    "ddp-stall-gpu": stall("ddp", **AT_GPU),
    "gpu-time": Check(
        {"job": Job("large-all-reduce", AT_GPU | {"WORKLOAD_STEPS": "15"}, alone=True, ranks=2)},
        judges.gpu_time,
    ),
    "all-to-all": Check({"job": Job("all-to-all", AT_GPU, alone=True, ranks=2)}, judges.all_to_all),
    # The logs.
    "ddp-logs": Check(
        {door: Job("ddp", door=door, torchrun=True) for door in ("preload", "plugin")},
        judges.whole_logs,
    ),
    "fsdp-logs": Check({"job": Job("fsdp", EVERY_OUTPUT, door="everything")}, judges.every_output),
    "ctypes": Check({"job": Job("ctypes", ranks=2)}, judges.through_ctypes),
    "graph": Check(
        {"preload": Job("graph", ranks=2), "plugin": Job("graph", AT_GPU, ranks=2, door="plugin")},
        judges.graph,
    ),
    "compare": Check(
        {
            where: Job("comparison.py", {"WORKLOAD_LONGER": where}, alone=True, ranks=2)
            for where in ("nowhere", "host", "gpu")
        },
        comparison_checks.finds,
    ),
    # The other findings.
    "annotated": Check({"job": Job("annotated.py stall", ANNOTATED, "hangs")}, judges.annotated),
    # torchrun ends the survivors within moments, so the first death must be told from theirs.
    "torchrun-killed": Check(
        {"job": Job("killed", ending="fails", torchrun=True)}, judges.finds("dead-rank [2]")
    ),
    # The variable is how torchrun takes --max-restarts from its environment.
    "torchrun-restarts": Check(
        {"job": Job("restarts.py", {"PET_MAX_RESTARTS": "2"}, torchrun=True)},
        restart_checks.dies_twice,
    ),
}

HANGS: dict[str, str] = {
    "killed": "dead-rank [2]",
    "missing-call": "missing-call [2]",
    "graph-stall": "missing-call [3]",
    "gpu-stall": "gpu-stall [1]",
    "count-mismatch": "mismatch [3]",
    "dtype-mismatch": "mismatch [2]",
    "op-mismatch": "mismatch [0]",
    "cross-order": "deadlock [0, 1]",
    "p2p-deadlock": "deadlock [0, 1]",
    "early-exit": "early-exit [2]",
    "failed-call": "failed-call [2]",
    "init-stall": "init-stall [1]",
}
SLOWDOWNS: dict[str, str] = {
    "pipeline": judges.NO_FINDING,
    "host-straggler": "straggler [1]",
    "gpu-straggler": "straggler [1]",
    "one-pause": "pause [2]",
    "rotating-pause": "rotating-pause []",
}
for _suffix, _variables in (("", {}), ("-gpu", AT_GPU)):
    for _name, _finding in HANGS.items():
        CHECKS[_name + _suffix] = hang(_name, _finding, **_variables)
    for _name, _finding in SLOWDOWNS.items():
        CHECKS[_name + _suffix] = timed(_name, _finding, **_variables)
for _name, _judge in stuck_checks.JUDGES.items():
    CHECKS["stuck-" + _name.replace("_", "-")] = Check(
        {"job": Job(f"stuck.py {_name}", ending="hangs")}, _judge
    )
