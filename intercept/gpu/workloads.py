#!/usr/bin/env python3
"""Runs one rank of a PyTorch workload on real NCCL: workloads.py NAME.

Needs RANK, WORLD_SIZE, MASTER_ADDR and MASTER_PORT, and prints one JSON object a line.
"""

import sys
from typing import Callable

import torch.distributed as dist

import direct
import faults
import frameworks
import job
import operations
import parallel
import training

WORKLOADS: dict[str, Callable[[], None]] = {
    "ddp": training.ddp,
    "fsdp": training.fsdp,
    "fsdp-tp": parallel.fsdp_with_tensor_parallelism,
    "1f1b": parallel.one_forward_one_backward,
    "experts": parallel.experts,
    "graph-loop": parallel.graph_loop,
    "compile": frameworks.compiled,
    "trainer": frameworks.trainer,
    "lightning": frameworks.lightning,
    "hazards": direct.hazards,
    "reset": direct.reset,
    "timed-step": training.timed_step,
    "large-all-reduce": operations.large_all_reduce,
    "first-use": operations.first_use,
    "all-to-all": operations.all_to_all,
    "graph": operations.graph,
    "ctypes": direct.through_ctypes,
    "pipeline": operations.pipeline,
    "killed": faults.killed,
    "missing-call": faults.missing_call,
    "gpu-stall": faults.gpu_stall,
    "assertion": faults.assertion,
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
    workload()
    if dist.is_initialized():
        dist.destroy_process_group()
    job.say_done()
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
