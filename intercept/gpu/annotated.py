#!/usr/bin/env python3
"""Runs one rank of a DDP loop with annotated steps: annotated.py [stall].

With "stall", rank 2 never comes back from the data loader of step 5: missing-call 2. Needs what
workloads.py needs, NCCL_CTRAN_ENABLE_PERFTRACE=1, and the tree's lib/python on PYTHONPATH.
"""

import sys
import time

import megatrace
import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

import job
import training

STALLED_RANK: int = 2
STALLED_STEP: int = 5


def load(stall: bool) -> torch.Tensor:
    if stall:
        job.plant_hang()
        if job.RANK == STALLED_RANK:
            job.wait_for_the_timer()
    time.sleep(0.005)
    return training.new_batch(job.RANK)


def train(stall: bool) -> None:
    model = DistributedDataParallel(training.new_model(), bucket_cap_mb=1)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
    for number in range(job.steps(8)):
        with megatrace.record("step", n=number) as record:
            with megatrace.interval("dataloader"):
                batch = load(stall and number == STALLED_STEP)
            megatrace.point("batch ready")
            with megatrace.interval("train"):
                loss = training.step(model, optimizer, batch)
            record.meta(loss=loss)
        job.say_loss(number, loss)


def main(arguments: list[str]) -> int:
    if arguments not in ([], ["stall"]):
        print(__doc__, file=sys.stderr)
        return 2
    if arguments and job.SIZE <= STALLED_RANK:
        print(f"stall needs {STALLED_RANK + 1} ranks or more, not {job.SIZE}", file=sys.stderr)
        return 2
    job.say("annotations", enabled=megatrace.enabled())
    training.join()
    train(stall=bool(arguments))
    dist.destroy_process_group()
    job.say_done()
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
