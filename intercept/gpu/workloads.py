#!/usr/bin/env python3
"""Runs one rank of a PyTorch workload on real NCCL: workloads.py NAME.

Needs RANK, WORLD_SIZE, MASTER_ADDR and MASTER_PORT, and prints one JSON object a line.
"""

import os
import sys
from typing import Callable

# These are read when PyTorch or NCCL starts. The host id lets several ranks share one GPU.
os.environ.setdefault("NCCL_HOSTID", "host" + os.environ.get("RANK", "0"))
os.environ.setdefault("NCCL_SOCKET_IFNAME", "lo")
os.environ.setdefault("NCCL_IB_DISABLE", "1")
os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # repeatable matrix products
os.environ.setdefault("TORCH_FR_BUFFER_SIZE", "4096")
# A planted hang must last: PyTorch would otherwise end a rank whose peer has gone.
os.environ.setdefault("TORCH_NCCL_ASYNC_ERROR_HANDLING", "0")

import torch.distributed as dist  # noqa: E402

import faults  # noqa: E402
import job  # noqa: E402
import operations  # noqa: E402
import training  # noqa: E402

WORKLOADS: dict[str, Callable[[], None]] = {
    "ddp": training.ddp,
    "fsdp": training.fsdp,
    "timed-step": training.timed_step,
    "large-all-reduce": operations.large_all_reduce,
    "first-use": operations.first_use,
    "all-to-all": operations.all_to_all,
    "graph": operations.graph,
    "ctypes": operations.through_ctypes,
    "pipeline": operations.pipeline,
    "killed": faults.killed,
    "missing-call": faults.missing_call,
    "gpu-stall": faults.gpu_stall,
    "graph-stall": faults.graph_stall,
    "count-mismatch": faults.count_mismatch,
    "dtype-mismatch": faults.dtype_mismatch,
    "op-mismatch": faults.op_mismatch,
    "cross-order": faults.cross_order,
    "p2p-deadlock": faults.p2p_deadlock,
    "early-exit": faults.early_exit,
    "failed-call": faults.failed_call,
    "init-stall": faults.init_stall,
    "host-straggler": faults.host_straggler,
    "gpu-straggler": faults.gpu_straggler,
    "one-pause": faults.one_pause,
    "rotating-pause": faults.rotating_pause,
}


def main(arguments: list[str]) -> int:
    if len(arguments) != 1 or arguments[0] not in WORKLOADS:
        print(__doc__, file=sys.stderr)
        for name, workload in WORKLOADS.items():
            print(f"  {name:18}{workload.__doc__}", file=sys.stderr)
        return 2
    workload = WORKLOADS[arguments[0]]
    if workload.__module__ == faults.__name__ and job.SIZE < 4:
        print(f"{arguments[0]} needs four ranks, not {job.SIZE}", file=sys.stderr)
        return 2
    job.exit_after(job.DEADLINE_SECONDS, "deadline", 3)
    workload()
    if dist.is_initialized():
        dist.destroy_process_group()
    job.say("done")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
